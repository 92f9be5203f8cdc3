import { expect, test } from "bun:test";
import { AddressRanges, isAddressRange } from "../../src/model/addresses/address-ranges.ts";

test.each([
  ["10.0.0.0/8", ["10.0.0.0", "10.255.255.255", "::ffff:10.1.2.3", "::FFFF:a01:203"], ["9.255.255.255", "11.0.0.0"]],
  ["10.1.2.3/8", ["10.0.0.1"], ["::10.0.0.1", "unknown", "010.0.0.1", ""]],
  ["192.0.2.7", ["192.0.2.7"], ["192.0.2.6", "192.0.2.8"]],
  ["::ffff:192.0.2.0/120", ["192.0.2.9", "::ffff:192.0.2.9"], ["192.0.3.0"]],
  ["2001:db8::/32", ["2001:DB8:ffff::1", "2001:0db8:0:0:0:0:0:0"], ["2001:db9::", "32.1.13.184"]],
  ["fe80::/10", ["fe80::1%eth0"], ["fec0::1"]],
  ["0.0.0.0/0", ["0.0.0.0", "255.255.255.255"], ["::", "::1"]],
  ["::/0", ["::", "2001:db8::1"], ["255.255.255.255", "::ffff:1.2.3.4"]],
  ["10.5.0.0/16 10.0.0.0/8 10.0.0.1 12.0.0.0/8 ::1", ["10.200.0.1", "12.0.0.1", "::1"], ["11.0.0.1", "::2"]],
])("%s covers %j and not %j", (list, inside, outside) => {
  const ranges = new AddressRanges(list.split(" "));
  expect([...inside, ...outside].filter((address) => ranges.has(address))).toEqual(inside);
});

test.each(["", "10", "10.0.0", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/8/8", "010.0.0.1", "::/129", "[::1]", "a.test"])(
  "%p is no range",
  (text) => expect(isAddressRange(text)).toBe(false),
);
