import { describe, expect, test } from "bun:test";
import { NO_PEERS } from "../../src/model/peers.ts";
import { application, conditionOf, keyFor } from "./simulated-application.ts";
import { reasonsOf } from "./simulated-gateway.ts";

const WINDOW_MS = 60_000;
const startsIn = (startMs) => () => ({ startMs, ownerLagMs: 0 });
const crashes = () => ({ crashAfterMs: 100 });
const zeroAtMs = ({ workload }) => workload.writes.findLast(({ replicas }) => replicas === 0).atMs;

function threeTiers(changes = {}, peers = undefined) {
  return application(
    {
      web: { on: ["api"], behave: startsIn(1_000), ...changes.web },
      api: { on: ["db"], behave: startsIn(2_000), ...changes.api },
      db: { ports: [], behave: startsIn(5_000), ...changes.db },
    },
    peers,
  );
}

/** Restarts the gateway while the revision's pod, which was scheduled this long ago, goes on running. */
async function restartBesidePod(gateway, ageMs) {
  const { clock, workload } = gateway;
  workload.pods[0].scheduledAtMs = clock.nowMs() - ageMs;
  workload.publish();
  await clock.advance(10);
  gateway.restart();
}

describe("waking", () => {
  test("the whole chain starts in one moment, and the request waits for the slowest", async () => {
    const { clock, web, api, db } = threeTiers();
    await clock.advance(1_000);
    const request = web.send();
    await clock.advance(4_000);
    expect([web, api, db].map(({ workload }) => workload.writes[0].atMs)).toEqual(Array(3).fill(request.arrivedAtMs));
    expect(web.revision.report()).toMatchObject({ state: "waking", ready: "True" });
    expect(conditionOf(web, "Active").message).toBe("Its dependency deployment/db is not ready");
    await clock.advance(2_000);
    expect(request.outcomes).toEqual([200]);
    expect(request.sentAtMs - request.arrivedAtMs).toBeWithin(5_000, 5_100);
    expect([web, api, db].flatMap(reasonsOf)).toEqual([]);
  });

  test("a request for the middle wakes what is below it, and nothing above", async () => {
    const { clock, replicas, api } = threeTiers();
    api.send();
    await clock.advance(10_000);
    expect(replicas()).toEqual([0, 1, 1]);
  });

  test("a follower wakes the chain for its own waiting request", async () => {
    const { clock, replicas, web } = threeTiers({}, { ...NO_PEERS, leading: () => false });
    const request = web.send();
    await clock.advance(6_000);
    expect([replicas(), request.outcomes]).toEqual([[1, 1, 1], [200]]);
  });

  test("a dependency's wake-up is no conflict if the leader sees it before the request that it was for", async () => {
    const { clock, replicas, web, db } = threeTiers();
    await clock.advance(1_000);
    db.workload.setReplicas(1);
    await clock.advance(200);
    web.send();
    await clock.advance(5 * WINDOW_MS);
    expect([replicas(), reasonsOf(db)]).toEqual([[0, 0, 0], []]);
  });

  test("a follower leaves a sleeping dependency of a running workload to the leader", async () => {
    const { clock, replicas } = threeTiers({ web: { replicas: 1 } }, { ...NO_PEERS, leading: () => false });
    await clock.advance(10_000);
    expect(replicas()).toEqual([1, 0, 0]);
  });

  test("the start goes on after its client has left", async () => {
    const { clock, web } = threeTiers({ db: { behave: startsIn(3 * WINDOW_MS) } });
    web.send().abandon();
    await clock.advance(3 * WINDOW_MS + 1_000);
    expect(web.revision.history().wakeUps[0].readyAfterMs).toBeGreaterThan(3 * WINDOW_MS);
  });

  test("the dependent's progress deadline counts from when its dependencies are ready", async () => {
    const { clock, web } = threeTiers({ web: { progressDeadlineMs: 10_000 }, db: { behave: startsIn(40_000) } });
    const request = web.send();
    await clock.advance(41_000);
    expect([request.outcomes, reasonsOf(web)]).toEqual([[200], []]);
  });

  test("a dependency that no revision stands for blocks nothing, and is reported", async () => {
    const dependencyProblem = { reason: "DependencyNotFound", message: "no db" };
    const { clock, web } = application({ web: { on: ["db"], dependencyProblem } });
    const request = web.send();
    await clock.advance(5_000);
    expect([request.outcomes, reasonsOf(web)]).toEqual([[200], ["DependencyNotFound"]]);
    expect(conditionOf(web, "DependenciesReady")).toMatchObject({ status: "False", ...dependencyProblem });
    expect(web.revision.report().ready).toBe("True");
  });

  test("a gateway that starts beside a running workload refuses nothing for a failed dependency", async () => {
    const { clock, web, db } = threeTiers({ web: { scaling: { minScale: 1 } } });
    await clock.advance(10_000);
    db.workload.behave = crashes;
    db.workload.crash(db.workload.pods[0]);
    await clock.advance(5_000);
    await restartBesidePod(web, 15_000);
    const request = web.send();
    await clock.advance(100);
    expect(request.outcomes).toEqual([200]);
  });

  test("a gateway that starts in the middle of a wake-up goes on holding", async () => {
    const { clock, web } = threeTiers({ db: { behave: startsIn(20_000) } });
    web.send();
    await clock.advance(5_000);
    await restartBesidePod(web, 5_000);
    const request = web.send();
    await clock.advance(10_000);
    expect(request.outcomes).toEqual([]);
    await clock.advance(6_000);
    expect(request.outcomes).toEqual([200]);
  });
});

