import { describe, expect, test } from "bun:test";
import { Field } from "../../../src/http/field.ts";
import { HpackDecoder } from "../../../src/http/http2/hpack-decoder.ts";
import { putTrailers, roomForFields } from "../../../src/http/http2/hpack-encoder.ts";
import { STATIC_TABLE } from "../../../src/http/http2/hpack-table.ts";
import { Output } from "../../../src/http/output.ts";

function decodeFields(hex, decoder = new HpackDecoder()) {
  const bytes = Buffer.from(hex.replaceAll(/\s/g, ""), "hex");
  const fields = [];
  decoder.decode(bytes, 0, bytes.length, { add: (field) => fields.push(field) });
  return fields;
}
const decode = (hex, decoder) => decodeFields(hex, decoder).map(({ name, value }) => `${name}: ${value}`);

function encode(fields) {
  const out = new Output();
  out.reserve(roomForFields(fields));
  putTrailers(out, fields);
  return out.bytes.toString("hex", 0, out.length);
}

const REQUESTS = [
  [[":method: GET", ":scheme: http", ":path: /", ":authority: www.example.com"], 57],
  [[":method: GET", ":scheme: http", ":path: /", ":authority: www.example.com", "cache-control: no-cache"], 110],
  [
    [":method: GET", ":scheme: https", ":path: /index.html", ":authority: www.example.com", "custom-key: custom-value"],
    164,
  ],
];
const common = (second) => [
  "cache-control: private",
  `date: Mon, 21 Oct 2013 20:13:${second} GMT`,
  "location: https://www.example.com",
];
const COOKIE = "set-cookie: foo=ASDJKHQKBZXOQWEOPIUAXQWEOIU; max-age=3600; version=1";
const RESPONSES = [
  [[":status: 302", ...common(21)], 222],
  [[":status: 307", ...common(21)], 222],
  [[":status: 200", ...common(22), "content-encoding: gzip", COOKIE], 215],
];

describe("RFC 7541 appendix C", () => {
  test("C.1: integers", () => {
    const lengthPrefix = (length) => encode([Field.of("age", "x".repeat(length))]).slice(4, -2 * length);
    expect([10, 127, 1337].map(lengthPrefix)).toEqual(["0a", "7f00", "7fba09"]);
    const decoder = new HpackDecoder();
    const entryOf = (size) => `40 0161 ${lengthPrefix(size - 33)} ${"78".repeat(size - 33)}`;
    // 1337 with a 5-bit prefix, as a table size.
    decode(`3f9a0a ${entryOf(1337)}`, decoder);
    expect(decoder.table.usedBytes).toBe(1337);
    decode(entryOf(1338), decoder);
    expect(decoder.table.usedBytes).toBe(0);
  });

  test.each([
    ["C.2.1", "400a 6375 7374 6f6d 2d6b 6579 0d63 7573 746f 6d2d 6865 6164 6572", "custom-key: custom-header", 55],
    ["C.2.2", "040c 2f73 616d 706c 652f 7061 7468", ":path: /sample/path", 0],
    ["C.2.3", "1008 7061 7373 776f 7264 0673 6563 7265 74", "password: secret", 0],
    ["C.2.4", "82", ":method: GET", 0],
  ])("%s: one field", (_, hex, field, tableBytes) => {
    const decoder = new HpackDecoder();
    expect([decode(hex, decoder), decoder.table.usedBytes]).toEqual([[field], tableBytes]);
  });

  test.each([
    [
      "C.3: requests",
      REQUESTS,
      4096,
      [
        "8286 8441 0f77 7777 2e65 7861 6d70 6c65 2e63 6f6d",
        "8286 84be 5808 6e6f 2d63 6163 6865",
        "8287 85bf 400a 6375 7374 6f6d 2d6b 6579 0c63 7573 746f 6d2d 7661 6c75 65",
      ],
    ],
    [
      "C.4: requests with Huffman coding",
      REQUESTS,
      4096,
      [
        "8286 8441 8cf1 e3c2 e5f2 3a6b a0ab 90f4 ff",
        "8286 84be 5886 a8eb 1064 9cbf",
        "8287 85bf 4088 25a8 49e9 5ba9 7d7f 8925 a849 e95b b8e8 b4bf",
      ],
    ],
    [
      "C.5: responses",
      RESPONSES,
      256,
      [
        `4803 3330 3258 0770 7269 7661 7465 611d 4d6f 6e2c 2032 3120 4f63 7420 3230 3133 2032 303a 3133 3a32 3120 474d
         546e 1768 7474 7073 3a2f 2f77 7777 2e65 7861 6d70 6c65 2e63 6f6d`,
        "4803 3330 37c1 c0bf",
        `88c1 611d 4d6f 6e2c 2032 3120 4f63 7420 3230 3133 2032 303a 3133 3a32 3220 474d 54c0 5a04 677a 6970 7738 666f
         6f3d 4153 444a 4b48 514b 425a 584f 5157 454f 5049 5541 5851 5745 4f49 553b 206d 6178 2d61 6765 3d33 3630 303b
         2076 6572 7369 6f6e 3d31`,
      ],
    ],
    [
      "C.6: responses with Huffman coding",
      RESPONSES,
      256,
      [
        `4882 6402 5885 aec3 771a 4b61 96d0 7abe 9410 54d4 44a8 2005 9504 0b81 66e0 82a6 2d1b ff6e 919d 29ad 1718 63c7
         8f0b 97c8 e9ae 82ae 43d3`,
        "4883 640e ffc1 c0bf",
        `88c1 6196 d07a be94 1054 d444 a820 0595 040b 8166 e084 a62d 1bff c05a 839b d9ab 77ad 94e7 821d d7f2 e6c7 b335
         dfdf cd5b 3960 d5af 2708 7f36 72c1 ab27 0fb5 291f 9587 3160 65c0 03ed 4ee5 b106 3d50 07`,
      ],
    ],
  ])("%s", (_, want, tableSize, blocks) => {
    const decoder = new HpackDecoder();
    decoder.table.resize(tableSize);
    expect(blocks.map((hex) => [decode(hex, decoder), decoder.table.usedBytes])).toEqual(want);
  });
});

