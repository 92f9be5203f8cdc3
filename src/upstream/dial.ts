import { connect, type Socket, type SocketHandler } from "bun";
import type { ByteStreamReader } from "../http/byte-stream.ts";
import type { AbortCause, AbortReason } from "../http/exchange.ts";
import type { Clock } from "../model/clock.ts";
import { type Faults, guard } from "../model/faults.ts";
import { tlsClientOptions } from "../model/tls/tls-client.ts";
import { LOCAL_SHORTAGES } from "../model/util/errors.ts";
import type { Endpoint } from "../model/workload/endpoint.ts";
import { receiveInBulk } from "../net/reads.ts";
import { KEEP_ALIVE_PROBE_MS, Wire } from "../net/wire.ts";
import { wireHandlers } from "../net/wire-handlers.ts";
import type { DescriptorBudget, Sockets } from "./descriptor-budget.ts";
import { tlsHandlers } from "./tls.ts";

/** Includes the TLS handshake, if there is one. */
const CONNECT_TIMEOUT_MS = 5_000;

/** Gets exactly one of these calls, never before `dial` has returned. */
export interface Dialer extends ByteStreamReader {
  /** The dialer is the wire's reader. If it no longer wants the wire, it closes it. */
  connected(wire: Wire): void;
  connectFailed(reason: AbortReason, cause: AbortCause, detail?: string): void;
}

/** Makes a connection to a pool's endpoint. After an exception, `faulted` is called before the reset. */
export type Dial = (dialer: Dialer, faulted?: () => void) => void;

export interface DialContext {
  readonly clock: Clock;
  readonly faults: Faults;
  readonly descriptors: DescriptorBudget;
}

type WiredSocket = Socket<Wire | undefined>;

/** Bun's sockets have `fd`, though its types do not say so. */
function receive(socket: WiredSocket, bytes: Buffer): void {
  if (socket.data) receiveInBulk(socket.data, bytes, socket as typeof socket & { fd: number });
}

/** The connection counts among `sockets` for as long as it has a descriptor. With TLS, `protocol` is offered by ALPN. */
export function dial(
  { host, port, protocol, tls }: Pick<Endpoint, "host" | "port" | "protocol" | "tls">,
  { clock, faults, descriptors }: DialContext,
  sockets: Sockets,
  dialer: Dialer,
  faulted: () => void = () => {},
): void {
  const onFault = (error: unknown): void => {
    faults.report("dial", error);
    guard(faulted, (another) => faults.report("dial", another));
  };
  let settled = false;
  const settle = (): boolean => {
    const first = !settled;
    settled = true;
    cancelTimeout();
    return first;
  };
  let inHandshake: WiredSocket | undefined;
  const fail = (cause: AbortCause, reason = reasonOf(cause), detail?: string): void => {
    if (!settle()) return;
    inHandshake?.terminate();
    guard(() => dialer.connectFailed(reason, cause, detail), onFault);
  };
  const cancelTimeout = clock.after(CONNECT_TIMEOUT_MS, () =>
    fail(inHandshake ? "tls-handshake-timeout" : "connect-timeout"),
  );
  if (!descriptors.admitsDial(sockets)) {
    setImmediate(fail, "descriptor-share");
    return;
  }

  let counted = 0;
  const count = (now: 0 | 1): void => {
    descriptors.used += now - counted;
    sockets.upstream += now - counted;
    counted = now;
  };
  const open = (opened: WiredSocket): void => {
    if (!settle()) {
      opened.terminate();
      return;
    }
    opened.data = new Wire(opened, dialer);
    opened.data.onFault = onFault;
    opened.setKeepAlive(true, KEEP_ALIVE_PROBE_MS);
    dialer.connected(opened.data);
  };
  const socket: SocketHandler<Wire | undefined> = {
    ...wireHandlers,
    data: receive,
    open,
    close(closed: WiredSocket, error?: Error): void {
      count(0);
      // Bun does not report the end of a handshake that a reset has cut off.
      if (inHandshake) fail("tls-handshake-failed", "unreachable", "connection reset");
      wireHandlers.close(closed, error);
    },
  };
  if (tls) {
    const began = (opened: WiredSocket): void => {
      inHandshake = opened;
      if (settled) opened.terminate();
    };
    Object.assign(socket, tlsHandlers(tls.verify, { began, succeeded: open, failed: fail }));
  }
  try {
    count(1);
    const secure = tls && tlsClientOptions(tls, protocol);
    connect({ hostname: host, port, allowHalfOpen: true, tls: secure, socket }).catch((error) => {
      count(0);
      fail(causeOf(error));
    });
  } catch {
    // Bun throws at once for a port that is out of range, or an empty host.
    count(0);
    setImmediate(fail, "invalid-address");
  }
}

function reasonOf(cause: AbortCause): AbortReason {
  return cause === "descriptor-share" || cause === "descriptors-exhausted" ? "exhausted" : "unreachable";
}

function causeOf({ code = "" }: NodeJS.ErrnoException): AbortCause {
  if (LOCAL_SHORTAGES.has(code)) return "descriptors-exhausted";
  if (code === "ECONNREFUSED") return "connection-refused";
  return code === "ETIMEDOUT" ? "connect-timeout" : "connect-failed";
}
