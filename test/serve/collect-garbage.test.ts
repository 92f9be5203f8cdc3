import { expect, test } from "bun:test";
import { sleep } from "../../src/model/clock.ts";
import { collectWhileLoading } from "../../src/serve/collect-garbage.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

/** Loads for that long, while the heap grows evenly from 16 MiB to `toMib`. Returns its size at each collection. */
async function load(durationMs, toMib) {
  const clock = new SimulatedClock(0);
  const mib = () => 16 + ((toMib - 16) * Math.min(clock.nowMs(), durationMs)) / durationMs;
  const [young, full, shrinks] = [[], [], []];
  const loaded = collectWhileLoading(clock, () => sleep(clock, durationMs + 1), {
    bytes: () => mib() * 2 ** 20,
    collectYoung: () => young.push(mib()),
    collectAll: () => full.push(mib()),
    shrink: () => shrinks.push(mib()),
  });
  await Promise.all([loaded, clock.advance(durationMs + 100)]);
  expect(clock.pendingTimers).toBe(0);
  return { young, full, shrinks };
}

test("a gateway with few objects is never stopped for a collection", async () => {
  expect(await load(200, 20)).toMatchObject({ young: { length: 10 }, full: [], shrinks: [] });
});

test("one with thousands has a few full collections, and shrinks once they are loaded", async () => {
  expect(await load(2_000, 70)).toMatchObject({ full: { length: 3 }, shrinks: [70] });
});

test("ten times the load has not ten times the collections", async () => {
  const { young, full, shrinks } = await load(20_000, 500);
  expect(full).toHaveLength(10);
  expect(shrinks).toEqual([500]);
  expect(young.length).toBeWithin(300, 400);
});

test("the gateway goes on to serve only after the turn in which it asked to shrink", async () => {
  const clock = new SimulatedClock(0);
  const order = [];
  const heap = { bytes: () => 2 ** 30, shrink: () => clock.after(0, () => order.push("shrunk")) };
  const loaded = collectWhileLoading(clock, async () => {}, heap).then(() => order.push("serves"));
  await Promise.all([loaded, clock.advance(1)]);
  expect(order).toEqual(["shrunk", "serves"]);
});
