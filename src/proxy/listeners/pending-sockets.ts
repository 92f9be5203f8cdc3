import type { Cancel } from "../../model/clock.ts";
import type { Transport } from "../../net/wire.ts";
import type { ListenerContext } from "./listener.ts";

/**
 * The sockets of one listener that are still in a TLS handshake, or before the end of a PROXY header. They are not yet
 * counted as connections, so each has a deadline here. When all listeners together have too many, the oldest is dropped.
 */
export class PendingSockets<State> {
  readonly #context: ListenerContext;
  readonly #deadlineMs: number;
  readonly #timedOut: ((state: State) => void) | undefined;
  readonly #sockets = new Map<Transport, { state: State; cancelDeadline: Cancel }>();

  constructor(context: ListenerContext, deadlineMs: number, timedOut?: (state: State) => void) {
    this.#context = context;
    this.#deadlineMs = deadlineMs;
    this.#timedOut = timedOut;
  }

  add(socket: Transport, state: State): void {
    const { clock, limits, pendingSockets, reportDrop } = this.#context;
    const oldest = pendingSockets.size >= limits.handshakes && pendingSockets.entries().next().value;
    if (oldest) {
      const [oldestSocket, owner] = oldest;
      owner.drop(oldestSocket);
      reportDrop("handshake-limit");
    }
    const cancelDeadline = clock.after(this.#deadlineMs, () => {
      this.drop(socket);
      this.#timedOut?.(state);
    });
    this.#sockets.set(socket, { state, cancelDeadline });
    pendingSockets.set(socket, this);
  }

  get(socket: Transport): State | undefined {
    return this.#sockets.get(socket)?.state;
  }

  forget(socket: Transport): State | undefined {
    const entry = this.#sockets.get(socket);
    if (entry === undefined) return undefined;
    entry.cancelDeadline();
    this.#sockets.delete(socket);
    this.#context.pendingSockets.delete(socket);
    return entry.state;
  }

  drop(socket: Transport): void {
    this.forget(socket);
    socket.terminate();
  }

  dropAll(): void {
    for (const socket of this.#sockets.keys()) this.drop(socket);
  }
}
