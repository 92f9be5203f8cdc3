import { copyShort } from "./words.ts";

/** Below this, a loop copies faster than a call into the runtime. */
const SHORT_COPY = 64;

/** Even an empty buffer is costly to make, so this one is shared. */
export const NO_BYTES: Buffer = Buffer.alloc(0);

/** Bytes being put together. An encoder calls `reserve` once, then the `put` methods or `bytes[length++] = …`. */
export class Output {
  bytes = NO_BYTES;
  length = 0;

  /** Makes room for `count` more bytes. Read `bytes` and `length` only afterwards: it may change both. */
  reserve(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    const larger = Buffer.allocUnsafe(Math.max(this.length + count, this.bytes.length * 2));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
  }

  put(source: Buffer, start: number, end: number): void {
    if (end - start > SHORT_COPY) source.copy(this.bytes, this.length, start, end);
    else copyShort(source, start, end, this.bytes, this.length);
    this.length += end - start;
  }

  /** Writes Latin-1 text, one byte for each character. */
  putText(text: string): void {
    const bytes = this.bytes;
    let length = this.length;
    for (let at = 0; at < text.length; at++) bytes[length++] = text.charCodeAt(at);
    this.length = length;
  }

  /** Appends a range of any size, with no need to reserve. Returns true if it keeps no reference to `source`. */
  write(source: Buffer, start: number, end: number): boolean {
    this.reserve(end - start);
    this.put(source, start, end);
    return true;
  }
}
