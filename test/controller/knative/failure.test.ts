import { describe, expect, test } from "bun:test";
import { CRASH, template, World } from "./support.ts";

const ROLLBACK = { annotations: { "rouse.dev/rollback": "true" } };
const FAILED = { kind: "failed", problem: { reason: "RolledBack", message: "9 of its first 10 responses were 5xx" } };

describe("a failure", () => {
  test("of a first revision fails the routes too", async () => {
    const world = await World.start();
    await world.apply("KnativeService", "hello", { template: template() });
    await world.observe("hello-00001", { failure: CRASH });
    expect(world.says("KnativeService", "hello")).toBe("False RevisionFailed");
    expect(world.says("KnativeService", "hello", "RoutesReady")).toBe("False RevisionMissing");
    expect(world.split()).toEqual({ "hello-00001": 100 });
  });

  test("of a revision with no traffic matters until a later one is made", async () => {
    const world = await World.start();
    const traffic = [{ revisionName: "hello-00001", percent: 100 }];
    const superseded = () => ["hello-00001", "hello-00002"].map((name) => world.spec(name).superseded);
    await world.release("app:1");
    await world.apply("KnativeService", "hello", { template: template("app:2"), traffic });
    await world.observe("hello-00002", { failure: CRASH });
    expect(superseded()).toEqual([false, false]);
    await world.release("app:3", { traffic });
    expect(superseded()).toEqual([false, true]);
  });

  test("of a new revision leaves the traffic where it is", async () => {
    const world = await World.start();
    await world.release("app:1");
    await world.apply("KnativeService", "hello", { template: template("app:2") });
    await world.observe("hello-00002", { failure: CRASH });
    expect(world.says("KnativeService", "hello")).toBe("False RevisionFailed");
    expect(world.says("KnativeService", "hello", "RoutesReady")).toBe("True");
    expect(world.split()).toEqual({ "hello-00001": 100 });
  });

  test.each([
    [CRASH, "ContainerHealthy"],
    [{ reason: "OOMKilled", message: "out of memory" }, "ContainerHealthy"],
    [{ reason: "ErrImagePull", message: "no such image" }, "ResourcesAvailable"],
  ])("of a revision that was Ready (%j) shows up the chain, keeps the traffic, and clears", async (failure, type) => {
    const world = await World.start();
    await world.release("app:1");
    await world.release("app:2");
    await world.observe("hello-00002", { failure, ready: 0 });
    expect(world.condition("Revision", "hello-00002", type)).toMatchObject({ status: "False", ...failure });
    const message = `Revision "hello-00002" failed with message: ${failure.reason}: ${failure.message}.`;
    for (const kind of ["Configuration", "KnativeService"]) {
      expect(world.condition(kind, "hello")).toMatchObject({ status: "False", reason: "RevisionFailed", message });
    }
    expect(world.notices.at(-1)).toMatchObject({ about: { kind: "KnativeService" }, type: "Warning", message });
    expect(world.service.status.latestReadyRevisionName).toBe("hello-00002");
    expect(world.split()).toEqual({ "hello-00002": 100 });

    await world.observe("hello-00002", { failure: undefined, ready: 1 });
    expect(world.says("KnativeService", "hello")).toBe("True");
  });

  test("of an older revision fails the Service only while it has traffic", async () => {
    const world = await World.start();
    const traffic = (percent) => [{ revisionName: "hello-00001", percent }, { percent: 100 - percent }];
    await world.release("app:1");
    await world.release("app:2", { traffic: traffic(10) });
    await world.observe("hello-00001", { failure: CRASH });
    expect(world.condition("KnativeService", "hello").message).toContain('"hello-00001" failed');
    await world.release("app:2", { traffic: traffic(0) });
    expect(world.says("KnativeService", "hello")).toBe("True");
  });

  test.each([
    ["ProbeFailed", "Deploying"],
    ["Unschedulable", "Unschedulable"],
  ])("is not a start that waits for %s", async (reason, shown) => {
    const world = await World.start();
    await world.apply("KnativeService", "hello", { template: template() });
    await world.observe("hello-00001", { waitingFor: { reason, message: "not yet" } });
    expect(world.condition("Revision", "hello-00001")).toMatchObject({
      status: "Unknown",
      reason: shown,
      message: "not yet",
    });
  });

  test("is not what a sleeping revision has", async () => {
    const world = await World.start();
    await world.release("app:1");
    await world.observe("hello-00001", { activity: "inactive", ready: 0, desired: 0 });
    expect(world.says("Revision", "hello-00001")).toBe("True");
    expect(world.condition("Revision", "hello-00001", "Active")).toMatchObject({
      status: "False",
      reason: "NoTraffic",
      severity: "Info",
    });
    expect(world.get("Revision", "hello-00001").status).toMatchObject({ actualReplicas: 0, desiredReplicas: 0 });
  });
});

