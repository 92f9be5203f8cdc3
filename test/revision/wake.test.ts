import { expect, test } from "bun:test";
import { outcomesOf, scalesOf, simulate, WAS_READY } from "./simulated-gateway.ts";
import { pair } from "./simulated-replicas.ts";

const REASON = "a pipeline asked for it";

test("a wake-up with no request starts one instance, says why, and lasts as long as a request's would", async () => {
  const { clock, workload, gateway } = simulate({ memory: WAS_READY });
  await clock.advance(10);
  gateway.revision.wake(REASON);
  await clock.advance(59_000);
  expect(gateway.status).toMatchObject({ activity: "active", ready: 1 });
  await clock.advance(2_000);
  const { decisions, coldStarts } = gateway.revision.history();
  expect(decisions).toMatchObject([{ from: 0, to: 1, reason: REASON }, { to: 0 }]);
  expect([coldStarts, workload.replicas, clock.pendingTimers]).toEqual([[], 0, 0]);
});

test("waking a revision that is awake starts its idle time again", async () => {
  const { clock, workload, gateway } = simulate({ memory: WAS_READY });
  gateway.send();
  await clock.advance(50_000);
  gateway.revision.wake(REASON);
  await clock.advance(59_000);
  expect(scalesOf(workload)).toEqual([1]);
  await clock.advance(2_000);
  expect(scalesOf(workload)).toEqual([1, 0]);
});

test("a follower's wake-up is no conflict, and the leader keeps it for the idle time", async () => {
  const { clock, workload, leader, follower } = pair();
  await clock.advance(10);
  follower.revision.wake(REASON);
  await clock.advance(40_000);
  follower.revision.wake(REASON);
  await clock.advance(59_000);
  expect(workload.replicas).toBe(1);
  await clock.advance(5_000);
  expect([workload.replicas, workload.started, leader.notices, clock.pendingTimers]).toEqual([0, 1, [], 0]);
});

test("a follower that cannot reach the leader wakes the revision by itself, and tries again after a failed write", async () => {
  const { clock, workload, follower, change } = pair();
  await change({ cut: true });
  let failures = 2;
  workload.failWrite = () => failures-- > 0;
  follower.revision.wake(REASON);
  await clock.advance(5_000);
  expect(follower.revision.history().decisions).toMatchObject([{ from: 0, to: 1, reason: REASON }]);
  const request = follower.send();
  await clock.advance(20);
  expect(outcomesOf([request])).toEqual([200]);
});

test("a wake-up on a follower is not lost to a scale-down that the follower has yet to see", async () => {
  const { clock, workload, leader, follower, change } = pair();
  leader.send();
  await clock.advance(5_000);
  Object.assign(workload, { lagMs: 3_000, scaleLagMs: 3_000 });
  while (workload.replicas > 0) await clock.advance(100);
  await change({ cut: true });
  expect(follower.watch.state().replicas).toBe(1);
  follower.revision.wake(REASON);
  await clock.advance(20_000);
  expect(follower.revision.history().decisions.at(-1)).toMatchObject({ to: 1, reason: REASON });
});

test("a backend that is only routed to is never woken, and records no decision", async () => {
  const ref = { kind: "Service", namespace: "default", name: "web" };
  const { clock, workload, gateway } = simulate({ ref, workload: ref, memory: WAS_READY });
  gateway.revision.wake(REASON);
  const request = gateway.send();
  await clock.advance(10_000);
  workload.setReplicas(2);
  await clock.advance(200_000);
  expect([request.outcomes, workload.replicas, workload.writes]).toEqual([[200], 2, []]);
  expect([gateway.revision.history().decisions, clock.pendingTimers]).toEqual([[], 0]);
});

const ROLES = ["leader", "follower"];
const untilScale = async ({ clock, workload }, replicas) => {
  while (workload.replicas !== replicas) await clock.advance(1);
};
const reach = {
  asleep: ({ clock }) => clock.advance(10),
  async waking(world) {
    world.leader.send({ timeoutMs: 1 });
    await untilScale(world, 1);
  },
  async serving({ clock, leader }) {
    leader.send();
    await clock.advance(30_000);
  },
  async draining({ clock, leader }) {
    leader.send();
    do await clock.advance(1);
    while (leader.status.activity !== "inactive");
  },
  async "about to be written to zero"({ clock, workload, leader }) {
    leader.send();
    while (scalesOf(workload).at(-1) !== 0) await clock.advance(1);
  },
  async "asleep with its instance still terminating"(world) {
    await reach.waking(world);
    await untilScale(world, 0);
  },
};

test.each(ROLES.flatMap((role) => Object.keys(reach).map((phase) => [role, phase])))(
  "a wake-up on the %s of a revision that is %s keeps an instance for the idle time, and no longer",
  async (role, phase) => {
    const world = pair();
    const { clock, workload, leader } = world;
    await reach[phase](world);
    world[role].revision.wake(REASON);
    await clock.advance(2_000);
    const writes = workload.writes.length;
    await clock.advance(57_900);
    expect([leader.status.ready, workload.writes.length]).toEqual([1, writes]);
    await clock.advance(5_000);
    expect([scalesOf(workload).slice(writes), leader.notices, clock.pendingTimers]).toEqual([[0], [], 0]);
  },
);

test.each(ROLES)("a wake-up on the %s starts a failed revision without waiting for its retry", async (role) => {
  const world = pair({ memory: { ...WAS_READY, failure: { reason: "ExitCode1", message: "boom" } } });
  world[role].revision.wake(REASON);
  await world.clock.advance(4_900);
  expect(world.leader.status).toMatchObject({ ready: 1, failure: undefined });
});

test.each(ROLES)("a wake-up on the %s ends sooner once no route names the revision", async (role) => {
  const world = pair({ scaling: { retentionMs: 600_000 } });
  const { clock, workload, gateways } = world;
  await reach.serving(world);
  world[role].revision.wake(REASON);
  for (const { revision } of gateways) revision.update({ ...revision.spec, routed: false });
  await clock.advance(200_000);
  expect(scalesOf(workload)).toEqual([1, 0]);
});

test.each(ROLES)("a wake-up on the %s writes nothing for a retired revision", async (role) => {
  const world = pair();
  const { clock, workload, gateways } = world;
  const held = world[role].send({ timeoutMs: 5_000 });
  for (const { revision } of gateways) revision.retire();
  world[role].revision.wake(REASON);
  await clock.advance(10_000);
  world[role].revision.wake(REASON);
  await clock.advance(10_000);
  expect([held.outcomes, workload.writes, clock.pendingTimers]).toEqual([["timeout"], [], 0]);
});
