import { describe, expect, test } from "bun:test";
import { keeping } from "../../src/autoscaler/floor.ts";
import { nextPhase } from "../../src/autoscaler/phase.ts";
import { decideAt, NOW_MS } from "./support.ts";

/** A load that asks for `count` instances at the default target. */
const loadFor = (count) => ({ stable: 70 * count, panic: 70 * count, active: 70 * count });
const isNew = { wasReady: false, starting: true };
const restarted = [keeping(4, "restarted", NOW_MS + 60_000)];
/** A load for 9 instances, on a workload with ports of these protocols. */
const busy = (kind, ...protocols) => ({
  idleMs: 0,
  load: loadFor(9),
  spec: { workload: { kind }, ports: protocols.map((protocol) => ({ protocol })) },
});
const database = busy("StatefulSet", "tcp");
const failure = { reason: "ExitCode1", message: "" };

describe("the target", () => {
  test.each([
    ["an idle revision goes to zero", {}, 0, "no request for 60s"],
    ["a revision that has had no request stays at zero", { idleMs: Infinity }, 0, "no request yet"],
    ["one instance stays through the window", { idleMs: 59_999 }, 1, "one instance stays until"],
    [
      "zero comes when the window ends, whatever the down rate says",
      { idleMs: 60_000, pods: "iiiiiiii", load: loadFor(4) },
      0,
      "no request for 60s",
    ],
    [
      "delay and retention add to the window",
      { idleMs: 89_999, scaling: { scaleDownDelayMs: 10_000, retentionMs: 20_000 } },
      1,
      "no request for 90s",
    ],
    ["an open request keeps an instance at 0 rps", { idleMs: 0, scaling: { metric: "rps" } }, 1, "a request is open"],
    ["min-scale holds", { scaling: { minScale: 2 } }, 2, "min-scale is 2; no request for 60s"],
    ["min-scale 1 promises no sleep after a request", { idleMs: 1, scaling: { minScale: 1 } }, 1, "min-scale is 1"],
    ["max-scale caps", { idleMs: 0, load: loadFor(9), scaling: { maxScale: 3 } }, 3, "needs 9; max-scale is 3"],
    ["a TCP workload does not grow", database, 1, "needs 9; a TCP workload stays at 1; set max-scale to allow more"],
    ["nor does a StatefulSet that has HTTP too", busy("StatefulSet", "detect", "tcp"), 1, "TCP workload"],
    ["nor a Deployment with only TCP ports", busy("Deployment", "tcp", "tcp"), 1, "TCP workload"],
    ["a Deployment that has HTTP too grows", busy("Deployment", "detect", "tcp"), 9, "needs 9"],
    ["a StatefulSet with no TCP port grows", busy("StatefulSet", "detect"), 9, "needs 9"],
    ["a workload with no port is not taken for TCP", { ...busy("Deployment"), floors: restarted }, 9, "needs 9"],
    ["max-scale lets a TCP workload grow", { ...database, scaling: { maxScale: 3 } }, 3, "max-scale is 3"],
    ["a TCP workload has its min-scale", { ...database, scaling: { minScale: 2 } }, 2, "stays at 2"],
    ["a TCP workload has its activation-scale", { ...database, scaling: { activationScale: 3 } }, 3, "stays at 3"],
    ["a TCP workload under load keeps what its owner started", { ...database, pods: "bb" }, 2, "stays at 2"],
    ["a front's old endpoints keep their pods", { pods: "ii", spec: { bypassedBy: "db" } }, 2, "Service db has"],
    ["a front's old endpoints wake no sleeper", { spec: { bypassedBy: "db" } }, 0, "no request for 60s"],
    ["an unrouted revision ignores min-scale", { routed: false, scaling: { minScale: 2 } }, 0, "no route names it"],
    [
      "an unrouted revision ignores retention",
      { routed: false, idleMs: 60_000, scaling: { retentionMs: 20_000 } },
      0,
      "no route names it",
    ],
    ["a new revision gets its initial scale", { health: isNew, scaling: { initialScale: 5 } }, 5, "initial scale is 5"],
    [
      "max-scale caps the initial scale",
      { health: isNew, scaling: { initialScale: 5, maxScale: 2 } },
      2,
      "initial scale is 2",
    ],
    [
      "the initial scale does not apply again",
      { idleMs: 0, load: loadFor(1), scaling: { initialScale: 5 } },
      1,
      "needs 1",
    ],
    ["a restarted gateway keeps what runs", { floors: restarted }, 4, "keeping 4: restarted"],
    ["a restarted gateway may still grow", { floors: restarted, idleMs: 0, load: loadFor(6) }, 6, "needs 6"],
    ["a start in progress is not abandoned", { health: { starting: true } }, 1, "an instance is starting"],
    ["a silent replica keeps what runs", { pods: "iii", allHeard: false }, 3, "a replica of the gateway is silent"],
    ["a silent replica wakes no sleeper", { allHeard: false }, 0, "no request for 60s"],
    ["a rollout with no ready pod keeps the old ones", { pods: "ii", workload: { onlyOldServe: true } }, 2, "rollout"],
    ["a wake-up needs no request", { idleMs: 1, wakeReason: "a pipeline asked" }, 1, "a pipeline asked"],
    ["the highest floor counts", { floors: restarted, scaling: { minScale: 2 } }, 4, "restarted"],
    ["max-scale outranks any floor", { floors: restarted, scaling: { maxScale: 3 } }, 3, "max-scale is 3"],
    ["a floor ends at its time", { floors: restarted, nowMs: NOW_MS + 60_000 }, 0, "no request for 60s"],
    ["a failed revision says so at zero", { health: { failure } }, 0, "it failed with ExitCode1"],
    ["a retry says what it follows", { health: { failure, starting: true } }, 1, "trying again after ExitCode1"],
    ["processes start a few at a time", { idleMs: 0, load: loadFor(9), workload: { startsAtOnce: 4 } }, 4, "4 for now"],
  ])("%s", (_, now, desired, reason) => {
    expect(decideAt(now).target).toMatchObject({ desired, reason: expect.stringContaining(reason) });
  });
});

