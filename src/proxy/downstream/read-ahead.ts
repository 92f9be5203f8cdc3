/** A client is read this far past its current request, so that we see it leave. */
const LIMIT_BYTES = 64 * 1024;
/** What keeping one read costs beside its bytes. */
const OVERHEAD_BYTES = 128;

/** The reads from a connection that are not parsed yet. Usually there is none, or the one that is being parsed. */
export class ReadAhead {
  /** The oldest read, and how much of it is used. */
  bytes: Buffer | undefined;
  start = 0;
  #later: Buffer[] | undefined;
  #laterBytes = 0;

  get length(): number {
    return this.bytes === undefined ? 0 : this.bytes.length - this.start + this.#laterBytes;
  }

  get full(): boolean {
    return this.length >= LIMIT_BYTES;
  }

  add(bytes: Buffer): void {
    if (this.bytes === undefined) {
      this.bytes = bytes;
      return;
    }
    this.#later ??= [];
    this.#later.push(bytes);
    this.#laterBytes += bytes.length + OVERHEAD_BYTES;
  }

  /** Copies what is left of a read that is mostly used, so that a request behind an upload does not keep it all. */
  shrink(): void {
    if (this.bytes === undefined || this.start * 2 <= this.bytes.length) return;
    this.bytes = Buffer.copyBytesFrom(this.bytes, this.start);
    this.start = 0;
  }

  advanceTo(position: number): void {
    this.start = position;
    if (position < (this.bytes as Buffer).length) return;
    this.start = 0;
    this.bytes = this.#later?.shift();
    if (this.bytes !== undefined) this.#laterBytes -= this.bytes.length + OVERHEAD_BYTES;
  }
}
