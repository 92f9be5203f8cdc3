import { AddressRanges } from "../../../model/addresses/address-ranges.ts";
import { memoized } from "../../../model/util/memoized.ts";

/** An object may have hundreds of routes and a list thousands of entries, so its routes share one compiled list. */
export const sharedRanges = memoized((ranges: readonly string[]) => new AddressRanges(ranges));
