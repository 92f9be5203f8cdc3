import { expect, test } from "bun:test";
import { changedNames } from "../../../src/platform/local/changes.ts";

const DOCUMENTS = Object.fromEntries([..."abcdAB"].map((id) => [id, { metadata: { name: id.toLowerCase() } }]));
const list = (ids) => [...ids].map((id) => DOCUMENTS[id]);

test.each([
  ["nothing", "abcd", "abcd", ""],
  ["an edit", "abcd", "aBcd", "b"],
  ["edits at both ends", "acdb", "AcdB", "ab"],
  ["an addition and a removal", "abc", "bcd", "ad"],
  ["two versions that swap", "caAd", "cAad", "a"],
  ["a version that comes back", "aA", "aAa", "a"],
])("after %s, only the names concerned have changed", (_, before, after, names) => {
  expect([...changedNames(list(before), list(after))].sort().join("")).toBe(names);
});
