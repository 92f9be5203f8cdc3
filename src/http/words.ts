// Copying and comparing four bytes at a time. The compiler turns `readInt32LE` and `writeInt32LE` into plain loads and
// stores, so these loops take half the time of those that go byte by byte.

import { FIELD_VALUE, LOWER_CASE } from "./grammar.ts";

const WORD = 4;
const HIGH_BITS = 0x80808080 | 0;

/** The two ranges must not overlap. */
export function copyShort(source: Buffer, start: number, end: number, target: Buffer, at: number): void {
  const last = end - WORD;
  const shift = at - start;
  if (last < start) {
    for (let from = start; from < end; from++) target[from + shift] = source[from] as number;
    return;
  }
  for (let from = start; from < last; from += WORD) target.writeInt32LE(source.readInt32LE(from), from + shift);
  // The last word may overlap the one before it.
  target.writeInt32LE(source.readInt32LE(last), last + shift);
}

/** Adding 0x3f sets the high bit of an ASCII byte from `A` on, and adding 0x25 from the one after `Z` on. */
function lowerCaseWord(ascii: number): number {
  return ascii | (((ascii + 0x3f3f3f3f) & ~(ascii + 0x25252525) & HIGH_BITS) >>> 2);
}

/** Like `copyShort`, for ASCII that is to be in lower case. */
export function copyInLowerCase(source: Buffer, start: number, end: number, target: Buffer, at: number): void {
  const shift = at - start;
  let from = start;
  for (; from + WORD <= end; from += WORD) target.writeInt32LE(lowerCaseWord(source.readInt32LE(from)), from + shift);
  for (; from < end; from++) target[from + shift] = LOWER_CASE[source[from] as number] as number;
}

/** Whether the ASCII from `start` on, which is at least as long as `lowerCase`, begins with it in any case. */
export function beginsWith(bytes: Buffer, start: number, lowerCase: Buffer): boolean {
  const { length } = lowerCase;
  let at = 0;
  for (; at + WORD <= length; at += WORD) {
    if (lowerCaseWord(bytes.readInt32LE(start + at)) !== lowerCase.readInt32LE(at)) return false;
  }
  for (; at < length; at++) if (LOWER_CASE[bytes[start + at] as number] !== lowerCase[at]) return false;
  return true;
}

/** The first position from `start` whose byte may not be in a field value. */
export function skipFieldValue(bytes: Buffer, start: number, end: number): number {
  let at = start;
  for (; at + WORD <= end; at += WORD) {
    const word = bytes.readInt32LE(at);
    // A high bit shows any byte below 0x20 or above 0x7e. The table then decides, from this word on.
    if (((word - 0x20202020) | (word + 0x01010101) | word) & HIGH_BITS) break;
  }
  while (at < end && FIELD_VALUE[bytes[at] as number] === 1) at++;
  return at;
}
