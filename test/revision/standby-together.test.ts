import { describe, expect, test } from "bun:test";
import { application } from "./simulated-application.ts";
import { pair } from "./simulated-replicas.ts";
import { ALWAYS, HALF_HOUR, MINUTE_MS, SETTLE_MS, sizesAsked, sizesOf, stateOf } from "./standby-support.ts";

describe("two replicas", () => {
  async function standingBy(spec) {
    const rig = pair({ standby: HALF_HOUR, ...spec });
    rig.follower.send();
    await rig.clock.advance(SETTLE_MS);
    expect(rig.gateways.map(stateOf)).toEqual(["standby", "standby"]);
    return rig;
  }

  test.each([
    ["is heard", false],
    ["is not heard", true],
  ])("a follower that %s grows the instance itself, and the leader leaves it so", async (_, cut) => {
    const { clock, workload, link, follower, gateways } = await standingBy();
    link.cut = cut;
    const request = follower.send();
    expect([request.sentAtMs, ...sizesAsked(workload)]).toEqual([clock.nowMs(), "standby", "full"]);
    await clock.advance(100);
    link.cut = false;
    await clock.advance(55_000);
    expect([...gateways.map(stateOf), ...sizesOf(workload)]).toEqual(["serving", "serving", "full"]);
    await clock.advance(2 * MINUTE_MS);
    expect(gateways.map(stateOf)).toEqual(["standby", "standby"]);
    expect(sizesAsked(workload).slice(-2)).toEqual(["full", "standby"]);
  });

  test("the leader grows it for a replica of an earlier release, which only reports its load", async () => {
    const { clock, workload, follower } = await standingBy();
    follower.watch.resize = undefined;
    follower.send();
    await clock.advance(20);
    expect(sizesOf(workload)).toEqual(["full"]);
  });

  test("under a hard limit, the follower that hands a request over grows the instance first", async () => {
    const { clock, workload, follower } = await standingBy({ containerConcurrency: 1, handOver: true });
    const request = follower.send();
    expect(sizesAsked(workload)).toContain("full");
    await clock.advance(20);
    expect([...request.outcomes, ...sizesOf(workload)]).toEqual([200, "full"]);
  });

  test.each([
    ["a change of leader", ({ change }) => change({ leader: 1 })],
    ["a restart of the leader", ({ restart }) => restart(0)],
    ["a restart of the follower", ({ restart }) => restart(1)],
    [
      "a silence",
      ({ change, clock }) =>
        change({ cut: true })
          .then(() => clock.advance(9_000))
          .then(() => change({ cut: false })),
    ],
  ])("%s neither grows the instance nor starts its time again", async (_, happen) => {
    const rig = await standingBy();
    const { clock, workload, gateways } = rig;
    await clock.advance(20 * MINUTE_MS);
    await happen(rig);
    await clock.advance(9 * MINUTE_MS);
    const [one, other] = gateways.map(({ revision }) => revision.report().standby);
    expect(Math.abs(one.untilMs - other.untilMs)).toBeLessThan(10);
    await clock.advance(MINUTE_MS);
    expect([workload.replicas, ...sizesAsked(workload)]).toEqual([0, "standby"]);
  });

  test("a new leader that once grew the instance itself still counts another's grow as activity", async () => {
    const { clock, workload, link, leader, follower, change } = await standingBy();
    follower.send();
    await clock.advance(SETTLE_MS);
    await change({ leader: 1 });
    await clock.advance(1_000);
    // The share that tells of the request is lost, and the new leader has yet to notice a silence.
    leader.peers.publish = () => {};
    leader.send();
    await clock.advance(1_000);
    expect([link.leader, ...sizesOf(workload)]).toEqual([1, "full"]);
  });

  test("a follower's failed grow is repeated at once, however often it has grown the instance", async () => {
    const { clock, workload, follower } = await standingBy();
    for (let count = 0; count < 10; count++) {
      follower.send();
      await clock.advance(SETTLE_MS);
    }
    follower.peers.publish = () => {};
    workload.answerResize = () => {
      workload.answerResize = () => undefined;
      throw new Error("no answer");
    };
    follower.send();
    await clock.advance(100);
    expect(sizesOf(workload)).toEqual(["full"]);
  });

  test("a follower does not take the start of an instance for standby as a request", async () => {
    const { clock, gateways } = pair({ standby: ALWAYS });
    await clock.advance(5_000);
    const [one, other] = gateways.map(({ revision }) => revision.report());
    expect([other.state, other.standby, other.scale]).toEqual(["standby", one.standby, one.scale]);
    expect(clock.pendingTimers).toBe(0);
  });

  test("a new leader counts the time on standby from the latest request, also if the instance could not grow", async () => {
    const { clock, workload, leader, change } = await standingBy();
    await clock.advance(25 * MINUTE_MS);
    workload.answerResize = ({ kind }) => (kind === "full" ? { reason: "CannotGrow", message: "quota" } : undefined);
    leader.send();
    await clock.advance(2 * MINUTE_MS);
    await change({ leader: 1 });
    await clock.advance(20 * MINUTE_MS);
    expect(workload.replicas).toBe(1);
  });

  test("nothing is shrunk while a replica is silent", async () => {
    const { clock, workload, leader, change } = pair({ standby: HALF_HOUR });
    leader.send();
    await clock.advance(1_000);
    await change({ cut: true });
    await clock.advance(10 * MINUTE_MS);
    expect(sizesAsked(workload)).toEqual([]);
  });

  test("a silence beside an instance that cannot grow adds one instance and no more", async () => {
    const { clock, workload, leader, change } = await standingBy();
    Object.assign(workload, { nodeFull: true, behave: () => ({ startMs: MINUTE_MS }) });
    await change({ cut: true });
    leader.send();
    await clock.advance(30_000);
    expect(workload.replicas).toBe(2);
  });
});

