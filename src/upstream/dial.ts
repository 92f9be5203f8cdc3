import { connect, type Socket, type SocketHandler } from "bun";
import type { ByteStreamReader } from "../http/byte-stream.ts";
import type { AbortCause } from "../http/exchange.ts";
import type { Clock } from "../model/clock.ts";
import { type Faults, guard } from "../model/faults.ts";
import { LOCAL_SHORTAGES } from "../model/shortage.ts";
import { receiveInBulk } from "../net/reads.ts";
import { KEEP_ALIVE_PROBE_MS, Wire, wireHandlers } from "../net/wire.ts";
import type { DescriptorBudget, Sockets } from "./descriptor-budget.ts";

const CONNECT_TIMEOUT_MS = 5_000;

/** Gets exactly one of these calls, never before `dial` has returned. */
export interface Dialer extends ByteStreamReader {
  /** The dialer is the wire's reader. If it no longer wants the wire, it closes it. */
  connected(wire: Wire): void;
  connectFailed(reason: "unreachable" | "exhausted", cause: AbortCause): void;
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

/** The connection counts among `sockets` for as long as it has a descriptor. */
export function dial(
  address: { host: string; port: number },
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
  const fail = (cause: AbortCause): void => {
    const reason = cause === "descriptor-share" || cause === "descriptors-exhausted" ? "exhausted" : "unreachable";
    if (settle()) guard(() => dialer.connectFailed(reason, cause), onFault);
  };
  const cancelTimeout = clock.after(CONNECT_TIMEOUT_MS, () => fail("connect-timeout"));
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
  const socket: SocketHandler<Wire | undefined> = {
    ...wireHandlers,
    data: receive,
    open(opened: WiredSocket): void {
      if (!settle()) {
        opened.terminate();
        return;
      }
      opened.data = new Wire(opened, dialer);
      opened.data.onFault = onFault;
      opened.setKeepAlive(true, KEEP_ALIVE_PROBE_MS);
      dialer.connected(opened.data);
    },
    close(closed: WiredSocket, error?: Error): void {
      count(0);
      wireHandlers.close(closed, error);
    },
  };
  try {
    count(1);
    connect({ hostname: address.host, port: address.port, allowHalfOpen: true, socket }).catch((error) => {
      count(0);
      fail(causeOf(error));
    });
  } catch {
    // Bun throws at once for a port that is out of range, or an empty host.
    count(0);
    setImmediate(fail, "invalid-address");
  }
}

function causeOf({ code = "" }: NodeJS.ErrnoException): AbortCause {
  if (LOCAL_SHORTAGES.has(code)) return "descriptors-exhausted";
  if (code === "ECONNREFUSED") return "connection-refused";
  return code === "ETIMEDOUT" ? "connect-timeout" : "connect-failed";
}