describe("sleeping", () => {
  test("a dependency's own window does not count, whichever replica wrote its wake-up", async () => {
    const { clock, replicas, web, db } = application({
      web: { on: ["db"] },
      db: { ports: [], scaling: { windowMs: 3_600_000 } },
    });
    await clock.advance(1_000);
    db.workload.setReplicas(1);
    await clock.advance(10);
    web.send();
    await clock.advance(2 * WINDOW_MS);
    expect(replicas()).toEqual([0, 0]);
  });

  test("each stays while a dependent is awake, and goes after that one's instances have ended", async () => {
    const { clock, replicas, web, api, db } = threeTiers();
    for (let round = 0; round < 10; round++) {
      web.send();
      await clock.advance(WINDOW_MS / 2);
      expect(replicas()).toEqual([1, 1, 1]);
    }
    await clock.advance(WINDOW_MS);
    expect(replicas()).toEqual([0, 0, 0]);
    expect([zeroAtMs(api) - zeroAtMs(web), zeroAtMs(db) - zeroAtMs(api)].every((gapMs) => gapMs >= 500)).toBe(true);
    expect([web, api, db].map(({ workload }) => workload.writes.length)).toEqual([2, 2, 2]);
    expect(clock.pendingTimers).toBe(0);
  });

  test("a shared dependency sleeps after the last of its dependents", async () => {
    const { clock, replicas, one, two } = application({ one: { on: ["db"] }, two: { on: ["db"] }, db: { ports: [] } });
    one.send();
    await clock.advance(WINDOW_MS / 2);
    two.send();
    await clock.advance(WINDOW_MS * 0.75);
    expect(replicas()).toEqual([0, 1, 1]);
    await clock.advance(WINDOW_MS);
    expect(replicas()).toEqual([0, 0, 0]);
  });

  test("a cycle wakes together and sleeps together, with what hangs below it", async () => {
    const { clock, replicas, a, b, c } = application({
      a: { on: ["b"] },
      b: { on: ["c"], behave: startsIn(3_000) },
      c: { on: ["a", "db"] },
      db: { ports: [] },
    });
    const request = c.send();
    await clock.advance(4_000);
    expect([replicas(), request.outcomes]).toEqual([[1, 1, 1, 1], [200]]);
    await clock.advance(2 * WINDOW_MS);
    expect(replicas()).toEqual([0, 0, 0, 0]);
    expect([a, b, c].map(({ workload }) => workload.writes.length)).toEqual([2, 2, 2]);
  });

  test("min-scale on the dependent keeps the chain, until the annotation is taken off", async () => {
    const { clock, replicas, web } = threeTiers({ web: { scaling: { minScale: 1 } } });
    await clock.advance(5 * WINDOW_MS);
    expect(replicas()).toEqual([1, 1, 1]);
    web.revision.update({ ...web.revision.spec, dependsOn: undefined, dependencies: undefined });
    await clock.advance(5_000);
    expect(replicas()).toEqual([1, 0, 0]);
  });

  test("a dependent that Rouse does not scale keeps the chain", async () => {
    const { clock, replicas } = threeTiers({ api: { keptAwakeBy: "deployment/worker" } });
    await clock.advance(5 * WINDOW_MS);
    expect(replicas()).toEqual([0, 1, 1]);
  });
});