describe("dependencies", () => {
  test("stay up while their dependent stands by, on standby if they have it, and follow it from there", async () => {
    const { clock, replicas, web, api, db } = application({
      web: { on: ["api"], standby: HALF_HOUR },
      api: { on: ["db"] },
      db: { standby: { ...HALF_HOUR, durationMs: MINUTE_MS } },
    });
    web.send();
    await clock.advance(20 * MINUTE_MS);
    expect([web, api, db].map(stateOf)).toEqual(["standby", "serving", "standby"]);

    web.send();
    await clock.advance(10);
    expect([web, db].map(({ workload }) => sizesOf(workload))).toEqual([["full"], ["full"]]);
    await clock.advance(32 * MINUTE_MS);
    expect(replicas()).toEqual([0, 0, 0]);
    expect(sizesAsked(db.workload)).toEqual(["standby", "full", "standby"]);
  });

  test("are started for a dependent that always stands by", async () => {
    const { clock, web, db } = application({ web: { on: ["db"], standby: ALWAYS }, db: { standby: HALF_HOUR } });
    await clock.advance(120 * MINUTE_MS);
    expect([web, db].map(stateOf)).toEqual(["standby", "standby"]);
  });

  test.each([
    [HALF_HOUR, "asleep"],
    [ALWAYS, "standby"],
  ])("in a cycle do not grow each other", async (standby, state) => {
    const { clock, one, other } = application({ one: { on: ["other"], standby }, other: { on: ["one"], standby } });
    one.send();
    await clock.advance(40 * MINUTE_MS);
    expect([one, other].map(stateOf)).toEqual([state, state]);
    expect([one, other].map(({ workload }) => sizesAsked(workload))).toEqual([["standby"], ["standby"]]);
  });

  test("are not grown by a restart of the gateway", async () => {
    const { clock, web, db } = application({ web: { on: ["db"], standby: HALF_HOUR }, db: { standby: HALF_HOUR } });
    web.send();
    await clock.advance(5 * MINUTE_MS);
    for (const part of [db, web]) part.restart();
    await clock.advance(5 * MINUTE_MS);
    expect([web, db].map(({ workload }) => sizesAsked(workload))).toEqual([["standby"], ["standby"]]);
  });
});
