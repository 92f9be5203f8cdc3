import { AddressRanges, FIRST_MAPPED, isAddressRange } from "../../model/addresses/address-ranges.ts";
import { UsageError } from "../../model/util/errors.ts";

/** The addresses that are believed when they say who a request's client is. */
export function trustedProxies(ranges: readonly string[]): AddressRanges {
  const invalid = ranges.find((range) => !isAddressRange(range));
  if (invalid !== undefined) {
    throw new UsageError(`trusted proxy "${invalid}" is not an address or a CIDR range such as 10.0.0.0/8`);
  }
  const listed = new AddressRanges(ranges);
  // In this flag, unlike in a route's lists, `::/0` stands for IPv4 peers too.
  return listed.hasIp(FIRST_MAPPED) ? new AddressRanges([...ranges, "0.0.0.0/0"]) : listed;
}