describe("an app that exits until its database is up", () => {
  function impatient(dbStartMs, exitAfterMs = 100) {
    const app = application({
      api: {
        on: ["db"],
        behave: () => (app.db.workload.pods[0]?.listening ? {} : { startMs: 1e9, crashAfterMs: exitAfterMs }),
      },
      db: { ports: [], behave: startsIn(dbStartMs) },
    });
    return app;
  }

  test.each([
    ["many times", 8_000, 100],
    ["once, after the database is up", 2_000, 10_000],
  ])("is not failed for exiting %s", async (_, dbStartMs, exitAfterMs) => {
    const { clock, api } = impatient(dbStartMs, exitAfterMs);
    const request = api.send();
    await clock.advance(20_000);
    expect([request.outcomes, reasonsOf(api)]).toEqual([[200], []]);
    expect(api.statuses.filter(({ failure }) => failure)).toEqual([]);
  });

  test("gets a fresh instance in place of a long back-off, and then has one again", async () => {
    const { clock, api } = impatient(40_000);
    const request = api.send();
    await clock.advance(41_000);
    expect(request.outcomes).toEqual([200]);
    await clock.advance(10_000);
    expect(api.workload.writes.map(({ replicas }) => replicas)).toEqual([1, 2, 1]);
  });

  test("is failed once it goes on exiting with the database up", async () => {
    const { clock, api } = application({
      api: { on: ["db"], behave: crashes },
      db: { ports: [], behave: startsIn(3_000) },
    });
    const request = api.send();
    await clock.advance(20_000);
    expect([request.outcomes, api.status.failure.reason]).toEqual([["revision-failed"], "ExitCode1"]);
  });
});

describe("a dependency that fails", () => {
  const FAILED = { reason: "DependencyFailed", message: "Its dependency deployment/db failed with ExitCode1: boom" };

  test("fails the start, is named by all above it, and they recover with it", async () => {
    const { clock, web, api, db } = threeTiers({ db: { behave: crashes } });
    const request = web.send();
    await clock.advance(3_000);
    expect(request.outcomes).toEqual(["revision-failed"]);
    for (const dependent of [web, api]) {
      expect(dependent.revision.report()).toMatchObject({ state: "failing", ready: "False", ...FAILED });
      expect(reasonsOf(dependent)).toEqual(["DependencyFailed"]);
    }
    db.workload.behave = startsIn(100);
    await clock.advance(20_000);
    const later = web.send();
    await clock.advance(100);
    expect([later.outcomes, web.status.failure, conditionOf(web, "DependenciesReady")]).toEqual([
      [200],
      undefined,
      undefined,
    ]);
  });

  test("gets a fresh start with the next request after all have slept", async () => {
    const { clock, replicas, web, db } = threeTiers({ db: { behave: crashes } });
    web.send();
    await clock.advance(WINDOW_MS);
    for (let tries = 0; tries < 1_000 && replicas().some(Boolean); tries++) await clock.advance(500);
    expect(replicas()).toEqual([0, 0, 0]);
    db.workload.behave = startsIn(100);
    const request = web.send();
    await clock.advance(3_000);
    expect(request.outcomes).toEqual([200]);
  });

  test("is named by a dependent that serves already, which goes on serving", async () => {
    const { clock, web, db } = threeTiers({ web: { scaling: { minScale: 1 } } });
    await clock.advance(20_000);
    db.workload.behave = crashes;
    db.workload.crash(db.workload.pods[0]);
    await clock.advance(5_000);
    const request = web.send();
    await clock.advance(100);
    expect([request.outcomes, web.revision.report().ready]).toEqual([[200], "True"]);
    expect(conditionOf(web, "DependenciesReady")).toMatchObject({ status: "False", ...FAILED });
  });

  test("by never getting ready fails its dependent at its own deadline", async () => {
    const { clock, web } = threeTiers({ db: { behave: startsIn(1e9), progressDeadlineMs: 30_000 } });
    const request = web.send();
    await clock.advance(31_000);
    expect(request.outcomes).toEqual(["revision-failed"]);
    expect(web.status.failure.message).toStartWith("Its dependency deployment/db failed with ProgressDeadlineExceeded");
  });

  test("in a cycle whose members all crash, fails as soon as it would alone, or nearly", async () => {
    const member = (other) => ({ on: [other], behave: crashes });
    const { clock, a } = application({ a: member("b"), b: member("a") });
    const request = a.send();
    await clock.advance(5_000);
    expect(request.outcomes).toEqual(["revision-failed"]);
  });

  test("stops failing its dependent as soon as it recovers, though that one is still starting", async () => {
    const { clock, web, db } = threeTiers({ web: { behave: startsIn(90_000) }, db: { behave: crashes } });
    web.send();
    await clock.advance(2_000);
    expect(web.status.failure).toEqual(FAILED);
    db.workload.behave = startsIn(100);
    await clock.advance(20_000);
    expect(web.status.failure).toBeUndefined();
    await clock.advance(60_000);
    const request = web.send();
    await clock.advance(10_000);
    expect([request.outcomes, web.workload.writes.length]).toEqual([[200], 1]);
  });

  test("as a canary, wakes with the rest and stops nothing", async () => {
    const { clock, replicas, web } = application({
      web: { on: ["stable", "canary"], canaries: [keyFor("canary")] },
      stable: {},
      canary: { behave: crashes },
    });
    const request = web.send();
    await clock.advance(3_000);
    expect([request.outcomes, replicas()]).toEqual([[200], [1, 1, 1]]);
  });

  test("in a cycle, does not keep the revision that replaces it from becoming Ready", async () => {
    const { clock, fixed } = application({
      broken: { on: ["b"], configuration: "a", behave: crashes },
      b: { on: ["broken"], configuration: "b" },
      fixed: { on: ["b"], configuration: "a", memory: { wasReady: false, probation: { kind: "off" } } },
    });
    await clock.advance(10_000);
    expect(fixed.revision.report().ready).toBe("True");
  });

  test("does not roll a new revision back", async () => {
    const memory = { wasReady: true, probation: { kind: "open" } };
    const { clock, web } = threeTiers({ web: { memory }, db: { behave: crashes } });
    const requests = web.sendMany(20);
    await clock.advance(5_000);
    expect([requests[0].outcomes, web.status.probation.kind]).toEqual([["revision-failed"], "open"]);
  });
});

