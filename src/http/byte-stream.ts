import type { Output } from "./output.ts";
import type { WorkBudget } from "./work.ts";

/** What a protocol needs of the connection under it. `Wire` in `src/net` provides it over a socket. */
export interface ByteStream extends Output, WorkBudget {
  /** Whether written bytes are waiting for the socket. Whoever produces them should then pause. */
  readonly congested: boolean;
  /** Grows whenever the socket takes bytes, which tells a slow reader from a stalled one. */
  readonly sentBytes: number;
  /** Offers the waiting bytes to the socket again. */
  sendBacklog(): void;
  /** Gives the reader the rest of a read in a later turn of the event loop. The socket is not read until then. */
  postpone(bytes: Buffer, start: number): void;
  /** Says that nothing refers to a read any more, so its memory can be used again. */
  freeRead(bytes: Buffer): void;
  /** Sends FIN once everything is sent, and goes on reading. */
  shutdown(): void;
  /** Closes once everything is sent. */
  close(): void;
  /** Drops what is unsent and closes with a reset, which the other end cannot take for a proper end. */
  reset(): void;
}

/** The protocol that reads from a `ByteStream`. */
export interface ByteStreamReader {
  /** The reader owns `bytes`: it may keep them, or free them. `start` is given with a read that it has postponed. */
  received(bytes: Buffer, start?: number): void;
  /** The other end will send no more. The stream stays open until someone closes it. */
  ended(): void;
  /** The stream is no longer `congested`. */
  drained(): void;
  /** Called once, whoever closed the stream, and possibly from inside `close` or `reset`. */
  closed(failed: boolean): void;
}
