import { expect, test } from "bun:test";
import { jitPostponer } from "../../src/serve/postpone-jit.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

test("compiling resumes 250 ms after a crowd's first wake-up, even if more keep coming", async () => {
  const clock = new SimulatedClock(0);
  const policies = [];
  const wakeUp = jitPostponer(clock, (scale) => policies.push([clock.nowMs(), scale]));
  for (let count = 0; count < 4; count++) {
    wakeUp();
    await clock.advance(100);
  }
  await clock.advance(1_000);
  expect(policies).toEqual([
    [0, 20],
    [250, 1],
    [300, 20],
    [550, 1],
  ]);
  expect(clock.pendingTimers).toBe(0);
});
