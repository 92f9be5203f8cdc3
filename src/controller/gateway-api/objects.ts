/** Gateway API v1, as far as Rouse reads it. Fields that the CRDs give a default are always present. */

import type { Condition } from "../../model/condition.ts";
import type { ApiObject, Labels, ObjectRef } from "../../model/object.ts";
import type { LabelSelector } from "../../model/selector.ts";
import { GROUP, type ParentReference, type Reference } from "../routing/references.ts";

export const ROUTE_KINDS = ["HTTPRoute", "GRPCRoute"] as const;
export type RouteKind = (typeof ROUTE_KINDS)[number];

/** The kinds that have listeners, and that a route may therefore name as a parent. */
export type ParentKind = "Gateway" | "ListenerSet";

export function isParentKind(kind: string): kind is ParentKind {
  return kind === "Gateway" || kind === "ListenerSet";
}

export type GatewayClass = ApiObject<
  { controllerName: string; parametersRef?: unknown },
  { conditions?: Condition[]; supportedFeatures?: { name: string }[] }
>;

/** The namespaces whose routes or ListenerSets may attach. */
export interface AllowedNamespaces {
  from?: string;
  selector?: LabelSelector;
}

export interface Listener {
  name: string;
  port: number;
  protocol: string;
  hostname?: string;
  tls?: { certificateRefs?: Reference[]; options?: Labels };
  allowedRoutes?: {
    kinds?: { group: string; kind: string }[];
    namespaces?: AllowedNamespaces;
  };
}

export const PROTOCOLS = new Map<string, "http" | "https">([
  ["HTTP", "http"],
  ["HTTPS", "https"],
]);

/** Absent for a protocol that Rouse does not serve. */
export function servedProtocol({ protocol }: Listener): "http" | "https" | undefined {
  return PROTOCOLS.get(protocol);
}

export interface ListenerStatus {
  name: string;
  attachedRoutes: number;
  supportedKinds: { group: string; kind: string }[];
  conditions: Condition[];
}

export interface GatewayAddress {
  type: string;
  value?: string;
}

/** How clients' certificates are checked. Without `validation`, none is asked for. */
export interface FrontendTls {
  validation?: { caCertificateRefs: Reference[]; mode?: string };
}

export type Gateway = ApiObject<
  {
    gatewayClassName: string;
    listeners: Listener[];
    addresses?: GatewayAddress[];
    infrastructure?: { parametersRef?: unknown; labels?: Labels; annotations?: Labels };
    tls?: {
      frontend?: { default?: FrontendTls; perPort?: { port: number; tls: FrontendTls }[] };
      backend?: { clientCertificateRef?: Reference };
    };
    allowedListeners?: { namespaces?: AllowedNamespaces };
  },
  {
    addresses?: GatewayAddress[];
    conditions?: Condition[];
    listeners?: ListenerStatus[];
    attachedListenerSets?: number;
  }
>;

export type ListenerSet = ApiObject<
  { parentRef: Reference; listeners: Listener[] },
  { conditions?: Condition[]; listeners?: ListenerStatus[] }
>;

export interface NameValue {
  name: string;
  value: string;
}

export interface HeaderModifier {
  set?: NameValue[];
  add?: NameValue[];
  remove?: string[];
}

export interface PathModifier {
  type: string;
  replaceFullPath?: string;
  replacePrefixMatch?: string;
}

export interface RequestMirror {
  backendRef: Reference & { port?: number };
  percent?: number;
  fraction?: { numerator: number; denominator: number };
}

export interface Filter {
  type: string;
  requestMirror?: RequestMirror;
  requestHeaderModifier?: HeaderModifier;
  responseHeaderModifier?: HeaderModifier;
  requestRedirect?: {
    statusCode: number;
    scheme?: "http" | "https";
    hostname?: string;
    port?: number;
    path?: PathModifier;
  };
  urlRewrite?: { hostname?: string; path?: PathModifier };
  cors?: {
    allowOrigins?: string[];
    allowCredentials?: boolean;
    allowMethods?: string[];
    allowHeaders?: string[];
    exposeHeaders?: string[];
    maxAge?: number;
  };
}

interface ValueMatch extends NameValue {
  type: string;
}

/** `method` is a name in an HTTPRoute, and an object in a GRPCRoute. */
export interface RuleMatch {
  path?: { type: string; value: string };
  method?: string | { type: string; service?: string; method?: string };
  headers?: ValueMatch[];
  queryParams?: ValueMatch[];
}

export interface BackendRef extends Reference {
  port?: number;
  weight: number;
  filters?: Filter[];
}

export interface Rule {
  matches?: RuleMatch[];
  filters?: Filter[];
  backendRefs?: BackendRef[];
  timeouts?: { request?: string; backendRequest?: string };
  retry?: unknown;
  sessionPersistence?: unknown;
}

export interface ParentStatus {
  parentRef: ParentReference;
  controllerName: string;
  conditions: Condition[];
}

/** An HTTPRoute or a GRPCRoute. */
export type GatewayRoute = ApiObject<
  { parentRefs?: ParentReference[]; hostnames?: string[]; rules?: Rule[] },
  { parents?: ParentStatus[] }
>;

/** Absent if the parent is neither a Gateway nor a ListenerSet. */
export function parentOf({ metadata }: GatewayRoute, parent: ParentReference): ObjectRef<ParentKind> | undefined {
  const { group, kind, name, namespace = metadata.namespace ?? "" } = parent;
  return group === GROUP && isParentKind(kind) ? { kind, namespace, name } : undefined;
}
