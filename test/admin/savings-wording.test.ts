import { expect, test } from "bun:test";
import { describeIdleTime } from "../../src/reports/savings-wording.ts";

test.each([
  ["a workload that has always been awake says so", 0, 0, "has not slept yet"],
  ["less than a second is not shown as 0s", 0.9, 0.9, "has not slept yet"],
  ["one that has only slept shows no standby", 11_100, 0, "3h5m asleep"],
  ["one that has only stood by shows no sleep", 0, 45, "45s on standby"],
  ["one that has done both shows both", 11_100, 45, "3h5m asleep, 45s on standby"],
])("%s", (_, asleepSeconds, standbySeconds, words) => {
  expect(describeIdleTime({ asleepSeconds, standbySeconds })).toBe(words);
});