describe("rollback", () => {
  test("puts on probation only a new revision that has a predecessor, and only while it is on", async () => {
    const world = await World.start();
    const probation = (name) => world.spec(name).memory.probation.kind;
    await world.release("app:1", ROLLBACK);
    await world.release("app:2", ROLLBACK);
    expect([probation("hello-00001"), probation("hello-00002")]).toEqual(["off", "open"]);
    await world.release("app:3");
    expect([probation("hello-00002"), probation("hello-00003")]).toEqual(["off", "off"]);
  });

  test("returns the traffic at once, says why, outlasts a restart, and gives the next revision its chance", async () => {
    const world = await World.start();
    const gradual = { annotations: { ...ROLLBACK.annotations, "serving.knative.dev/rollout-duration": "100s" } };
    await world.release("app:1", gradual);
    await world.release("app:2", gradual);
    await world.pass(50_000);
    const { spec } = world.service;
    await world.observe("hello-00002", { probation: FAILED });

    expect(world.condition("KnativeService", "hello")).toMatchObject({
      status: "False",
      reason: "RolledBack",
      message: expect.stringContaining("5xx"),
    });
    expect(world.notices.at(-1)).toMatchObject({
      about: { kind: "KnativeService" },
      type: "Warning",
      reason: "RolledBack",
    });
    expect(world.service.spec).toEqual(spec);
    expect([world.split(), world.spec("hello-00002").routed]).toEqual([{ "hello-00001": 100 }, false]);
    await world.restart();
    expect([world.split(), world.spec("hello-00002").memory.probation]).toEqual([{ "hello-00001": 100 }, FAILED]);

    await world.release("app:3", ROLLBACK);
    expect([world.split(), world.spec("hello-00003").memory.probation.kind]).toEqual([{ "hello-00003": 100 }, "open"]);
    await world.observe("hello-00003", { probation: FAILED });
    expect(world.split()).toEqual({ "hello-00001": 100 });
  });

  test("stays put when there is nothing left to go back to", async () => {
    const world = await World.start();
    await world.release("app:1", ROLLBACK);
    await world.release("app:2", ROLLBACK);
    await world.edit("delete", "Revision", "hello-00001");
    await world.observe("hello-00002", { probation: FAILED });
    expect([world.split(), world.spec("hello-00002").routed]).toEqual([{ "hello-00002": 100 }, true]);
  });
});

test("a startup probe that outlasts the progress deadline is warned of, once", async () => {
  const world = await World.start({ progressDeadlineMs: 60_000 });
  const containers = [{ image: "app:1", startupProbe: { tcpSocket: {}, periodSeconds: 10, failureThreshold: 30 } }];
  await world.apply("KnativeService", "hello", { template: { spec: { containers } } });
  await world.observe("hello-00001", { wasReady: true });
  expect(world.notices.filter(({ type }) => type === "Warning")).toMatchObject([
    { message: expect.stringContaining("progress deadline") },
  ]);
});
