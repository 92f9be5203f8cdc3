import type { ClassOptions } from "../manifest/own-class.ts";
import type { Address } from "../model/addresses/address.ts";
import type { LogLevel } from "../telemetry/log-levels.ts";

/** The flags of a gateway on either platform. Durations are in milliseconds. */
export interface GatewayOptions {
  listen: Address;
  listenTls?: Address;
  listenInternal?: Address;
  tlsCert?: string;
  tlsKey?: string;
  admin: Address;
  adminToken?: string;
  domain: string;
  progressDeadline: number;
  trustedProxies?: string[];
  proxyProtocol?: boolean;
  healthPath?: string;
  clientIdleTimeout?: number;
  shutdownDelay?: number;
  maxConnections?: number;
  maxWaiting: number;
  shutdownTimeout: number;
  logLevel: LogLevel;
  accessLog?: boolean;
  otlpEndpoint?: string;
}

export interface StandaloneOptions {
  /** Absent for the usual place, and false for none. */
  stateFile?: string | false;
}

export interface ClusterOptions extends ClassOptions {
  kubeconfig?: string;
  namespace: string;
  namespaces?: string[];
  knative: boolean;
  clusterDomain?: string;
  allowHostAccess?: boolean;
  ingressNginx?: boolean;
  ingressNginxStatus?: boolean;
  servicePerGateway?: boolean;
  gatewayServiceType?: string;
}