test.each([
  ["index 0", "80", "outside the table"],
  ["an index past the table", "be", "outside the table"],
  ["an endless integer", "ff ff ff ff ff ff 01", "too large"],
  ["a cut integer", "ff ff", "ends inside"],
  ["a string longer than the block", "00 01 61 05 62", "ends inside"],
  ["a table larger than we allow", "3f e2 1f", "over the limit"],
  ["a size update after a field", "82 20", "after a field"],
  ["padding of zeros", "00 01 61 81 00", "Huffman"],
  ["padding of a whole byte", "00 01 61 82 1f ff", "Huffman"],
  ["the end-of-string code", "00 01 61 85 ff ff ff fc 1f", "Huffman"],
])("refuses %s", (_, hex, message) => expect(() => decode(hex)).toThrow(message));

test("a table that wraps around many times holds the newest entries", () => {
  const decoder = new HpackDecoder();
  for (let count = 0; count < 1000; count++)
    decode(`55 03 ${Buffer.from(`${1000 + count}`.slice(1)).toHex()}`, decoder);
  // 107 entries of 38 bytes fit.
  expect(decode("be ff29", decoder)).toEqual(["age: 999", "age: 893"]);
  expect(() => decode("ff2a", decoder)).toThrow("outside the table");
});

test("the encoder lowers names, and uses the static table for each name in it", () => {
  expect(encode([Field.of("X-A", "B"), Field.of("Etxg", "")])).toBe("0003782d610142" + "00046574786700");
  const names = STATIC_TABLE.slice(14).map(({ field }) => field.name);
  const encoded = names.map((name) => encode([Field.of(name.toUpperCase(), "")]));
  expect(encoded.filter((hex) => hex.length > 6)).toEqual([]);
  expect(decode(encoded.join(""))).toEqual(names.map((name) => `${name}: `));
});

test("a never-indexed field stays so", () => {
  const hex = "100870617373776f726406736563726574";
  expect(encode(decodeFields(hex))).toBe(hex);
});
