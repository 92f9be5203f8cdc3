import { expect, test } from "bun:test";
import { sizesAsked, standingBy, stateOf } from "./standby-support.ts";

/** A revision on standby whose rollout has just made a new instance. `untilMs` is when the old one's standby ends. */
async function rollingOut() {
  const rig = await standingBy();
  const { untilMs } = rig.gateway.revision.report().standby;
  const [old] = rig.workload.live;
  Object.assign(rig.workload, { rollingOut: true, onlyOldServe: true });
  rig.workload.surge();
  return { ...rig, untilMs, old };
}

test("a rollout leaves the new instance on standby until the time that the old one had", async () => {
  const { clock, workload, gateway, untilMs, old } = await rollingOut();
  await clock.advance(5_000);
  Object.assign(workload, { rollingOut: false, onlyOldServe: false });
  workload.evict(old);
  await clock.advance(5_000);
  expect(workload.live).toMatchObject([{ id: "pod-2", resized: { kind: "standby" } }]);
  expect(gateway.revision.report().standby.untilMs).toBe(untilMs);
  expect([sizesAsked(workload), gateway.notices]).toEqual([["standby", "standby"], []]);
});

test("a rollout does the same when the old instance goes first", async () => {
  const { clock, workload, gateway } = await standingBy();
  const { untilMs } = gateway.revision.report().standby;
  workload.evict(workload.live[0]);
  await clock.advance(100);
  expect(stateOf(gateway)).toBe("waking");
  await clock.advance(5_000);
  expect(gateway.revision.report()).toMatchObject({ state: "standby", standby: { untilMs } });
});

test("a Deployment's status that lags behind the end of a rollout neither ends the standby nor causes a warning", async () => {
  const { clock, workload, gateway, untilMs, old } = await rollingOut();
  await clock.advance(100);
  // The old pod goes before the gateway has found the new one ready.
  workload.evict(old);
  await clock.advance(5_000);
  Object.assign(workload, { rollingOut: false, onlyOldServe: false });
  await clock.advance(5_000);
  expect(gateway.notices).toEqual([]);
  expect(gateway.revision.report()).toMatchObject({ state: "standby", standby: { untilMs } });
});
