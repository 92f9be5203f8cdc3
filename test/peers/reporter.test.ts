import { expect, test } from "bun:test";
import { Reporter } from "../../src/peers/reporter.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

test("a new peer gets many wake-ups a few at a time, each as it is by then", async () => {
  const [clock, reports] = [new SimulatedClock(), []];
  const reporter = new Reporter({ clock, state: () => ({}), send: (json) => reports.push(JSON.parse(json)) });
  for (let count = 0; count < 1_000; count++) reporter.wakeUps.set(`revision-${count}`, { atMs: 1 });
  reporter.wakeUps.takeChanges();

  expect(JSON.parse(reporter.snapshot()).wakeUps).toBeUndefined();
  reporter.wakeUps.set("revision-999", { atMs: 2 });
  await clock.advance(400);
  expect(reports.map(({ wakeUps }) => Object.keys(wakeUps).length)).toEqual(Array(10).fill(100));
  expect(reports.at(-1).wakeUps["revision-999"]).toEqual({ atMs: 2 });
});
