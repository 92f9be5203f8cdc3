import { connect, type Socket } from "node:net";
import { connect as connectTls, TLSSocket } from "node:tls";
import { guard } from "../model/faults.ts";
import { describeTlsError, tlsClientOptions } from "../model/tls/tls-client.ts";
import { LOCAL_SHORTAGES, messageOf } from "../model/util/errors.ts";
import type { Protocol } from "../model/workload/revision.ts";
import type { ProbeFailure, ProbeTarget } from "./strategy.ts";

/** Wraps a listener, so that an exception in it rejects the attempt instead of ending the process. */
export type Guarded = <Args extends unknown[]>(listener: (...args: Args) => unknown) => (...args: Args) => void;

export type Converse<Outcome> = (
  socket: Socket,
  settle: (outcome: Outcome | ProbeFailure) => void,
  guarded: Guarded,
) => void;

const CLOSED = "connection closed without an answer";
const RESET = "connection reset";
const CUT_IN_HANDSHAKE = "connection closed during the TLS handshake";
export const REFUSED = "connection refused";
export const HANDSHAKE_FAILED = "the TLS handshake failed";
/** The first words of a failure's `detail` when connecting timed out. */
export const NO_CONNECTION = "no connection";

/** It begins as the kubelet's does, so that a program which leaves probes out of its log leaves these out too. */
export const USER_AGENT = "kube-probe/rouse";

export function failure(detail: string): ProbeFailure {
  return { ok: false, detail };
}

function open({ host, port, tls }: ProbeTarget, protocol: Protocol | undefined): Socket {
  if (!tls || !protocol) return connect({ host, port, noDelay: true });
  return connectTls({ host, port, ...tlsClientOptions(tls, protocol) }).setNoDelay();
}

/** Calls `listener` when the connection can take its first bytes. */
export function onceOpen(socket: Socket, listener: () => void): void {
  socket.once(socket instanceof TLSSocket ? "secureConnect" : "connect", listener);
}

/**
 * Runs `converse` on a fresh connection until it settles, the connection ends, time runs out or the target's signal
 * aborts. The connection is closed in every case. Without a `protocol` to speak, there is no TLS handshake either.
 */
export function attempt<Outcome>(
  target: ProbeTarget,
  converse: Converse<Outcome>,
  protocol?: Protocol,
): Promise<Outcome | ProbeFailure> {
  const { clock, signal, timeoutMs } = target;
  if (signal?.aborted) return Promise.resolve(failure("cancelled"));
  return new Promise((resolve, reject) => {
    let socket: Socket;
    try {
      socket = open(target, protocol);
    } catch (error) {
      return resolve(socketFailure(error));
    }
    const guarded: Guarded =
      (listener) =>
      (...args) =>
        guard(
          () => listener(...args),
          (error) => {
            reject(error);
            close();
          },
        );
    let inHandshake = socket instanceof TLSSocket;
    onceOpen(socket, () => {
      inHandshake = false;
    });
    const cancelTimeout = clock.after(timeoutMs, () => {
      const lacking = inHandshake ? "no TLS handshake" : "no answer";
      settle(failure(`${socket.connecting ? NO_CONNECTION : lacking} within ${timeoutMs} ms`));
    });
    const ended = (why: ProbeFailure): void => settle(inHandshake && wasCutOff(why) ? failure(CUT_IN_HANDSHAKE) : why);
    const onAbort = (): void => settle(failure("cancelled"));
    function settle(outcome: Outcome | ProbeFailure): void {
      resolve(outcome);
      close();
    }
    function close(): void {
      cancelTimeout();
      signal?.removeEventListener("abort", onAbort);
      socket.destroy();
    }
    signal?.addEventListener("abort", onAbort);
    socket.on("error", (error) => ended(socketFailure(error)));
    socket.on("close", () => ended(failure(CLOSED)));
    guarded(converse)(socket, settle, guarded);
  });
}

/** Whether the connection was made, and then ended before any answer. */
export function wasCutOff({ detail }: ProbeFailure): boolean {
  return detail === CLOSED || detail === RESET || detail === CUT_IN_HANDSHAKE;
}

const SOCKET_ERRORS: Record<string, string> = {
  ECONNREFUSED: REFUSED,
  ECONNRESET: RESET,
  EPIPE: RESET,
  EHOSTUNREACH: "no route to host",
  ENETUNREACH: "no route to host",
};

export function socketFailure(error: unknown): ProbeFailure {
  const { code = "" } = error as NodeJS.ErrnoException;
  const tlsError = describeTlsError(error);
  if (tlsError) return failure(`${HANDSHAKE_FAILED}: ${tlsError}`);
  if (!LOCAL_SHORTAGES.has(code)) return failure(SOCKET_ERRORS[code] ?? messageOf(error));
  return { ...failure(`the gateway has no file descriptor, port or memory left (${code})`), local: true };
}
