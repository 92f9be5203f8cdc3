import { expect, test } from "bun:test";
import { lastSeconds } from "../../routes/dashboard/seconds.ts";

const busy = (atMs) => ({ atMs, concurrency: 4, requests: 9, queued: 0, ready: 2, desired: 2 });
const scaled = (atMs, from, to) => ({ atMs, from, to });

test.each([
  ["a sleeper is at zero until it wakes", [busy(5_000), busy(6_000)], [scaled(4_500, 0, 2)], 2, [0, 0, 0, 0, 2, 2]],
  ["and again once it has gone back to sleep", [busy(1_000)], [scaled(3_500, 2, 0)], 0, [2, 2, 2, 0, 0, 0]],
  ["an idle revision with a minimum keeps it", [], [], 1, [1, 1, 1, 1, 1, 1]],
])("in the charts, %s", (_, samples, decisions, now, ready) => {
  const seconds = lastSeconds(6, { samples, decisions }, { ready: now, desired: now }, 6_000);
  expect(seconds.map((second) => second.ready)).toEqual(ready);
});
