import { expect, test } from "bun:test";
import { likelyTemplate, statusProgress } from "../../src/cli/wake/current-pods.ts";
import { answerTo } from "../../src/cli/wake/events.ts";
import { latestRevision, routeProgress } from "../../src/cli/wake/knative-progress.ts";
import { StartJudge } from "../../src/cli/wake/start-judge.ts";
import { formatKeptAwake } from "../../src/model/status/kept-awake.ts";

const BEGAN_MS = Date.UTC(2027, 0, 4);
const UNTIL_MS = BEGAN_MS + 600_000;
const at = (seconds) => BEGAN_MS + seconds * 1_000;

function pod({ exitedAt, createdAt = 0, ...facts } = {}) {
  const exit =
    exitedAt === undefined
      ? undefined
      : { id: "c1", reason: "ExitCode1", startedAtMs: at(exitedAt), atMs: at(exitedAt) };
  return {
    facts: { id: "1", name: "web-0", incarnation: "c2", running: true, ownerReady: true, restarts: 0, ...facts },
    createdAtMs: at(createdAt),
    exit,
    crash: exit && { ...exit, message: "boom" },
  };
}

const event = (reason, message, seconds) => ({ reason, message, lastAtMs: at(seconds) });
const named = (seconds, { untilMs = UNTIL_MS, restarts = 0, dependency } = {}) =>
  event("KeptAwake", formatKeptAwake({ untilMs, ready: { name: "web-0", restarts }, dependency }), seconds);
const crashed = (name, seconds) => event("ExitCode1", `Instance ${name} crashed. boom`, seconds);
const DOWN = { running: false, ownerReady: false };
const DEPENDS = { dependsOn: [{ name: "db" }] };
const WAITING = { reason: "WaitingForDependency", message: "Its dependency deployment/db is not ready:\nwhy" };
const LATE = event("ProgressDeadlineExceeded", "late", 5);

/** The first verdict, and its second, when the same facts are seen each second for a minute. */
function verdictOn({ settings, earlier = [], asked = true, ...facts }) {
  const judge = new StartJudge(BEGAN_MS);
  const all = { current: [pod()], old: [], events: [named(1)], ...facts };
  if (asked && all.events) all.gateway = { answer: answerTo({ untilMs: UNTIL_MS, earlier }, all.events) };
  for (let second = 0; ; second++) {
    const progress = judge.judge(
      { ...all, settings: { minReadyMs: 3_000, progressDeadlineMs: 0, ...settings } },
      at(second),
    );
    if (progress.kind !== "starting") return `${progress.problem?.reason ?? "ready"} at ${second}`;
    if (second === 60) return progress.detail;
  }
}

const UNCONFIRMED = "the gateway does not send requests to pod web-0 yet";
const UNANSWERED = "the gateway has yet to answer";
const UNREADY = "pod web-0 is not ready";
const EXITED = `${UNREADY}; it last ended with ExitCode1: boom`;

