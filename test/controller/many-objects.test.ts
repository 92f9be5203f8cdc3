import { expect, spyOn, test } from "bun:test";
import { KNATIVE_PLANNERS } from "../../src/controller/knative/planners.ts";
import { PlanQueue } from "../../src/controller/plan-queue.ts";
import { RevisionClaims } from "../../src/controller/revision-claims.ts";
import { STANDALONE_CAPABILITIES } from "../../src/model/capabilities.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";
import { template, World } from "./knative/support.ts";

test("a new Service is Ready after few plans and writes", async () => {
  const world = await World.start({ capabilities: STANDALONE_CAPABILITIES });
  const spies = KNATIVE_PLANNERS.map((planner) => spyOn(planner, "plan"));
  await world.release("app:1");
  const plans = spies.flatMap(({ mock }) => mock.calls).length;
  for (const spy of spies) spy.mockRestore();
  expect(world.says("KnativeService", "hello")).toBe("True");
  expect(plans).toBeLessThanOrEqual(24);
  expect(world.writes.length).toBeLessThanOrEqual(13);
});

test.each([
  ["is made with the Configuration", undefined, ["Configuration", "Route", "Revision"]],
  [
    "waits for a revision that it names",
    [{ revisionName: "hello-a", percent: 100 }],
    ["Configuration", "Revision", "Route"],
  ],
])("a new Service's Route %s", async (_, traffic, order) => {
  const world = await World.start();
  await world.apply("KnativeService", "hello", {
    template: template("app:1", { metadata: { name: "hello-a" } }),
    traffic,
  });
  expect(world.writes.map(({ kind }) => kind).filter((kind) => order.includes(kind))).toEqual(order);
});

test("a new Service's Route does not fail when it is seen before its Configuration", async () => {
  const world = await World.start();
  const changed = world.controller.changed.bind(world.controller);
  const late = [];
  world.controller.changed = (kind, object) => (kind === "Configuration" ? late.push(object) : changed(kind, object));
  await world.apply("KnativeService", "hello", { template: template() });
  expect([late.length, world.says("Route", "hello")]).toEqual([1, expect.stringMatching(/^Unknown/)]);
  expect(world.notices.filter(({ type }) => type === "Warning")).toEqual([]);
});

test("at the start, a dependency does not wait for the Services between it and its dependent", async () => {
  const world = await World.start({ capabilities: STANDALONE_CAPABILITIES });
  world.controller.stop();
  const metadata = { annotations: { "rouse.dev/depends-on": "db" } };
  await world.apply("KnativeService", "app", { template: template("app:1", { metadata }) });
  for (const name of [..."abcdefghijkl", "db"]) await world.apply("KnativeService", name, { template: template() });
  // Each plan of a Service uses up a slice, as a few dozen do in a real gateway.
  const [services] = KNATIVE_PLANNERS;
  const [plan, nowMs] = [services.plan, world.clock.nowMs.bind(world.clock)];
  let spentMs = 0;
  using _spy = spyOn(services, "plan").mockImplementation((...args) => {
    spentMs += 5;
    return plan(...args);
  });
  world.clock.nowMs = () => nowMs() + spentMs;
  await world.restart({ afresh: true });
  expect(world.names("Revision").slice(0, 3)).toContain("db-00001");
  expect(world.spec("app-00001").dependencies).toEqual(["Revision/ns/db-00001"]);
});

test("a revision whose status keeps changing does not starve other plans, and a new one still goes first", async () => {
  const clock = new SimulatedClock();
  const planned = [];
  const queue = new PlanQueue(clock, {
    plan(key) {
      planned.push(key);
      if (key === "Revision/ns/busy" && planned.length < 100) queue.add(key);
      if (key === "Ingress/ns/a") for (const next of ["Ingress/ns/b", "Revision/ns/new"]) queue.add(next);
    },
    writesWait: () => false,
    afterSlice() {},
  });
  queue.add("Ingress/ns/a");
  queue.add("Revision/ns/busy");
  queue.start();
  await clock.advance(0);
  expect(planned.slice(17, 21)).toEqual(["Ingress/ns/a", "Revision/ns/new", "Revision/ns/busy", "Ingress/ns/b"]);
});

test("thousands of claims on one dependency are merged as one, and it names a dependent that is still there", () => {
  const spec = (keptAwakeBy) => ({ routed: true, ports: [{ name: "a" }, { name: "b" }], keptAwakeBy });
  const claims = new RevisionClaims("Deployment/ns/db");
  const held = Array.from({ length: 2_000 }, (_, n) => claims.claim(`source-${n}`, spec(`app-${n}`), undefined));
  expect([new Set(held).size, claims.merged()]).toEqual([1, spec("app-0")]);
  for (let n = 0; n < 1_999; n++) claims.release(`source-${n}`, held[n]);
  expect(claims.merged()).toEqual(spec("app-1999"));
  claims.release("source-1999", held[1_999]);
  expect(claims.merged()).toBeUndefined();
});
