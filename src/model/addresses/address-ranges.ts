import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

/**
 * An IP address as a number. IPv4 addresses lie below zero, so that no IPv6 range covers them, not even `::/0`. An
 * IPv4-mapped address such as `::ffff:192.0.2.1` is the IPv4 address that it stands for.
 */
export type Ip = bigint;
type Span = [first: Ip, last: Ip];

const IPV4_COUNT = 2n ** 32n;
/** `::ffff:0:0`, where the IPv4-mapped addresses begin. */
export const FIRST_MAPPED = 0xffffn << 32n;

export function parseIp(address: string): Ip | undefined {
  const family = isIP(address);
  if (family === 0) return undefined;
  return family === 4 ? ipv4Of(address) : unmapped(ipv6Of(address));
}

/** The entries of a list with commas between them. A template may render an empty one as `[]`. */
export function rangesIn(list: string): string[] {
  return list.trim() === "[]" ? [] : list.split(/[\s,]+/).filter(Boolean);
}

/** Whether the text is an address or a CIDR range. */
export function isAddressRange(text: string): boolean {
  return spanOf(text) !== undefined;
}

/** A set of addresses and CIDR ranges. A look-up is a binary search, so a long list costs little more than a short one. */
export class AddressRanges {
  /** In order, and none touches another. */
  readonly #spans: Span[] = [];

  /** Throws for an entry that fails `isAddressRange`. */
  constructor(ranges: readonly string[]) {
    const spans = ranges.map((range) => {
      const span = spanOf(range);
      if (span === undefined) throw new RangeError(`"${range}" is not an address or a CIDR range`);
      return span;
    });
    for (const span of spans.sort(([one], [other]) => Number(one - other))) {
      const before = this.#spans.at(-1);
      if (before === undefined || span[0] > before[1] + 1n) this.#spans.push(span);
      else if (span[1] > before[1]) before[1] = span[1];
    }
  }

  get coversIpv4(): boolean {
    return this.#spans.some(([first, last]) => first === -IPV4_COUNT && last >= -1n);
  }

  /** Text that is no address is in no range. */
  has(address: string): boolean {
    const ip = this.#spans.length > 0 ? parseIp(address) : undefined;
    return ip !== undefined && this.hasIp(ip);
  }

  hasIp(ip: Ip): boolean {
    let low = 0;
    let high = this.#spans.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const span = this.#spans[middle] as Span;
      if (ip < span[0]) high = middle;
      else if (ip > span[1]) low = middle + 1;
      else return true;
    }
    return false;
  }
}

function spanOf(range: string): Span | undefined {
  const [, address = "", prefix] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(range.trim()) ?? [];
  const family = isIP(address);
  const mostBits = family === 4 ? 32 : 128;
  const hostBits = mostBits - Number(prefix ?? mostBits);
  if (family === 0 || hostBits < 0) return undefined;
  const hostMask = (1n << BigInt(hostBits)) - 1n;
  const ip = family === 4 ? ipv4Of(address) : ipv6Of(address);
  const first = (hostBits <= 32 ? unmapped(ip) : ip) & ~hostMask;
  return [first, first | hostMask];
}

/** Behind a trusted proxy this runs for each request, and the library's parser takes several times as long. */
function ipv4Of(address: string): Ip {
  return BigInt(address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0) - 2 ** 32);
}

function ipv6Of(address: string): Ip {
  // A link-local peer comes with the name of its interface, as in `fe80::1%eth0`. Without a zero in front, the
  // library would take `::192.0.2.1` for an IPv4-mapped address.
  const { parts } = ipaddr.IPv6.parse(address.replace(/%.*/, "").replace(/^::/, "0::"));
  return parts.reduce((sum, part) => (sum << 16n) | BigInt(part), 0n);
}

function unmapped(ip: Ip): Ip {
  return ip >= FIRST_MAPPED && ip < FIRST_MAPPED + IPV4_COUNT ? ip - FIRST_MAPPED - IPV4_COUNT : ip;
}
