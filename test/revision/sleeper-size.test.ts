import { fullGC, heapStats } from "bun:jsc";
import { expect, test } from "bun:test";
import { Revision } from "../../src/revision/revision.ts";
import { simulate, WAS_READY } from "./simulated-gateway.ts";

const SLEEPERS = 1_000;

function liveCounts() {
  fullGC();
  return heapStats().objectTypeCounts;
}

test("a revision that sleeps holds few objects and closures, and no timer", async () => {
  const { clock, gateway } = simulate({ memory: { wasReady: true, probation: { kind: "passed" } } });
  await clock.advance(600_000);
  const { spec } = gateway.revision;
  const context = { ...gateway.context, platform: { open: () => gateway.watch } };

  const before = liveCounts();
  const sleepers = Array.from({ length: SLEEPERS }, () => new Revision(spec, context));
  const after = liveCounts();
  const each = (type) => Math.round((after[type] - before[type]) / SLEEPERS);
  expect(sleepers.filter(({ status }) => status.activity === "inactive")).toHaveLength(SLEEPERS);
  expect(clock.pendingTimers).toBe(0);
  expect(each("Object")).toBeLessThanOrEqual(36);
  expect(each("Function")).toBeLessThanOrEqual(3);
  expect(each("WeakMap")).toBeLessThanOrEqual(0);
});

test("a sleeper's samples are dropped once they are five minutes old and another revision has load", async () => {
  const { clock, gateway } = simulate({ memory: WAS_READY });
  const other = () => gateway.context.samples.add({}, { atMs: clock.nowMs() });
  gateway.send({ durationMs: 290_000 });
  await clock.advance(600_000);
  other();
  expect([gateway.revision.asleep, gateway.revision.history().samples.length]).toEqual([true, 300]);
  await clock.advance(120_000);
  other();
  expect(gateway.revision.history().samples).toEqual([]);
});
