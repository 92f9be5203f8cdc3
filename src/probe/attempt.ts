import { connect, type Socket } from "node:net";
import { messageOf } from "../model/errors.ts";
import type { ProbeResult, ProbeTarget } from "./strategy.ts";

export type Failure = Extract<ProbeResult, { ok: false }>;

export function failure(detail: string): Failure {
  return { ok: false, detail };
}

export function connectPlain({ host, port }: ProbeTarget): Socket {
  return connect({ host, port, noDelay: true });
}

/**
 * Runs `converse` on a fresh connection until it settles, the connection ends, time runs out or the target's signal
 * aborts. The connection is closed in every case.
 */
export function attempt<Outcome>(
  target: ProbeTarget,
  converse: (socket: Socket, settle: (outcome: Outcome | Failure) => void) => void,
  open: (target: ProbeTarget) => Socket = connectPlain,
): Promise<Outcome | Failure> {
  const { clock, signal, timeoutMs } = target;
  if (signal?.aborted) return Promise.resolve(failure("cancelled"));
  return new Promise((resolve) => {
    let socket: Socket | undefined;
    const cancelTimeout = clock.after(timeoutMs, () =>
      settle(failure(`${socket?.connecting ? "no connection" : "no answer"} within ${timeoutMs} ms`)),
    );
    const onAbort = (): void => settle(failure("cancelled"));
    function settle(outcome: Outcome | Failure): void {
      resolve(outcome);
      cancelTimeout();
      signal?.removeEventListener("abort", onAbort);
      socket?.destroy();
    }
    signal?.addEventListener("abort", onAbort);
    try {
      socket = open(target);
      socket.on("error", (error) => settle(socketFailure(error)));
      socket.on("close", () => settle(failure("connection closed without an answer")));
      converse(socket, settle);
    } catch (error) {
      settle(socketFailure(error));
    }
  });
}

const SOCKET_ERRORS: Record<string, string> = {
  ECONNREFUSED: "connection refused",
  ECONNRESET: "connection reset",
  EPIPE: "connection reset",
  EHOSTUNREACH: "no route to host",
};

const LOCAL_SHORTAGES = new Set(["EMFILE", "ENFILE", "ENOBUFS", "ENOMEM", "EADDRNOTAVAIL"]);

export function socketFailure(error: unknown): Failure {
  const { code = "" } = error as NodeJS.ErrnoException;
  if (!LOCAL_SHORTAGES.has(code)) return failure(SOCKET_ERRORS[code] ?? messageOf(error));
  return { ...failure(`the gateway has no file descriptor, port or memory left (${code})`), local: true };
}
