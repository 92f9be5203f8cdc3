import { BlockList, isIP } from "node:net";
import { UsageError } from "../../model/errors.ts";

/** The addresses that are believed when they say who a request's client is. */
export class TrustedProxies {
  readonly #ranges: BlockList | undefined;

  /** Each range is an address or a CIDR range. */
  constructor(ranges: readonly string[]) {
    if (ranges.length === 0) return;
    this.#ranges = new BlockList();
    for (const range of ranges) {
      const [, address = "", prefix] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(range.trim()) ?? [];
      const family = isIP(address);
      const mostBits = family === 4 ? 32 : 128;
      const bits = Number(prefix ?? mostBits);
      if (family === 0 || bits > mostBits) {
        throw new UsageError(`trusted proxy "${range}" is not an address or a CIDR range such as 10.0.0.0/8`);
      }
      this.#ranges.addSubnet(address, bits, family === 4 ? "ipv4" : "ipv6");
    }
  }

  has(address: string): boolean {
    if (this.#ranges === undefined) return false;
    const family = isIP(address);
    return family !== 0 && this.#ranges.check(address, family === 4 ? "ipv4" : "ipv6");
  }
}