describe("a dependency behind a Service", () => {
  /** Its pod is Ready after 1 s. `answer` says what a connection to the Service meets, by the time since the request. */
  async function releasedAfterMs(probed, answer) {
    const { clock, web, db } = application({
      web: { on: ["db"] },
      db: { ports: [], behave: startsIn(1_000), serviceAddress: { name: "db", host: "10.0.0.1", port: 5432, probed } },
    });
    const request = web.send();
    db.context.prober.strategies.tcp = async ({ timeoutMs }) => {
      const outcome = answer(clock.nowMs() - request.arrivedAtMs);
      if (outcome === "dropped") await new Promise((resolve) => clock.after(timeoutMs, resolve));
      return outcome === "accepted" ? { ok: true } : { ok: false, detail: `connection ${outcome}` };
    };
    await clock.advance(30_000);
    return { afterMs: request.sentAtMs - request.arrivedAtMs, clock, web };
  }

  test.each([
    ["once the Service leads to it", true, (ms) => (ms < 1_700 ? "refused" : "accepted"), 1_700],
    [
      "once a program with no probe listens, long after Ready",
      false,
      (ms) => (ms < 20_000 ? "refused" : "accepted"),
      20_000,
    ],
    ["on its probe's word, if a NetworkPolicy refuses the gateway", true, () => "refused", 3_000],
    ["on Ready, if a NetworkPolicy drops the gateway's packets", false, () => "dropped", 3_000],
  ])("is ready %s", async (_, probed, answer, expectedMs) => {
    const { afterMs } = await releasedAfterMs(probed, answer);
    expect(afterMs).toBeWithin(expectedMs, expectedMs * 1.05);
  });

  test("with no probe is checked again, at the pod, when another pod takes over", async () => {
    const serviceAddress = { name: "db", host: "10.0.0.1", port: 80, podPort: 5432, probed: false };
    const { clock, web, db } = application({
      web: { on: ["db"], scaling: { minScale: 1 } },
      db: { ports: [], behave: startsIn(100), serviceAddress },
    });
    const listening = new Set(["10.0.0.1:80"]);
    db.context.prober.strategies.tcp = async ({ host, port }) =>
      listening.has(`${host}:${port}`) ? { ok: true } : { ok: false, detail: "connection refused" };
    const unreadyAfter = async (ms) => {
      await clock.advance(ms);
      return web.revision.unreadyDependency?.reason;
    };
    expect(await unreadyAfter(5_000)).toBeUndefined();
    // The revision is never without a Ready pod, as in a rolling update.
    Object.assign(db.workload.pods[0], { id: "next", host: "next" });
    db.workload.publish();
    expect(await unreadyAfter(10_000)).toBe("WaitingForDependency");
    expect(await unreadyAfter(600_000)).toBe("DependencyFailed");
    expect(web.status.activity).toBe("active");
    listening.add("next:5432");
    expect(await unreadyAfter(5_000)).toBeUndefined();
  });

  test("that refuses connections is named, with what to do", async () => {
    const { clock, web } = await releasedAfterMs(false, () => "refused");
    expect(conditionOf(web, "Active").message).toContain("Service db refuses connections on port 5432. If that port");
    await clock.advance(600_000);
    expect(web.notices[0].message).toContain("deployment/db failed with ProbeFailed: Service db refuses");
  });
});
