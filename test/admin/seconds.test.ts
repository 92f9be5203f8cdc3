import { expect, test } from "bun:test";
import { lastSeconds } from "../../routes/dashboard/seconds.ts";

const busy = (atMs) => ({ atMs, concurrency: 4, requests: 9, queued: 0, ready: 2, desired: 2 });
const scaled = (atMs, ready, desired = ready) => ({ atMs, ready, desired });

test.each([
  ["a sleeper is at zero until it wakes", [busy(5_000), busy(6_000)], [scaled(4_500, 2)], [0, 0, 0, 0, 2, 2]],
  ["and again once it has gone back to sleep", [busy(2_000)], [scaled(0, 2), scaled(2_500, 0)], [2, 2, 0, 0, 0, 0]],
  ["an idle revision with a minimum keeps it", [], [scaled(-60_000, 1)], [1, 1, 1, 1, 1, 1]],
  [
    "an instance that was asked for but crashed is not ready",
    [],
    [scaled(1_500, 0, 1), scaled(4_500, 0)],
    [0, 0, 0, 0, 0, 0],
  ],
  ["an instance is not ready before it was", [], [scaled(0, 0, 1), scaled(5_500, 1)], [0, 0, 0, 0, 0, 1]],
])("in the charts, %s", (_, samples, scaleChanges, ready) => {
  expect(lastSeconds(6, { samples, scaleChanges }, 0, 6_000).map((second) => second.ready)).toEqual(ready);
});

test("after a restart of the gateway, the charts do not show a running workload as having been at zero", () => {
  const seconds = lastSeconds(120, { samples: [], scaleChanges: [scaled(3_200, 2)] }, 3_000, 6_000);
  expect(seconds.map(({ ready }) => ready)).toEqual([2, 2, 2]);
});
