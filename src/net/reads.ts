// Bun copies every read into a new buffer. For a large body that copy, and the garbage collections that the new buffers
// cause, would be a quarter of the cost.

import { readSync } from "node:fs";

/** The part of a `Wire` that takes reads. */
interface Receiver {
  readonly reading: boolean;
  receive(bytes: Buffer): void;
  reset(): void;
}

const LARGE_READ_BYTES = 16 * 1024;
const DIRECT_READ_BYTES = 256 * 1024;
/** After this many direct reads, other connections get their turn. */
const MAX_DIRECT_READS = 8;

/** The buffer for direct reads, unless a reader has it. */
let direct: Buffer | undefined;
/** The direct read that a reader has now, until it frees it. */
let lent: Buffer | undefined;

/**
 * Frees a large read that nothing refers to any more. The next read then gets the same memory while it is still in the
 * cache, instead of new pages until the next collection.
 */
export function freeRead(bytes: Buffer): void {
  if (bytes.length < LARGE_READ_BYTES) return;
  const memory = bytes.buffer as ArrayBuffer;
  if (bytes === lent) lent = undefined;
  else if (memory.byteLength === bytes.length) memory.transfer(0);
}

/**
 * Hands a read to the wire's reader. While reads are very large and the reader frees them, it takes the next ones
 * straight from the socket into one buffer. Not for TLS.
 */
export function receiveInBulk(wire: Receiver, bytes: Buffer, socket: { readonly fd: number }): void {
  const mayBeMore = bytes.length >= DIRECT_READ_BYTES;
  wire.receive(bytes);
  // A read that the reader has freed is empty by now.
  if (!mayBeMore || bytes.length > 0) return;
  for (let reads = 0; reads < MAX_DIRECT_READS && wire.reading; reads++) if (!readDirectly(wire, socket.fd)) return;
}

/** Returns whether another direct read is worth trying. The end of the stream is left for Bun to find. */
function readDirectly(wire: Receiver, fd: number): boolean {
  const buffer = direct ?? Buffer.allocUnsafeSlow(DIRECT_READ_BYTES);
  direct = buffer;
  let count = 0;
  try {
    count = readSync(fd, buffer, 0, buffer.length, null);
  } catch (error) {
    // A socket reports an error only once. This read has used it up, so Bun would see a proper end in its place.
    if ((error as NodeJS.ErrnoException).code !== "EAGAIN") wire.reset();
  }
  if (count < buffer.length / 2) {
    // The reader gets a copy, so that keeping a few bytes does not keep the whole buffer.
    if (count > 0) wire.receive(Buffer.copyBytesFrom(buffer, 0, count));
    return false;
  }
  direct = undefined;
  lent = buffer.subarray(0, count);
  wire.receive(lent);
  const freed = lent === undefined;
  lent = undefined;
  if (freed) direct = buffer;
  return freed && count === buffer.length;
}
