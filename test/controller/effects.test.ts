import { describe, expect, test } from "bun:test";
import { keyOf } from "../../src/model/object.ts";
import { mark, ref, revision, setUp, warning } from "./rig.ts";

describe("effects", () => {
  test.each([
    ["arrives", ({ put }) => put("headers", {}, "ConfigMap"), "edited"],
    ["is missing", ({ controller }) => controller.removed(ref("headers", "ConfigMap")), "refused"],
    ["is never heard of", ({ run }) => run(5_000), "refused"],
  ])("routes stay as they are while a newly named ConfigMap loads, until it %s", async (_, load, outcome) => {
    const rig = setUp(({ spec }, view) =>
      spec.headers && !view.get("ConfigMap", "ns", "headers")
        ? { routes: ["refused"], refusals: [warning("Missing")] }
        : { routes: [spec.headers ? "edited" : "served"] },
    );
    rig.put("a");
    await rig.controller.start();
    rig.put("a", { headers: true });
    await rig.run(1_000);
    expect(rig.seen.calls).toEqual(["routes served"]);
    await load(rig);
    await rig.run();
    expect(rig.seen.calls).toEqual(["routes served", `routes ${outcome}`]);
  });

  test("a revision comes before its routes, routes before writes, and a revision goes last", async () => {
    const { controller, seen, put, run } = setUp(
      ({ spec }) => ({ revisions: [revision("http")], routes: ["r"], writes: spec.done ? [] : [mark("a")] }),
      { write: () => put("a", { done: true }) },
    );
    put("a");
    await controller.start();
    await run();
    controller.removed(ref("a"));
    await run();
    expect(seen.calls).toEqual(["revision", "routes r", "write a", "routes ", "no revision"]);
  });

  test("a revision has the ports of every plan that names it", async () => {
    const { controller, seen, put, run } = setUp(({ spec }) => ({ revisions: [revision(spec.port)] }));
    const ports = () => seen.revisions.get(keyOf(ref("app", "Deployment")))?.ports.map(({ name }) => name);
    put("a", { port: "web" });
    put("b", { port: "admin" });
    await controller.start();
    expect(ports()).toEqual(["admin", "web"]);
    controller.removed(ref("a"));
    await run();
    expect(ports()).toEqual(["admin"]);
  });

  test("a plan that its own routes put out of date is not written", async () => {
    const { controller, world, put, run, seen } = setUp((_, view) => {
      const lost = view.conflicts(ref("a")).length > 0 && seen.calls.length > 0;
      return { routes: ["r"], writes: lost ? [] : [mark("a")], notices: [warning(lost ? "Lost" : "Won")] };
    });
    await controller.start();
    world.conflicts = [{}];
    put("a");
    await run();
    expect(seen.calls).toEqual(["routes r"]);
    expect(seen.notices).toEqual(["Lost"]);
  });

  test("a notice is recorded again in each new round", async () => {
    const { controller, seen, put, run } = setUp(({ spec }) => ({ notices: [{ ...warning("Lasting"), ...spec }] }));
    await controller.start();
    for (const [edit, round] of [1, 1, 2].entries()) {
      put("a", { edit, round });
      await run();
    }
    expect(seen.notices).toEqual(["Lasting", "Lasting"]);
  });

  test("a notice is recorded once, and again only after it has been absent", async () => {
    const { controller, seen, put, run } = setUp(({ spec }) => ({ notices: spec.reasons.map(warning) }));
    await controller.start();
    for (const reasons of [["A"], ["A", "B"], ["B"], ["A", "B"]]) {
      put("a", { reasons });
      await run();
    }
    expect(seen.notices).toEqual(["A", "B", "A"]);
  });

  test("a revision has the ports of all plans, and a front's mark although a later plan lacks it", async () => {
    const { controller, seen, put } = setUp(({ metadata, spec }) => ({
      revisions: [{ ...revision(metadata.name), ...spec }],
    }));
    put("a", { bypassedBy: "db" });
    put("b");
    await controller.start();
    expect([...seen.revisions.values()]).toMatchObject([{ bypassedBy: "db", ports: [{ name: "a" }, { name: "b" }] }]);
  });
});

describe("an exception", () => {
  const plan = ({ spec }) => ({
    revisions: [revision("http")],
    certificates: [{ hosts: [] }],
    routes: ["r"],
    writes: spec.done ? [] : [mark("a")],
  });

  test.each(["revision", "certificates", "routes"])("in setting the %s is retried, and writes wait", async (effect) => {
    const { controller, clock, faults, seen, world, put, run, writes } = setUp(plan, {
      write: () => put("a", { done: true }),
    });
    world.failures[effect] = 3;
    put("a");
    await controller.start();
    await run(250);
    expect([writes(), seen.notices]).toEqual([0, ["InternalError"]]);
    await run(1_000);
    expect(seen.calls).toEqual(["revision", "routes r", "write a"]);
    expect([faults.counts.effect, clock.pendingTimers]).toEqual([3, 0]);
  });

  test.each(["revision", "routes"])("in removing the %s of a deleted object is retried", async (effect) => {
    const { controller, clock, seen, world, put, run } = setUp(plan);
    put("a", { done: true });
    await controller.start();
    world.failures[effect] = 1;
    controller.removed(ref("a"));
    await run(1_000);
    expect([seen.calls.slice(2), clock.pendingTimers]).toEqual([["routes ", "no revision"], 0]);
  });

  test("in following a Secret is retried", async () => {
    const { controller, seen, world, put, run } = setUp((_, view) => ({ routes: [view.get("Secret", "ns", "tls")] }));
    world.failures.secret = 1;
    put("a");
    void controller.start();
    await run(1_000);
    expect([...seen.secrets]).toEqual(["tls"]);
  });

  test("that lasts is retried ever more slowly, and one that passes needs no change to be mended", async () => {
    let broken = true;
    const { controller, clock, faults, seen, put, run } = setUp(() => {
      if (broken) throw new Error("broke");
      return { routes: ["r"] };
    });
    put("a");
    await controller.start();
    expect((await run(600_000)).length).toBeWithin(10, 20);
    expect([seen.notices, faults.counts.plan > 10]).toEqual([["PlanFailed"], true]);
    broken = false;
    await run(60_000);
    expect([seen.calls, clock.pendingTimers]).toEqual([["routes r"], 0]);
  });
});
