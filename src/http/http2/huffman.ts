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

// The decoder steps through the code tree four bits at a time. A step holds the next node's row, and any decoded byte.
const ROW_MASK = 0x1ff0;
const EMITS = 1;
const MAY_END = 2;
const BYTE_SHIFT = 16;
/** Where the end-of-string code leads, and nothing leads out of. */
const FAILED_NODE = 256;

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

function buildSteps(): Int32Array {
  const children = buildTree();
  // Padding is up to seven 1 bits.
  const padded = [0];
  while (padded.length <= 7) padded.push(children[2 * (padded.at(-1) as number) + 1] as number);
  return Int32Array.from({ length: (FAILED_NODE + 1) * 16 }, (_, index) => {
    let node = index >> 4;
    let step = 0;
    for (let bit = 3; bit >= 0 && node !== FAILED_NODE; bit--) {
      node = children[2 * node + ((index >> bit) & 1)] as number;
      if (node === ~END_OF_STRING) node = FAILED_NODE;
      else if (node < 0) {
        step = (~node << BYTE_SHIFT) | EMITS;
        node = 0;
      }
    }
    return step | (node << 4) | (padded.includes(node) ? MAY_END : 0);
  });
}

const STEPS = buildSteps();

/** The room that `decodeHuffman` needs: the shortest code has five bits, and it writes one byte ahead. */
export function huffmanRoom(encodedBytes: number): number {
  return (((encodedBytes * 8) / 5) | 0) + 1;
}

/** Decodes a range into `target` from `at`. Returns where it stopped, or -1 if the input is invalid. */
export function decodeHuffman(source: Buffer, start: number, end: number, target: Buffer, at: number): number {
  let step = MAY_END;
  for (let index = start; index < end; index++) {
    const byte = source[index] as number;
    // Storing always and advancing sometimes is faster than a branch that cannot be predicted.
    step = STEPS[(step & ROW_MASK) | (byte >> 4)] as number;
    target[at] = step >> BYTE_SHIFT;
    at += step & EMITS;
    step = STEPS[(step & ROW_MASK) | (byte & 15)] as number;
    target[at] = step >> BYTE_SHIFT;
    at += step & EMITS;
  }
  return step & MAY_END ? at : -1;
}
