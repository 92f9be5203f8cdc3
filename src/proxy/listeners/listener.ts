import type { Socket } from "bun";
import type { Field } from "../../http/field.ts";
import type { Address } from "../../model/addresses/address.ts";
import type { Clock } from "../../model/clock.ts";
import type { LogFields } from "../../model/logger.ts";
import type { ClientValidation } from "../../model/routing/client-validation.ts";
import type { ListenerPort, PortEntrance } from "../../model/routing/listener.ts";
import type { Cause } from "../../model/status/failure.ts";
import type { Transport, Wire } from "../../net/wire.ts";
import type { Limits } from "../limits.ts";
import type { OpenMember, OpenSet } from "../open-set.ts";

/** What a connection's TLS handshake has settled. */
export interface Handshake {
  /** The SNI in lower case and without a final dot, or "" if the client sent none. */
  readonly serverName: string;
  readonly alpn: string | undefined;
  /** Present if the client was asked for a certificate. */
  readonly validation: ClientValidation | undefined;
  /** Describes the client's certificate to the workload. Present only if that certificate passed `validation`. */
  readonly identity: Field | undefined;
  /** Whether the client needs a new handshake, because what it must show for this SNI has changed. */
  isOutdated(): boolean;
}

export type ClientSocket = Socket<Wire | undefined>;

/** Where a connection comes from: the client that a PROXY header names, or else the socket's peer. */
export interface Remote {
  readonly address: string;
  /** A PROXY header has named no client. The address is then the proxy's, though the bytes may be anybody's. */
  readonly unknownClient?: boolean;
}

/** Takes a listener's new connection, after any TLS handshake. Closes it and returns nothing when over the limit. */
export type Accept = (
  transport: Transport,
  remoteAddress: string,
  tls?: Handshake,
  unknownClient?: boolean,
) => Wire | undefined;

export interface Listener {
  readonly port: number;
  /** Stops accepting. Open connections go on. */
  stop(): void;
}

export interface PortConnection extends OpenMember {
  connection: { drain(): void } | undefined;
}

/** A Service's port for as long as it has listeners of one protocol, whichever gateway port it is on. */
export interface ServedPort {
  readonly entrance: PortEntrance;
  readonly port: number;
  readonly protocol: ListenerPort["protocol"];
  readonly connections: OpenSet<PortConnection>;
  /** Its connections may finish their requests, but begin no more. */
  closed: boolean;
}

/** With `logged`, the drop is also logged, because the client cannot tell why it happened. */
export type ReportDrop = (cause: Cause, logged?: LogFields) => void;

/** Listens for connections that may begin with a PROXY header. `begin` gets each, with what was read past the header. */
export type ProxyProtocol = (
  address: Address,
  begin: (socket: ClientSocket, remote: Remote, rest: Buffer) => void,
) => Listener;

/** What a listener needs from the proxy for the connections that it has not yet given to `accept`. */
export interface ListenerContext {
  readonly clock: Clock;
  readonly limits: Pick<Limits, "handshakes" | "headMs">;
  /** Every listener's pending sockets, oldest first, each with its owner. */
  readonly pendingSockets: Map<Transport, { drop(socket: Transport): void }>;
  readonly reportDrop: ReportDrop;
  warn(message: string): void;
}

/** Binds a listener, or throws the system's error. */
export type Bind = (
  address: Address,
  accept: Accept,
  context: ListenerContext,
  proxyProtocol?: ProxyProtocol,
) => Listener;
