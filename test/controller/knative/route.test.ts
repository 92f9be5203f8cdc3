import { describe, expect, test } from "bun:test";
import { advance } from "../../../src/controller/knative-objects/rollout.ts";
import { STANDALONE_CAPABILITIES } from "../../../src/model/capabilities.ts";
import { template, World } from "./support.ts";

const INTERNAL = { entrance: "internal" };
const PRIVATE = { "networking.knative.dev/visibility": "cluster-local" };
const TAGGED = [
  { revisionName: "hello-00001", percent: 25 },
  { revisionName: "hello-00001", tag: "old" },
  { percent: 75, tag: "new" },
];
const byHeader = (tag, entrance) => ["hello.ns.example.com", { headers: { "knative-serving-tag": tag }, entrance }];

async function twoRevisions(metadata = {}) {
  const world = await World.start();
  await world.release("app:1");
  await world.release("app:2", metadata);
  return world;
}

describe("traffic", () => {
  test("is split, and a tag gets all of its own by host or by header", async () => {
    const world = await twoRevisions({ traffic: TAGGED });
    expect(world.split()).toEqual({ "hello-00001": 25, "hello-00002": 75 });
    expect(world.split(...byHeader("unknown"))).toEqual(world.split());
    expect(world.split("old-hello.ns.example.com")).toEqual({ "hello-00001": 100 });
    expect(world.split("new-hello.ns.svc", INTERNAL)).toEqual({ "hello-00002": 100 });
    expect(world.split(...byHeader("old"))).toEqual({ "hello-00001": 100 });
    expect(world.route().targets[0].requestHeaders.set).toEqual([["Knative-Serving-Default-Route", "true"]]);
    expect(world.route("old-hello.ns.example.com").targets[0].requestHeaders.set).toEqual([
      ["Knative-Serving-Tag", "old"],
    ]);
    expect(world.service.status.traffic.map(({ url }) => url)).toEqual([
      undefined,
      "http://old-hello.ns.example.com",
      "http://new-hello.ns.example.com",
    ]);
    expect(world.names("Service")).toEqual(["hello", "old-hello", "new-hello"]);

    await world.release("app:2");
    expect([world.split("old-hello.ns.example.com"), world.names("Service")]).toEqual(["no-route", ["hello"]]);
  });

  test.each([
    [[{ revisionName: "hello-00009", percent: 100 }], "False RevisionMissing"],
    [[{ revisionName: "other-00001", percent: 100 }], "False RevisionNotOwned"],
    [[{ revisionName: "hello-00001", percent: 60 }], "False InvalidSpec"],
  ])("stays as it was when %j cannot be served, across a restart too", async (traffic, verdict) => {
    const world = await twoRevisions({ traffic: TAGGED });
    await world.apply("KnativeService", "other", { template: template() });
    await world.release("app:2", { traffic });
    await world.restart();
    expect(world.says("KnativeService", "hello")).toBe(verdict);
    expect(world.split()).toEqual({ "hello-00001": 25, "hello-00002": 75 });
  });

  test("may name the revision that the same edit makes, and never calls it missing", async () => {
    const world = await World.start();
    await world.release("app:1");
    await world.apply("KnativeService", "hello", {
      template: template("app:2", { metadata: { name: "hello-next" } }),
      traffic: [{ revisionName: "hello-next", percent: 100 }],
    });
    expect(world.notices.filter(({ type }) => type === "Warning")).toEqual([]);
    expect(world.split()).toEqual({ "hello-00001": 100 });
    await world.observe("hello-next", { wasReady: true });
    expect(world.split()).toEqual({ "hello-next": 100 });
  });

  test("follows a Configuration from a Route that stands alone", async () => {
    const world = await World.start();
    await world.apply("Route", "hello", { traffic: [{ configurationName: "app", percent: 100 }] });
    expect([world.says("Route", "hello"), world.split()]).toEqual(["False ConfigurationMissing", "no-route"]);
    await world.apply("Configuration", "app", { template: template() });
    await world.observe("app-00001", { wasReady: true });
    expect([world.says("Route", "hello"), world.split()]).toEqual(["True", { "app-00001": 100 }]);
    await world.edit("delete", "Route", "hello");
    expect([world.says("Configuration", "app"), world.spec("app-00001").routed]).toEqual(["True", false]);
  });

  test.each([
    ["on a cluster", {}, "False NotOwned"],
    ["standalone", { capabilities: STANDALONE_CAPABILITIES }, "False HostConflict"],
  ])("for a tag's host stays there when a Service of that name is made %s", async (_, settings, verdict) => {
    const world = await World.start(settings);
    await world.release("app:1", { traffic: [{ percent: 100, tag: "old" }] });
    await world.pass(1_000);
    await world.apply("KnativeService", "old-hello", { template: template() });
    expect(world.says("KnativeService", "old-hello")).toBe(verdict);
    expect(world.split("old-hello.ns.example.com")).toEqual({ "hello-00001": 100 });
  });

  test("for a Service's hosts stays there when an older Service gets a tag that spells its name", async () => {
    const world = await World.start();
    await world.release("app:1");
    await world.pass(1_000);
    await world.apply("KnativeService", "staging-hello", { template: template() });
    await world.observe("staging-hello-00001", { wasReady: true });
    await world.release("app:1", { traffic: [{ percent: 100, tag: "staging" }] });
    expect(world.split("staging-hello.ns.example.com")).toEqual({ "staging-hello-00001": 100 });
    expect(world.split("staging-hello.ns", INTERNAL)).toEqual({ "staging-hello-00001": 100 });
    expect(world.says("KnativeService", "staging-hello")).toBe("True");
    expect([world.says("KnativeService", "hello"), world.split()]).toEqual(["False NotOwned", { "hello-00001": 100 }]);

    await world.edit("delete", "KnativeService", "staging-hello");
    expect(world.split("staging-hello.ns.example.com")).toEqual({ "hello-00001": 100 });
    expect(world.says("KnativeService", "hello")).toBe("True");
  });
});

