import { isIP } from "node:net";

const IPV4_ADDRESSES = 2 ** 32;

/** The entries of a list with commas between them. A template may render an empty one as `[]`. */
export function rangesIn(list: string): string[] {
  return list.trim() === "[]" ? [] : list.split(/[\s,]+/).filter(Boolean);
}

/**
 * Whether an allow list lets in every IPv4 address, and so keeps nobody out. `::/0` alone does not: on an IPv4 network it
 * lets in no one. Nor does a list with a malformed entry, for which ingress-nginx refuses every request.
 */
export function allowsEveryone(ranges: readonly string[]): boolean {
  const spans: [start: number, end: number][] = [];
  for (const range of ranges) {
    const [, address = "", length = "32"] = range.match(/^([^/]+)(?:\/(\d{1,3}))?$/) ?? [];
    const family = isIP(address);
    if (family === 0 || Number(length) > (family === 4 ? 32 : 128)) return false;
    if (family === 6) continue;
    const size = 2 ** (32 - Number(length));
    const number = address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
    const start = number - (number % size);
    spans.push([start, start + size]);
  }
  spans.sort(([a], [b]) => a - b);
  return (
    spans.reduce((reached, [start, end]) => (start <= reached ? Math.max(reached, end) : reached), 0) === IPV4_ADDRESSES
  );
}