test.each([
  ["a pod must stay up", {}, "ready at 3"],
  ["the gateway must name it", { events: [] }, UNANSWERED],
  ["in answer to this command", { events: [named(1, { untilMs: UNTIL_MS - 1_000 })] }, UNANSWERED],
  ["after its write", { earlier: [named(1)] }, UNANSWERED],
  ["if only by a repeat", { earlier: [named(-60)] }, "ready at 3"],
  ["in its newest answer", { events: [named(1), named(2, { dependency: WAITING })] }, UNCONFIRMED],
  [
    "which is the later time's within a second",
    { events: [named(1, { dependency: WAITING }), named(1, { untilMs: UNTIL_MS + 1_000 })] },
    "ready at 3",
  ],
  ["without Events, Ready is enough", { events: undefined }, "ready at 3"],
  ["and not its namesake", { current: [pod({ createdAt: 2 })] }, UNCONFIRMED],
  ["or its earlier run", { current: [pod({ restarts: 1 })] }, UNCONFIRMED],
  ["a dependency gets no such Event", { events: [], asked: false }, "ready at 3"],
  ["old pods must go", { old: [pod({ name: "old" })] }, "pod old still has an earlier template"],
  ["a crash fails, though it runs again", { current: [pod({ exitedAt: 0 })] }, "ExitCode1 at 3"],
  ["or another pod works", { current: [pod(), pod({ id: "2", exitedAt: 0, ...DOWN })] }, "ExitCode1 at 3"],
  ["a crash from before is forgiven", { current: [pod({ exitedAt: -60 })] }, "ready at 3"],
  ["and shown while it is still down", { current: [pod({ exitedAt: -60, ...DOWN })] }, EXITED],
  ["one from just before is the release's own", { current: [pod({ exitedAt: -1, ...DOWN })] }, "ExitCode1 at 3"],
  [
    "without Events, an exit is excused if its run began before the dependencies were ready",
    { settings: DEPENDS, current: [pod({ exitedAt: 0, ...DOWN })], events: undefined, dependenciesReadyAtMs: at(1) },
    EXITED,
  ],
  [
    "and not if it began after",
    { settings: DEPENDS, current: [pod({ exitedAt: 2, ...DOWN })], events: undefined, dependenciesReadyAtMs: at(1) },
    "ExitCode1 at 3",
  ],
  [
    "Events about the last release do not count",
    { events: [named(1), crashed("old", 0), { ...LATE, lastAtMs: at(-5) }] },
    "ready at 3",
  ],
  [
    "with dependencies, an exit that the gateway does not report is excused",
    { settings: DEPENDS, current: [pod({ exitedAt: 0, ...DOWN })], events: [crashed("old", 1), crashed("web-0", -60)] },
    EXITED,
  ],
  [
    "and one that it reports is not",
    { settings: DEPENDS, current: [pod({ exitedAt: 0, ...DOWN })], events: [crashed("web-0", 1)] },
    "ExitCode1 at 3",
  ],
  ["a pull is tried again", { current: [pod({ ...DOWN, blocked: { reason: "ErrImagePull" } })] }, "ErrImagePull at 45"],
  ["a quota gets time to free up", { current: [], blocked: { reason: "FailedCreate" } }, "FailedCreate at 25"],
  [
    "its own deadline",
    { current: [pod(DOWN)], settings: { progressDeadlineMs: 20_000 } },
    "ProgressDeadlineExceeded at 25",
  ],
  [
    "is the gateway's to judge with dependencies",
    { current: [pod(DOWN)], settings: { progressDeadlineMs: 20_000, ...DEPENDS } },
    UNREADY,
  ],
  ["the gateway's deadline", { current: [pod(DOWN)], events: [LATE] }, "ProgressDeadlineExceeded at 0"],
  ["may be the last release's", { current: [pod(DOWN)], old: [pod()], events: [LATE] }, UNREADY],
])("%s", (_, facts, verdict) => expect(verdictOn(facts)).toBe(verdict));

test("a pod that is Ready long before it listens must stay up from when the gateway first names it", () => {
  const judge = new StartJudge(BEGAN_MS);
  const look = (events, second) => {
    const gateway = { answer: answerTo({ untilMs: UNTIL_MS, earlier: [] }, events) };
    return judge.judge({ settings: { minReadyMs: 3_000 }, current: [pod()], old: [], gateway }, at(second)).detail;
  };
  expect(look([], 0)).toBe(UNANSWERED);
  expect(look([named(10)], 10)).toBe("pod web-0 has yet to stay up");
  // The command may ask again, which does not begin the time again.
  expect(look([], 12)).toBe(UNANSWERED);
  expect(look([named(13)], 13)).toBeUndefined();
});

