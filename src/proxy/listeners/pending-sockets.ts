import type { Cancel, Clock } from "../../model/clock.ts";
import type { Transport } from "../../net/wire.ts";

/**
 * The sockets of one listener that are still in a TLS handshake, or before the end of a PROXY header. They are not yet
 * counted as connections, so each has a deadline here, and the oldest is dropped when there are too many.
 */
export class PendingSockets<State> {
  readonly #clock: Clock;
  readonly #limit: number;
  readonly #deadlineMs: number;
  readonly #dropped: (why: "limit" | "deadline", state: State) => void;
  readonly #sockets = new Map<Transport, { state: State; cancelDeadline: Cancel }>();

  constructor(
    clock: Clock,
    limit: number,
    deadlineMs: number,
    dropped: (why: "limit" | "deadline", state: State) => void,
  ) {
    this.#clock = clock;
    this.#limit = limit;
    this.#deadlineMs = deadlineMs;
    this.#dropped = dropped;
  }

  add(socket: Transport, state: State): void {
    const oldest = this.#sockets.size >= this.#limit && this.#sockets.entries().next().value;
    if (oldest) {
      this.drop(oldest[0]);
      this.#dropped("limit", oldest[1].state);
    }
    const cancelDeadline = this.#clock.after(this.#deadlineMs, () => {
      this.drop(socket);
      this.#dropped("deadline", state);
    });
    this.#sockets.set(socket, { state, cancelDeadline });
  }

  get(socket: Transport): State | undefined {
    return this.#sockets.get(socket)?.state;
  }

  forget(socket: Transport): State | undefined {
    const entry = this.#sockets.get(socket);
    entry?.cancelDeadline();
    this.#sockets.delete(socket);
    return entry?.state;
  }

  drop(socket: Transport): void {
    this.forget(socket);
    socket.terminate();
  }

  dropAll(): void {
    for (const socket of this.#sockets.keys()) this.drop(socket);
  }
}
