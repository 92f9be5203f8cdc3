import { expect, test } from "bun:test";
import { mergePatchBetween } from "../../../src/controller/merge-patch.ts";

test("a merge patch removes, replaces and leaves alone", () => {
  const current = { gone: 1, same: { list: [1] }, inner: { list: [1], gone: 1 } };
  expect(mergePatchBetween(current, { same: { list: [1] }, inner: { list: [2] } })).toEqual({
    gone: null,
    inner: { list: [2], gone: null },
  });
  expect(mergePatchBetween(current, { ...current, unset: null })).toBeUndefined();
});
