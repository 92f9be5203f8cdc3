import { MAX_STREAMS } from "../http/http2/connection.ts";
import { DEFAULT_WINDOW_BYTES } from "../http/http2/frames.ts";

/** Less than half, because many servers give window back only when half of it is used. */
const RESERVED_SHARE = 3 / 8;
/** What a stream may always have unacknowledged. Go acknowledges once its handler has read 4 KiB. */
const STREAM_BYTES = 6 * 1024;
const LARGEST_RESERVE_BYTES = (MAX_STREAMS + 1) * STREAM_BYTES;
/** If the reserve has room for fewer streams than this, they are not limited: that would need too many connections. */
const LEAST_STREAMS = 32;

/**
 * The last part of a connection's send window, kept for the streams that the server is reading. Go lets one stream use
 * the whole window and gives it back only as the handler reads, so an unread upload would stop every other.
 */
export class WindowReserve {
  #bytes = Math.floor(DEFAULT_WINDOW_BYTES * RESERVED_SHARE);
  #acknowledges: "unknown" | "promptly" | "late" = "unknown";

  /** A server that acknowledges late does not show which streams it reads, and would wait for the bytes held back. */
  get bytes(): number {
    return this.#acknowledges === "late" ? 0 : this.#bytes;
  }

  connectionWindowGrew(windowBytes: number): void {
    this.#bytes = Math.max(this.#bytes, Math.min(Math.floor(windowBytes * RESERVED_SHARE), LARGEST_RESERVE_BYTES));
  }

  streamWindowGrew(increment: number, initialWindowBytes: number): void {
    if (increment < initialWindowBytes * RESERVED_SHARE) this.#acknowledges = "promptly";
    else if (this.#acknowledges === "unknown") this.#acknowledges = "late";
  }

  /** How much of the connection's window a stream may use now. */
  usable(windowBytes: number, unacknowledgedBytes: number): number {
    return Math.min(windowBytes, Math.max(windowBytes - this.bytes, STREAM_BYTES - unacknowledgedBytes));
  }

  /** Whether a further request with a body would find its part of the reserve, even if no stream were read. */
  admits(windowBytes: number, streams: number): boolean {
    const parts = this.bytes / STREAM_BYTES;
    return windowBytes > this.bytes && (parts < LEAST_STREAMS || streams + 1 < parts);
  }
}
