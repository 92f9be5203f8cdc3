import type { BackendTls } from "./backend-tls.ts";
import type { Protocol } from "./revision.ts";

/** One port of one run of an instance. Connections are pooled by this object, never by its address. */
export interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly protocol: Protocol;
  /** Absent for plain TCP. Other settings make another endpoint, so they never share a connection. */
  readonly tls?: BackendTls;
  /** Present if the port answered HTTP/1 and may speak h2c too. The first gRPC call uses it to find out. */
  readonly protocolForGrpc?: () => Promise<Protocol>;
  /**
   * Present if this is another replica of the gateway, which will admit the request. The value tells that replica who
   * is asking, and for what.
   */
  readonly handoff?: string;
  /** Set once the instance is gone or has restarted. Connections to this endpoint are then not used again. */
  readonly retired: boolean;
}