test("the crash after one that was forgiven fails", () => {
  const judge = new StartJudge(BEGAN_MS);
  const old = pod({ exitedAt: -60, ...DOWN });
  const again = { ...old, exit: { ...old.exit, id: "c2", atMs: at(10) } };
  const look = (each, second) => judge.judge({ settings: {}, current: [each], old: [] }, at(second)).kind;
  expect([look(old, 0), look(old, 9), look(again, 10), look(again, 13)]).toEqual([
    "starting",
    "starting",
    "starting",
    "failed",
  ]);
});

test("an answer carries what the gateway says of a dependency", () => {
  const answer = answerTo({ untilMs: UNTIL_MS, earlier: [] }, [named(1, { dependency: WAITING })]);
  expect(answer).toEqual({ untilMs: UNTIL_MS, atMs: at(1), dependency: WAITING });
});

test.each([
  [{ replicas: 1, updatedReplicas: 1 }, ["a"], "a"],
  [{ replicas: 2, updatedReplicas: 1 }, ["a", "b"], "b"],
  [{ replicas: 2, updatedReplicas: 1 }, ["a"], undefined],
  [{ replicas: 2 }, ["a", "b"], undefined],
])("without ReplicaSets, the current template for %j and pods %j is %s", (status, templates, expected) => {
  const pods = templates.map((template, createdAt) => pod({ template, createdAt }));
  expect(likelyTemplate({ status }, pods)).toBe(expected);
});

test("without pods, the workload's status must be current, and stay ready", () => {
  const judge = new StartJudge(BEGAN_MS);
  const look = (status, second) => {
    const progress = statusProgress({ metadata: { generation: 2 }, status: { observedGeneration: 2, ...status } });
    return judge.judgeStatus(progress, { settings: { minReadyMs: 3_000 } }, at(second)).detail;
  };
  const up = { replicas: 1, updatedReplicas: 1, readyReplicas: 1 };
  const conditions = [
    { type: "Available", status: "True", reason: "MinimumReplicasAvailable" },
    { type: "ReplicaFailure", status: "True", reason: "FailedCreate", message: "quota" },
  ];
  expect(look({ ...up, observedGeneration: 1 }, 0)).toContain("yet to act");
  expect(look(up, 1)).toContain("yet to stay up");
  expect(look({ ...up, replicas: 2, conditions }, 2)).toEndWith(
    "replicas: 2, updated: 1, ready: 1; FailedCreate: quota",
  );
  expect([look(up, 4), look(up, 7)]).toEqual(["its pod has yet to stay up", undefined]);
});

function service({ generation = 2, configured = {}, routes = {}, ...status }) {
  const conditions = [
    { type: "ConfigurationsReady", status: "True", ...configured },
    { type: "RoutesReady", status: "True", ...routes },
  ];
  const names = { latestCreatedRevisionName: "new", latestReadyRevisionName: "new" };
  return { metadata: { generation }, status: { observedGeneration: 2, conditions, ...names, ...status } };
}

test.each([
  [{}, "new"],
  [{ generation: 3, configured: { status: "False", reason: "InvalidSpec" } }, "starting"],
  [{ configured: { status: "Unknown", reason: "OutOfDate" } }, "starting"],
  [{ configured: { status: "False", reason: "InvalidSpec" } }, "failed"],
  [{ configured: { status: "False", reason: "RevisionFailed" } }, "new"],
])("the latest revision of a Service with %j: %s", (changes, expected) => {
  const latest = latestRevision(service(changes));
  expect(latest.kind ?? latest).toBe(expected);
});

const ROLLING = { status: "Unknown", reason: "RolloutInProgress" };

test.each([
  [{}, "ready"],
  [{ latestReadyRevisionName: "old" }, "starting"],
  [{ routes: ROLLING, traffic: [{ revisionName: "old", percent: 100 }] }, "starting"],
  [{ routes: ROLLING, traffic: [{ revisionName: "new", percent: 1 }] }, "ready"],
  [{ routes: { status: "False", reason: "HostConflict" } }, "failed"],
])("the route of a Service with %j: %s", (changes, kind) => {
  expect(routeProgress(service(changes), "new").kind).toBe(kind);
});
