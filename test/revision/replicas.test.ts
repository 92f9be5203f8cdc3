import { expect, test } from "bun:test";
import { outcomesOf } from "./simulated-gateway.ts";
import { pair } from "./simulated-replicas.ts";

test("the leader scales on the sum, and a new leader does not dip", async () => {
  const { clock, workload, leader, follower, change } = pair({
    scaling: { metric: "rps", target: 10, windowMs: 10_000 },
  });
  const load = async (seconds) => {
    for (let tick = 0; tick < seconds * 35; tick++) {
      (tick % 7 === 0 ? leader : follower).send();
      await clock.advance(1_000 / 35);
    }
  };
  await load(25);
  const writes = workload.writes.length;
  await change({ leader: 1 });
  await load(25);
  expect([workload.replicas, workload.writes.length]).toEqual([4, writes]);
  expect([...leader.notices, ...follower.notices]).toEqual([]);
});

test("a follower wakes a sleeper by itself, and the leader leaves it up", async () => {
  const { clock, workload, follower, change } = pair();
  await change({ cut: true });
  const request = follower.send();
  await clock.advance(200_000);
  expect([request.outcomes, workload.replicas]).toEqual([[200], 1]);
});

test("a follower's wake-up is no conflict, and zero follows its last request", async () => {
  const { clock, workload, leader, follower } = pair();
  const request = follower.send({ durationMs: 100_000 });
  await clock.advance(200_000);
  expect(workload.writes.at(-1).replicas).toBe(0);
  expect(workload.writes.at(-1).atMs - request.endedAtMs).toBeWithin(60_000, 62_000);
  expect([leader.notices, clock.pendingTimers]).toEqual([[], 0]);
  for (const { revision } of [leader, follower]) {
    expect(revision.history().decisions).toMatchObject([{ to: 1 }, { to: 0 }]);
  }
});

test("the last leader's write is no conflict, though the new leader sees it late", async () => {
  const { clock, workload, leader, follower, change } = pair({ replicas: 1 });
  await clock.advance(5_000);
  workload.scaleLagMs = 500;
  leader.sendMany(300, { durationMs: 10_000 });
  while (workload.replicas === 1) await clock.advance(10);
  await change({ leader: 1 });
  await clock.advance(300_000);
  expect([workload.replicas, follower.notices]).toEqual([0, []]);
});

test("someone else's write just after a change of leader is a conflict", async () => {
  const { clock, workload, follower, change } = pair();
  await change({ leader: 1 });
  await clock.advance(1_000);
  workload.setReplicas(3);
  await clock.advance(300_000);
  expect(follower.notices).toMatchObject([{ reason: "ScaleConflict" }]);
});

test("a follower's growing queue reaches the leader at once", async () => {
  const { clock, workload, follower } = pair();
  follower.sendMany(500);
  await clock.advance(200);
  expect(workload.replicas).toBe(8);
});

test("a drain waits for requests on the other replica", async () => {
  const { clock, workload, follower } = pair({ replicas: 2, scaling: { windowMs: 6_000 } });
  await clock.advance(1_000);
  follower.sendMany(2, { durationMs: 30_000 });
  await clock.advance(29_000);
  expect(workload.replicas).toBe(2);
  await clock.advance(2_000);
  expect(workload.writes).toMatchObject([{ replicas: 1, busyRemoved: 0 }]);
});

test("nothing shrinks while a peer is silent, or for a window after", async () => {
  const { clock, workload, change } = pair({ replicas: 3 });
  await change({ cut: true });
  await clock.advance(600_000);
  await change({ cut: false });
  await clock.advance(59_000);
  expect(workload.replicas).toBe(3);
  await clock.advance(2_000);
  expect(workload.replicas).toBe(0);
});

test("a new leader counts the requests that the old one still has on an instance", async () => {
  const { clock, workload, leader, follower, change } = pair({ containerConcurrency: 1, scaling: { maxScale: 1 } });
  const first = leader.send({ durationMs: 10_000 });
  await clock.advance(1_000);
  await change({ leader: 1 });
  const second = follower.send();
  await clock.advance(11_000);
  expect([outcomesOf([first, second]), workload.pods[0].peak]).toEqual([[200], 1]);
  expect(second.sentAtMs - first.endedAtMs).toBeWithin(0, 5);
});

test("either replica reports the figures of both", async () => {
  const { clock, leader, follower } = pair();
  leader.sendMany(2, { durationMs: 10_000 });
  follower.sendMany(3, { durationMs: 10_000 });
  await clock.advance(3_000);
  for (const { revision } of [leader, follower]) {
    expect(revision.report()).toMatchObject({ inFlight: 5, instances: [{ inFlight: 5 }], scale: { desired: 1 } });
  }
});

test("errors that only a follower has seen fail the probation", async () => {
  const { clock, leader, follower } = pair({ memory: { wasReady: true, probation: { kind: "open" } } });
  for (let count = 0; count < 6; count++) {
    follower.send({ status: 500 });
    await clock.advance(100);
  }
  await clock.advance(3_000);
  expect(leader.status.probation.kind).toBe("failed");
});

test("a follower keeps the true reason while the leader waits to retry, and sees the recovery", async () => {
  const { clock, workload, leader, follower } = pair({ progressDeadlineMs: 10_000, scaling: { windowMs: 6_000 } });
  workload.behave = () => ({ crashAfterMs: 100 });
  leader.send();
  await clock.advance(200_000);
  follower.restart();
  await clock.advance(100_000);
  expect([...new Set(follower.statuses.flatMap(({ failure }) => failure?.reason ?? []))]).toEqual(["ExitCode1"]);
  workload.behave = () => ({});
  await clock.advance(400_000);
  expect([leader.status.failure, follower.status.failure, workload.replicas]).toEqual([undefined, undefined, 0]);
});
