import { expect, test } from "bun:test";
import { SetMap } from "../../src/model/util/set-map.ts";

test.each([1, 2, 8, 9, 20])("a key holds %d values once each, in order, and goes with the last", (count) => {
  const map = new SetMap();
  const values = Array.from({ length: count }, (_, n) => `v${n}`);
  for (const value of [...values, ...values]) map.add("key", value);
  map.delete("key", "absent");
  for (const [index, value] of values.entries()) {
    expect([[...map.values("key")], map.get("key").has(value)]).toEqual([values.slice(index), true]);
    map.delete("key", value);
  }
  expect([map.has("key"), map.get("key").size]).toEqual([false, 0]);
});
