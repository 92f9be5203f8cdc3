import { MAX_FRAME_BYTES } from "./frames.ts";

export interface Range {
  readonly bytes: Buffer;
  start: number;
  end: number;
}

/** Body bytes that wait for flow control. Its memory stays in proportion to `length`, however they were cut. */
export class SendQueue {
  length = 0;
  readonly #ranges: Range[] = [];
  /** The last range, if its buffer is ours to fill. */
  #ownTail: Range | undefined;

  get first(): Range {
    return this.#ranges[0] as Range;
  }

  /** Returns whether it made a copy, and so keeps no reference to `bytes`. */
  push(bytes: Buffer, start: number, end: number): boolean {
    const count = end - start;
    let tail = this.#ownTail;
    this.length += count;
    if (count >= MAX_FRAME_BYTES && count * 2 >= bytes.length) {
      this.#ranges.push({ bytes, start, end });
      this.#ownTail = undefined;
      return false;
    }
    // A view of a small part would keep the whole of a large read alive.
    if (!tail || tail.end + count > tail.bytes.length) {
      tail = { bytes: Buffer.allocUnsafe(Math.max(count, Math.min(this.length, MAX_FRAME_BYTES))), start: 0, end: 0 };
      this.#ranges.push(tail);
      this.#ownTail = tail;
    }
    tail.end += bytes.copy(tail.bytes, tail.end, start, end);
    return true;
  }

  /** Drops `count` bytes of the first range. */
  consume(count: number): void {
    const range = this.first;
    range.start += count;
    this.length -= count;
    if (range.start < range.end) return;
    this.#ranges.shift();
    if (range === this.#ownTail) this.#ownTail = undefined;
  }
}
