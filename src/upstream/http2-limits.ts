import type { Field } from "../http/field.ts";
import type { RequestHead } from "../http/head.ts";
import type { PeerSettings } from "../http/http2/frame-reader.ts";
import { MAX_FRAME_BYTES } from "../http/http2/frames.ts";
import { roomForFields, roomForRequest } from "../http/http2/hpack-encoder.ts";

// What common servers take as they are shipped. nginx announces no limit, and ends the connection for a field of over
// 8 KiB. Lower values would cost a connection for each request in a burst with ordinary cookies and tokens.
const SAFE_FIELD_BYTES = 8 * 1024;
const SAFE_HEAD_BYTES = 12 * 1024;
const SAFE_FIELD_COUNT = 100;
/** What the pseudo-headers and `TE` add to a header list, beyond the room that the encoder reserves. */
const UNCOUNTED_BYTES = 160;
const LARGEST_FRAME_BYTES = 2 ** 24 - 1;

/**
 * What one server is known to take. Many answer a head that is over their limits by ending the connection, and with it
 * every other request there.
 */
export class ServerLimits {
  /** nginx treats trailers as a broken request and many cancellations as an attack, and ends the connection. */
  isNginx = false;
  #announcedBytes: number | undefined;
  #fieldBytes = SAFE_FIELD_BYTES;
  #headBytes = SAFE_HEAD_BYTES;
  #fieldCount = SAFE_FIELD_COUNT;

  /** nginx is known by its first SETTINGS, which name its streams, its window, the largest frame size and nothing else. */
  announced(settings: PeerSettings, first: boolean): void {
    const { maxConcurrentStreams, initialWindowSize, maxFrameSize, maxHeaderListSize, headerTableSize } = settings;
    this.#announcedBytes = maxHeaderListSize ?? this.#announcedBytes;
    if (!first) return;
    this.isNginx =
      maxConcurrentStreams !== undefined &&
      initialWindowSize !== undefined &&
      maxFrameSize === LARGEST_FRAME_BYTES &&
      (maxHeaderListSize ?? headerTableSize) === undefined;
  }

  takesHead(head: RequestHead): boolean {
    const bytes = roomForRequest(head);
    if (bytes > this.#headBytes || head.fields.length > this.#fieldCount) return false;
    if (this.#announcedBytes !== undefined && bytes + UNCOUNTED_BYTES > this.#announcedBytes) return false;
    return bytes <= this.#fieldBytes || longestField(head) <= this.#fieldBytes;
  }

  /** Trailers come too late to choose another connection, so their limit is more generous than a head's. */
  takesTrailers(trailers: readonly Field[]): boolean {
    return roomForFields(trailers) <= (this.#announcedBytes ?? MAX_FRAME_BYTES);
  }

  /** The server has served this head, so others of its size may share a connection, if they fit in one frame. */
  served(head: RequestHead): void {
    this.#fieldBytes = Math.max(this.#fieldBytes, longestField(head));
    this.#headBytes = Math.max(this.#headBytes, Math.min(roomForRequest(head), MAX_FRAME_BYTES));
    this.#fieldCount = Math.max(this.#fieldCount, head.fields.length);
  }
}

/** Servers limit a name and a value each by itself. */
function longestField({ method, target, authority, fields }: RequestHead): number {
  const lengths = fields.map((field) => Math.max(field.nameEnd - field.nameStart, field.valueEnd - field.valueStart));
  return Math.max(method.length, target.length, authority.length, ...lengths);
}