describe("cluster-local hosts", () => {
  test.each(["hello.ns", "hello.ns.svc", "hello.ns.svc.cluster.local"])(
    "%s is only on the internal listener",
    async (host) => {
      const world = await twoRevisions();
      expect([world.split(host), world.split(host, INTERNAL)]).toEqual(["no-route", { "hello-00002": 100 }]);
    },
  );

  test.each([PRIVATE, { "serving.knative.dev/visibility": "cluster-local" }])(
    "are all that %j leaves",
    async (labels) => {
      const world = await twoRevisions({ labels, traffic: TAGGED });
      expect(world.router.routes().flatMap(({ entrances }) => entrances)).not.toContain("http");
      expect(world.service.status.url).toBe("http://hello.ns.svc.cluster.local");
      await world.release("app:2", { traffic: TAGGED });
      expect(world.service.status.url).toBe("http://hello.ns.example.com");
    },
  );

  test("are all that a tag has once its core Service is labelled, even by header", async () => {
    const world = await twoRevisions({ traffic: TAGGED });
    await world.edit("patch", "Service", "old-hello", { patch: { metadata: { labels: PRIVATE } } });
    expect(world.split("old-hello.ns.example.com")).toBe("no-route");
    expect(world.split(...byHeader("old"))).toEqual(world.split());
    expect(world.split("old-hello.ns", INTERNAL)).toEqual({ "hello-00001": 100 });
  });
});

describe("a gradual rollout", () => {
  const over = (duration) => ({ annotations: { "serving.knative.dev/rollout-duration": duration } });

  test("starts at 1%, moves evenly, outlasts a restart, and is Ready at its end", async () => {
    const world = await twoRevisions(over("99s"));
    expect(world.split()).toEqual({ "hello-00001": 99, "hello-00002": 1 });
    await world.pass(40_000);
    await world.restart();
    expect(world.split()).toEqual({ "hello-00001": 59, "hello-00002": 41 });
    expect(world.says("KnativeService", "hello")).toBe("Unknown RolloutInProgress");
    expect(world.spec("hello-00001").routed).toBe(true);
    await world.pass(59_000);
    expect([world.split(), world.says("KnativeService", "hello")]).toEqual([{ "hello-00002": 100 }, "True"]);
    expect([world.spec("hello-00001").routed, world.clock.pendingTimers]).toEqual([false, 0]);
  });

  test("that overlaps another drains the most recent revision first", async () => {
    const world = await twoRevisions(over("99s"));
    await world.pass(9_000);
    await world.release("app:3", over("99s"));
    expect(world.split()).toEqual({ "hello-00001": 90, "hello-00002": 9, "hello-00003": 1 });
    await world.pass(19_000);
    expect(world.split()).toEqual({ "hello-00001": 80, "hello-00003": 20 });
  });

  test("moves only the latest revision's share, and ends when the annotation goes", async () => {
    const world = await twoRevisions({ traffic: TAGGED });
    await world.release("app:3", { traffic: TAGGED, ...over("74s") });
    await world.pass(10_000);
    expect(world.split()).toEqual({ "hello-00001": 25, "hello-00002": 64, "hello-00003": 11 });
    await world.release("app:3", { traffic: TAGGED });
    expect(world.split()).toEqual({ "hello-00001": 25, "hello-00003": 75 });
  });

  test("waits where it is on a follower", async () => {
    const world = await twoRevisions(over("99s"));
    await world.restart({ leader: false });
    await world.pass(200_000);
    expect(world.split()).toEqual({ "hello-00001": 99, "hello-00002": 1 });
  });

  test.each([
    [3_000, 999, 99, 1_000],
    [3_000, 1_000, 66, 2_000],
    [3_000, 3_000, undefined, undefined],
    [990_000, 25_000, 97, 30_000],
  ])("over %d ms, at %d ms, leaves the old revision %p and steps next at %p", (durationMs, nowMs, left, againAtMs) => {
    const start = { revisionName: "new", startedAtMs: 0, previous: [{ revisionName: "old", percent: 99 }] };
    const step = advance(start, 100, durationMs, nowMs);
    expect([step.next.previous[0]?.percent, step.againAtMs]).toEqual([left, againAtMs]);
  });
});
