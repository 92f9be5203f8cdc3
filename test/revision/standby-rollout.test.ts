import { expect, test } from "bun:test";
import { standingBy } from "./standby-support.ts";

test("a Deployment's status that lags behind the end of a rollout neither ends the standby nor causes a warning", async () => {
  const { clock, workload, gateway } = await standingBy();
  const { untilMs } = gateway.revision.report().standby;
  const [old] = workload.live;
  Object.assign(workload, { rollingOut: true, onlyOldServe: true });
  workload.surge();
  await clock.advance(100);
  // The old pod goes before the gateway has found the new one ready.
  workload.evict(old);
  await clock.advance(5_000);
  Object.assign(workload, { rollingOut: false, onlyOldServe: false });
  await clock.advance(5_000);
  expect(gateway.notices).toEqual([]);
  expect(gateway.revision.report()).toMatchObject({ state: "standby", standby: { untilMs } });
});
