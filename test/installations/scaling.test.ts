import { expect, test } from "bun:test";
import { Revisions } from "../../src/revision/revisions.ts";
import { outcomesOf, simulate, specWith, WAS_READY } from "../revision/simulated-gateway.ts";
import { ALWAYS, MINUTE_MS, sizesAsked, sizesOf, standingBy, update } from "../revision/standby-support.ts";
import { workload as named, twoInstallations } from "./support.ts";

const USES = { installation: "private", scales: false, known: true };
const SCALES = { installation: "public", scales: true, known: true };

test("a workload that another installation uses is woken, and sleeps when that ends", async () => {
  const { clock, workload, gateway } = simulate({ memory: WAS_READY, otherUse: USES });
  await clock.advance(10 * MINUTE_MS);
  expect(workload.replicas).toBe(1);
  expect(gateway.revision.report().scale.reason).toBe("keeping 1: the installation in private uses it too");
  update(gateway, { otherUse: undefined });
  await clock.advance(2 * MINUTE_MS);
  expect(workload.replicas).toBe(0);
});

test("it loses no pod, not even to max-scale, and still grows with the load", async () => {
  const { clock, workload, gateway } = simulate({ memory: WAS_READY, otherUse: USES, scaling: { target: 1 } });
  gateway.sendMany(3, { durationMs: 20_000 });
  await clock.advance(10 * MINUTE_MS);
  const grown = workload.replicas;
  expect(grown).toBeGreaterThanOrEqual(3);
  update(gateway, { scaling: { ...gateway.revision.spec.scaling, maxScale: 1 } });
  await clock.advance(10 * MINUTE_MS);
  expect(workload.replicas).toBe(grown);
});

test("its pod on standby gets its full size back", async () => {
  const { clock, workload, gateway } = await standingBy();
  update(gateway, { otherUse: USES });
  await clock.advance(10 * MINUTE_MS);
  expect(sizesOf(workload)).toEqual(["full"]);
});

test.each([0, 2])("while the other has yet to list its workloads, %d pods stay as they are", async (replicas) => {
  const { clock, workload } = simulate({ memory: WAS_READY, replicas, otherUse: { ...USES, known: false } });
  await clock.advance(10 * MINUTE_MS);
  expect(workload.replicas).toBe(replicas);
});

test("the second only routes: it neither wakes, grows, shrinks nor resizes", async () => {
  const spec = { memory: WAS_READY, otherUse: SCALES, standby: ALWAYS, startupCpuCores: 2, scaling: { target: 1 } };
  const { clock, workload, gateway } = simulate(spec);
  const requests = gateway.sendMany(9, { durationMs: 20_000 });
  gateway.revision.wake("asked for");
  await clock.advance(5_000);
  expect(workload.replicas).toBe(0);
  workload.setReplicas(2);
  await clock.advance(10 * MINUTE_MS);
  expect([outcomesOf(requests), workload.replicas, sizesAsked(workload)]).toEqual([[200], 2, []]);
  expect(gateway.revision.report().scale.reason).toBe("only routed here: the installation in public scales it");
});

test("the second does not call a workload failing while the first wakes it", async () => {
  const { clock, workload, gateway } = simulate({ memory: WAS_READY, otherUse: SCALES });
  const states = new Set([gateway.revision.report().state]);
  workload.setReplicas(1);
  for (let step = 0; step < 500; step++) {
    await clock.advance(10);
    states.add(gateway.revision.report().state);
  }
  expect([...states]).toEqual(["asleep", "waking", "serving"]);
});

test("the second takes over when the first lets go, and lists what it uses", async () => {
  const web = named("web");
  const { cluster, first, second } = twoInstallations({ uses: [web] });
  const { clock, workload, gateway } = simulate({ memory: WAS_READY });
  gateway.revision.stop();
  workload.setReplicas(2);
  const revisions = new Revisions({ ...gateway.context, others: second });
  second.changed = (affects) => revisions.othersChanged(affects);
  revisions.set("Deployment/team/web", specWith({ ref: web, workload: web, memory: WAS_READY }));
  await clock.advance(10 * MINUTE_MS);
  expect([workload.replicas, revisions.usedWorkloads()]).toEqual([2, [web]]);

  first.uses = [];
  cluster.renew(first);
  await clock.advance(30_000);
  expect(workload.replicas).toBe(2);
  await clock.advance(10 * MINUTE_MS);
  expect(workload.replicas).toBe(0);
  revisions.set("Deployment/team/web", undefined);
  expect(revisions.usedWorkloads()).toEqual([]);
});

test("a request that waits at the second when the first lets go wakes the workload", async () => {
  const web = named("web");
  const { cluster, first, second } = twoInstallations({ uses: [web] });
  const { clock, gateway } = simulate({ memory: WAS_READY });
  gateway.revision.stop();
  const revisions = new Revisions({ ...gateway.context, others: second });
  second.changed = (affects) => revisions.othersChanged(affects);
  revisions.set("Deployment/team/web", specWith({ ref: web, workload: web, memory: WAS_READY }));
  gateway.revision = revisions.get("Deployment/team/web");
  const request = gateway.send();
  await clock.advance(1_000);

  first.uses = [];
  cluster.renew(first);
  await clock.advance(10 * MINUTE_MS);
  expect(request.outcomes).toEqual([200]);
});
