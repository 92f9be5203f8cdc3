import type { Protocol } from "./revision.ts";

/** One port of one run of an instance. Connections are pooled by this object, never by its address. */
export interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly protocol: Protocol;
  /** Present when it answered HTTP/1 and may speak h2c too: finds out, once, when a gRPC call needs to know. */
  readonly protocolForGrpc?: () => Promise<Protocol>;
  /** Present when this is another replica of the gateway, which admits the request: tells it who asks, and for what. */
  readonly handoff?: string;
  /** Set once its instance is gone or has restarted: connections to it are not used again. */
  readonly retired: boolean;
}