describe("drains and the write", () => {
  const one = { idleMs: 0, load: loadFor(1), scaling: { maxScaleDownRate: 100 } };
  const two = { ...one, load: loadFor(2) };
  const waiting = { idleMs: 0, load: loadFor(5), wakeReason: "a request is waiting" };

  // The last three columns are the drains, the scale that is written, and the instances that this gives up.
  test.each(
    [
      ["the right scale is left alone", { ...one, pods: "b" }, [], undefined],
      ["a higher scale is written at once", { ...two, pods: "b" }, [], 2, []],
      ["one write is made at a time", { ...two, pods: "b", writes: { busy: true } }, [], undefined],
      ["empty instances are given up at once", { ...one, pods: "iib" }, [0, 1], 1, [0, 1]],
      ["a busy instance is drained first", { ...one, pods: "bb" }, [0], undefined],
      ["the scale falls as far as the first busy instance", { ...one, pods: "ibib" }, [0, 1, 2], 3, [0]],
      ["the last ready instance stays, even if it is next to go", { ...one, pods: "inn" }, [], undefined],
      ["instances that do not exist yet need no drain", { ...one, pods: "b", workload: { replicas: 3 } }, [], 1, []],
      ["nothing shrinks in a rollout", { ...one, pods: "ii", workload: { rollingOut: true } }, [], undefined],
      ["a rollout may still go to zero", { pods: "ii", workload: { rollingOut: true } }, [0, 1], 0, [0, 1]],
      ["nothing shrinks on a stale view", { pods: "ii", workload: { stale: true } }, [], undefined],
      [
        "nothing shrinks before the last deletion",
        { ...one, pods: "ii", writes: { deletionsPending: true } },
        [],
        undefined,
      ],
      [
        "an instance in an unanswered write stays drained, though the load is back",
        { ...two, pods: "ib", writes: { busy: true, leaving: ["pod-0"] } },
        [0],
        undefined,
      ],
      ["a conflict delays the drain too", { pods: "i", notBeforeMs: { shrink: NOW_MS + 1 } }, [], undefined],
      ["a delay for shrinking holds up no wake-up", { ...waiting, notBeforeMs: { shrink: NOW_MS + 1 } }, [], 5, []],
      ["a follower wakes a sleeper, and leaves the rest to the leader", { ...waiting, role: "follower" }, [], 1, []],
      [
        "a follower wakes to the activation scale for requests",
        { ...waiting, role: "follower", scaling: { activationScale: 3 } },
        [],
        3,
        [],
      ],
      ["a follower wakes with no request", { idleMs: 1, wakeReason: "asked", role: "follower" }, [], 1, []],
      ["a follower does not act on min-scale", { role: "follower", scaling: { minScale: 1 } }, [], undefined],
      ["a follower does not shrink", { pods: "ii", role: "follower" }, [], undefined],
      ["nothing is written for a revision that is gone", { ...waiting, role: "observer" }, [], undefined],
    ].map((row) => [row[0], row.slice(1)]),
  )("%s", (_, [now, drains, to, leaving]) => {
    const ids = (indexes) => indexes?.map((index) => `pod-${index}`);
    const { write, ...outcome } = decideAt(now);
    expect([outcome.drains, write?.to, write?.leaving]).toEqual([ids(drains), to, ids(leaving)]);
  });
});

