import type { Output } from "../output.ts";
import { ALL_TRAITS, BYTE_TRAITS } from "./byte-traits.ts";

/** The code length of each byte, then of end-of-string (RFC 7541 appendix B). The codes are canonical. */
const CODE_LENGTHS = [
  13, 23, 28, 28, 28, 28, 28, 28, 28, 24, 30, 28, 28, 30, 28, 28, 28, 28, 28, 28, 28, 28, 30, 28, 28, 28, 28, 28, 28,
  28, 28, 28, 6, 10, 10, 12, 13, 6, 8, 11, 10, 10, 8, 11, 8, 6, 6, 6, 5, 5, 5, 6, 6, 6, 6, 6, 6, 6, 7, 8, 15, 6, 12, 10,
  13, 6, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 8, 7, 8, 13, 19, 13, 14, 6, 15, 5, 6, 5, 6,
  5, 6, 6, 6, 5, 7, 7, 6, 6, 6, 5, 6, 7, 6, 5, 5, 6, 7, 7, 7, 7, 7, 15, 11, 14, 13, 28, 20, 22, 20, 20, 22, 22, 22, 23,
  22, 23, 23, 23, 23, 23, 24, 23, 24, 24, 22, 23, 24, 23, 23, 23, 23, 21, 22, 23, 22, 23, 23, 24, 22, 21, 20, 22, 22,
  23, 23, 21, 23, 22, 22, 24, 21, 22, 23, 23, 21, 21, 22, 21, 23, 22, 23, 23, 20, 22, 22, 22, 23, 22, 22, 23, 26, 26,
  20, 19, 22, 23, 22, 25, 26, 26, 26, 27, 27, 26, 24, 25, 19, 21, 26, 27, 27, 26, 27, 24, 21, 21, 26, 26, 28, 27, 27,
  27, 20, 24, 20, 21, 22, 21, 21, 23, 22, 22, 25, 25, 24, 24, 26, 23, 26, 27, 26, 26, 27, 27, 27, 27, 27, 28, 27, 27,
  27, 27, 27, 26, 30,
];
const END_OF_STRING = 256;

// The decoder steps through the code tree a byte at a time. A step packs, from its low end: how many bytes it decodes
// (up to two), two flags, their traits, the tree node that it leads to, and the bytes.
const COUNT_MASK = 3;
const MAY_END = 4;
const INVALID = 8;
const NODE_MASK = 0xff00;
/** Indexed by `node << 8 | byte`. It is filled on first use, because most commands never decode HTTP/2. */
const STEPS = new Int32Array(256 * 256);

/** Each inner node's two children, at `2 * node + bit`. A leaf is `~symbol`. */
function buildTree(): Int16Array {
  const children = new Int16Array(2 * 256);
  const symbols = CODE_LENGTHS.map((length, symbol) => ({ length, symbol })).sort((a, b) => a.length - b.length);
  let nodes = 1;
  let code = 0;
  let previousLength = 0;
  for (const { length, symbol } of symbols) {
    code <<= length - previousLength;
    previousLength = length;
    let node = 0;
    for (let bit = length - 1; bit > 0; bit--) {
      const edge = 2 * node + ((code >> bit) & 1);
      children[edge] ||= nodes++;
      node = children[edge] as number;
    }
    children[2 * node + (code++ & 1)] = ~symbol;
  }
  return children;
}

function withByte(step: number, byte: number): number {
  return (step | (BYTE_TRAITS[byte] as number) | (byte << (16 + 8 * (step & COUNT_MASK)))) + 1;
}

function fillSteps(): void {
  const children = buildTree();
  // Padding is up to seven 1 bits.
  const mayEnd = new Uint8Array(256);
  for (let bits = 0, node = 0; bits <= 7; bits++, node = children[2 * node + 1] as number) mayEnd[node] = MAY_END;

  function follow(index: number, bitsLeft: number, node: number, step: number): void {
    if (node === ~END_OF_STRING) follow(index, bitsLeft, 0, step | INVALID);
    else if (node < 0) follow(index, bitsLeft, 0, withByte(step, ~node));
    else if (bitsLeft === 0) STEPS[index] = step | (node << 8) | (mayEnd[node] as number);
    else
      for (let bit = 0; bit < 2; bit++) follow(2 * index + bit, bitsLeft - 1, children[2 * node + bit] as number, step);
  }
  for (let node = 0; node < 256; node++) follow(node, 8, node, 0);
}

/** The room that `decodeHuffman` needs: the shortest code has five bits, and it writes two bytes ahead. */
export function huffmanRoom(encodedBytes: number): number {
  return (((encodedBytes * 8) / 5) | 0) + 2;
}

/** Appends a decoded range to `out`. Returns the text's traits, or -1 if the input is invalid. */
export function decodeHuffman(source: Buffer, start: number, end: number, out: Output): number {
  if (STEPS[0] === 0) fillSteps();
  const target = out.bytes;
  let at = out.length;
  let step = MAY_END;
  let allSteps = 0;
  for (let index = start; index < end; index++) {
    step = STEPS[(step & NODE_MASK) | (source[index] as number)] as number;
    allSteps |= step;
    // Storing always and advancing sometimes is faster than a branch that cannot be predicted.
    target.writeInt16LE(step >> 16, at);
    at += step & COUNT_MASK;
  }
  out.length = at;
  return step & MAY_END && !(allSteps & INVALID) ? allSteps & ALL_TRAITS : -1;
}
