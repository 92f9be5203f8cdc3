import { expect, test } from "bun:test";
import { FIELD_VALUE } from "../../src/http/grammar.ts";
import { beginsWith, copyInLowerCase, copyShort, skipFieldValue } from "../../src/http/words.ts";

const ASCII = Buffer.from(Array.from({ length: 128 }, (_, byte) => byte));

test("a field value ends at the first byte that the grammar forbids, wherever it lies and whatever surrounds it", () => {
  const wrong = [];
  for (const filler of [0x09, 0x20, 0x7e, 0x80, 0xff]) {
    for (let byte = 0; byte < 256; byte++) {
      for (let at = 1; at < 11; at++) {
        const bytes = Buffer.alloc(16, filler).fill(byte, at, at + 1);
        if (skipFieldValue(bytes, 1, 11) !== (FIELD_VALUE[byte] ? 11 : at)) wrong.push({ filler, byte, at });
      }
    }
  }
  expect(wrong).toEqual([]);
});

test.each([
  [copyShort.name, copyShort, (text) => text],
  [copyInLowerCase.name, copyInLowerCase, (text) => text.toLowerCase()],
])("%s writes its range and nothing else", (_, copy, changed) => {
  for (let length = 0; length <= 9; length++) {
    for (let start = 0; start + length <= ASCII.length; start++) {
      const target = Buffer.alloc(length + 2, "#");
      copy(ASCII, start, start + length, target, 1);
      expect(target.toString()).toBe(`#${changed(ASCII.toString("latin1", start, start + length))}#`);
    }
  }
});

test("names differ in anything but case", () => {
  const name = "a-z_2x";
  for (const byte of ASCII) {
    for (let at = 1; at <= name.length; at++) {
      const bytes = Buffer.from(`#${name}`).fill(byte, at, at + 1);
      expect(beginsWith(bytes, 1, Buffer.from(name))).toBe(bytes.toString().toLowerCase() === `#${name}`);
    }
  }
});