describe("the next decision", () => {
  test.each([
    ["a sleeper needs none", {}, Infinity],
    ["an idle revision at its minimum needs none", { pods: "i", scaling: { minScale: 1 } }, Infinity],
    ["a floor of no instances sets no timer", { floors: [keeping(0, "restarted", NOW_MS + 5)] }, Infinity],
    ["the load is judged every 2 s", { idleMs: 0, pods: "b" }, 2_000],
    ["zero comes on time", { idleMs: 59_700, pods: "i" }, 300],
    ["a floor ends on time", { floors: restarted, pods: "iiii" }, 60_000],
    ["a delayed write is made on time", { pods: "i", notBeforeMs: { shrink: NOW_MS + 7 } }, 7],
    ["starts that are held back go on soon", { idleMs: 0, load: loadFor(9), workload: { startsAtOnce: 4 } }, 100],
  ])("%s", (_, now, inMs) => expect(decideAt(now).nextAtMs - NOW_MS).toBe(inMs));

  test.each([
    ["a higher load waits for the interval", { nowMs: NOW_MS + 1_999, load: loadFor(3) }, 1],
    ["a higher load counts when the interval is over", { nowMs: NOW_MS + 2_000, load: loadFor(3) }, 3],
    ["waiting requests do not wait for it", { nowMs: NOW_MS + 1, load: { ...loadFor(3), decideNow: true } }, 3],
    ["a new floor does not wait for it", { nowMs: NOW_MS + 1, floors: restarted }, 4],
  ])("%s", (_, later, desired) => {
    const { memory } = decideAt({ idleMs: 0, pods: "b", load: loadFor(1) });
    expect(decideAt({ idleMs: 0, pods: "b", ...later }, memory).target.desired).toBe(desired);
  });
});

test("the leader warns once of a rollout that keeps an idle revision awake", () => {
  const now = { pods: "i", workload: { onlyOldServe: true } };
  const first = decideAt(now);
  const quiet = [decideAt(now, first.memory), decideAt({ ...now, idleMs: 1 }), decideAt({ ...now, role: "follower" })];
  expect(first.notices).toMatchObject([{ reason: "RolloutUnfinished" }]);
  expect(quiet.map(({ notices }) => notices)).toEqual([[], [], []]);
});

test("a decision changes none of its inputs, and the same inputs give the same outcome", () => {
  const now = { idleMs: 0, pods: "ib", load: { ...loadFor(9), decideNow: true }, workload: { startsAtOnce: 4 } };
  const { memory } = decideAt(now);
  const copy = structuredClone(memory);
  const later = { ...now, nowMs: NOW_MS + 600 };
  expect(decideAt(later, memory)).toEqual(decideAt(later, copy));
  expect(memory).toEqual(decideAt(now).memory);
});

test.each([
  ["asleep", { replicas: 0, ready: 0, target: 1 }, "asleep"],
  ["asleep", { replicas: 1, ready: 0, target: 1 }, "waking"],
  ["asleep", { replicas: 1, ready: 0, target: 0 }, "waking"],
  ["asleep", { replicas: 2, ready: 2, target: 0 }, "serving"],
  ["waking", { replicas: 3, ready: 1, target: 3 }, "serving"],
  ["waking", { replicas: 1, ready: 0, target: 0 }, "draining"],
  ["serving", { replicas: 1, ready: 0, target: 1 }, "waking"],
  ["serving", { replicas: 3, ready: 3, target: 1 }, "serving"],
  ["serving", { replicas: 1, ready: 1, target: 0 }, "draining"],
  ["serving", { replicas: 0, ready: 1, target: 1 }, "asleep"],
  ["draining", { replicas: 1, ready: 1, target: 1 }, "serving"],
  ["draining", { replicas: 0, ready: 0, target: 0 }, "asleep"],
])("from %s, %j is %s", (before, now, phase) => expect(nextPhase(before, now)).toBe(phase));
