import { expect, test } from "bun:test";
import { collectWhileLoading } from "../../src/serve/collect-garbage.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

/** Loads for that long, while the heap grows evenly from 16 MiB to `toMib`. Returns its size at each collection. */
async function load(durationMs, toMib) {
  const clock = new SimulatedClock(0);
  const mib = () => 16 + ((toMib - 16) * clock.nowMs()) / durationMs;
  const [young, full, shrinks] = [[], [], []];
  const loaded = collectWhileLoading(clock, {
    bytes: () => mib() * 2 ** 20,
    collectYoung: () => young.push(mib()),
    collectAll: () => full.push(mib()),
    shrink: () => shrinks.push(mib()),
  });
  await clock.advance(durationMs);
  loaded();
  expect(clock.pendingTimers).toBe(0);
  return { young, full, shrinks };
}

test("a gateway with few objects is never stopped for a collection", async () => {
  expect(await load(200, 20)).toMatchObject({ young: { length: 10 }, full: [], shrinks: [] });
});

test("one with thousands has a few full collections, and shrinks once they are loaded", async () => {
  expect(await load(2_000, 70)).toMatchObject({ full: { length: 4 }, shrinks: [70] });
});

test("a large heap is never collected in one go, and ten times the load has not ten times the collections", async () => {
  const { young, full, shrinks } = await load(20_000, 500);
  expect(Math.max(...full, ...shrinks)).toBeLessThan(96);
  expect(young.length).toBeWithin(300, 400);
});
