import { expect, test } from "bun:test";
import { collectGarbageOften } from "../../src/serve/collect-garbage.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

test("a load that takes ten times as long has few more collections, and none follows its end", async () => {
  const clock = new SimulatedClock();
  let collections = 0;
  const stop = collectGarbageOften(clock, () => collections++);
  await clock.advance(2_000);
  expect(collections).toBe(100);
  await clock.advance(18_000);
  expect(collections).toBeWithin(300, 400);
  stop();
  expect(clock.pendingTimers).toBe(0);
});
