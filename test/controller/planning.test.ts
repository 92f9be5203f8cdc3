import { describe, expect, test } from "bun:test";
import { mark, ref, setUp, warning } from "./rig.ts";

describe("planning", () => {
  test("a plan stays in effect while a Secret that its object newly names is loading", async () => {
    const { controller, seen, put, run } = setUp(({ spec }, view) => ({
      routes: !spec.secret || view.get("Secret", "ns", spec.secret) ? [spec.route] : [],
    }));
    put("a", { route: "old" });
    await controller.start();
    put("a", { route: "new", secret: "tls" });
    await run(100);
    put("tls", {}, "Secret");
    await run(100);
    expect(seen.calls).toEqual(["routes old", "routes new"]);
  });

  test("an object that names one Secret after another cannot keep its old plan in effect", async () => {
    const { controller, seen, put, run } = setUp(({ spec }, view) => ({
      routes: [spec.secret && !view.get("Secret", "ns", spec.secret) ? "refused" : "open"],
    }));
    put("a");
    await controller.start();
    for (const secret of "abcd") {
      put("a", { secret });
      await run(1_500);
    }
    expect(seen.calls).toEqual(["routes open", "routes refused"]);
  });

  test("a change among 5,000 objects plans only its readers, and an idle controller has no timer", async () => {
    const { controller, clock, put, run } = setUp(({ metadata }, view) => {
      view.get("Service", "ns", metadata.name);
      return {};
    });
    for (let n = 0; n < 5_000; n++) put(`app-${n}`);
    await controller.start();
    put("app-77", {}, "Service");
    put("unread", {}, "Service");
    expect(await run()).toEqual(["app-77"]);
    expect(clock.pendingTimers).toBe(0);
  });

  test("ports open once every route is in effect and before any write, and close with their object", async () => {
    const { controller, seen, put, run } = setUp(({ metadata: { name } }) =>
      name === "edge" ? { ports: [80], writes: [mark(name)] } : { routes: [name] },
    );
    put("edge");
    put("web");
    const started = controller.start();
    await run();
    await started;
    expect(seen.calls.slice(0, 3)).toEqual(["routes web", "ports 80", "write edge"]);
    controller.removed(ref("edge"));
    await run();
    expect(seen.calls.at(-1)).toBe("ports ");
  });

  test("a reader of a spec is planned again only when its object comes, goes or has a new generation", async () => {
    const { controller, seen, put, run } = setUp((_, view) => ({
      routes: [view.getSpec("Gateway", "ns", "edge") ?? "none"],
    }));
    const change = (uid, generation, spec) => {
      controller.changed("Gateway", { metadata: { namespace: "ns", name: "edge", uid, generation }, spec });
      return run();
    };
    put("a");
    await controller.start();
    await change("u", 1, "first");
    expect(await change("u", 1, "first")).toEqual([]);
    await change("u", 2, "edited");
    await change("v", 2, "replaced");
    controller.removed(ref("edge", "Gateway"));
    await run();
    expect(seen.calls).toEqual(["none", "first", "edited", "replaced", "none"].map((spec) => `routes ${spec}`));
  });

  test("an index follows objects that join it, leave it and break its key function", async () => {
    const byTeam = { kind: "Service", keys: ({ spec }) => [spec.team.toLowerCase()] };
    const { controller, seen, put, run } = setUp((_, view) => ({
      routes: view.find(byTeam, "red").map(({ metadata }) => metadata.name),
    }));
    put("a");
    put("z", { team: "red" }, "Service");
    await controller.start();
    put("y", { team: "red" }, "Service");
    put("broken", {}, "Service");
    await run();
    put("z", { team: "blue" }, "Service");
    await run();
    put("z", { team: "green" }, "Service");
    expect(await run()).toEqual([]);
    expect(seen.calls).toEqual(["routes z", "routes y,z", "routes y"]);
  });

  test("slow plans leave the event loop free between slices", async () => {
    let spentMs = 0;
    const { controller, clock, seen, put } = setUp(() => {
      spentMs += 1;
      return {};
    });
    const nowMs = clock.nowMs.bind(clock);
    clock.nowMs = () => nowMs() + spentMs;
    for (let n = 0; n < 100; n++) put(`app-${n}`);
    const started = controller.start();
    expect(seen.planned).toHaveLength(4);
    await clock.advance(0);
    await started;
    expect(seen.planned).toHaveLength(100);
  });

  test("a plan is made again at its time, and for news of its revision or of peers", async () => {
    const { controller, clock, world, put, run } = setUp(({ spec }, view) => {
      if (spec.revision) view.revisionStatus(spec.revision);
      if (spec.peers) view.servedByPeers(ref("peered"), []);
      return view.nowMs < spec.atMs ? { againAtMs: spec.atMs } : {};
    });
    put("timed", { atMs: clock.nowMs() + 1_000 });
    put("watching", { revision: "Revision/ns/r" });
    put("peered", { peers: true });
    await controller.start();
    expect(await run(999)).toEqual([]);
    expect(await run(1)).toEqual(["timed"]);
    controller.revisionChanged("Revision/ns/r");
    expect(await run()).toEqual(["watching"]);
    world.peersServe = true;
    controller.peersChanged();
    expect(await run()).toEqual(["peered"]);
    controller.peersChanged();
    expect(await run()).toEqual([]);
  });

  test("a planner that throws keeps its last routes, and affects no other object or planner", async () => {
    const { controller, seen, put, run } = setUp([
      ({ metadata, spec }) => ({ routes: [`${metadata.name}:${spec.host.toLowerCase()}`] }),
      ({ spec }) => ({ routes: spec.extra ?? [] }),
    ]);
    put("a", { host: "one" });
    await controller.start();
    put("a", { extra: ["more"] });
    put("b", { host: "two" });
    await run();
    expect(seen.calls).toEqual(["routes a:one", "routes a:one,more", "routes b:two"]);
    expect(seen.notices).toEqual(["PlanFailed"]);
    expect(seen.errors).toEqual(["planning failed"]);
  });
});

describe("secrets", () => {
  const plan = ({ spec }, view) => {
    const missing = spec.secret && !view.get("Secret", "ns", spec.secret);
    return { notices: missing ? [warning("Missing")] : [] };
  };

  test("one is followed while some plan reads it, and forgotten after", async () => {
    const { controller, seen, put, run } = setUp(plan);
    await controller.start();
    put("a", { secret: "tls" });
    put("b", { secret: "tls" });
    await run();
    put("tls", {}, "Secret");
    controller.removed(ref("a"));
    await run();
    expect([...seen.secrets]).toEqual(["tls"]);
    expect(seen.notices).toEqual([]);
    put("b");
    await run();
    expect([...seen.secrets]).toEqual([]);
    put("b", { secret: "tls" });
    await run(5_000);
    expect(seen.notices).toEqual(["Missing"]);
  });

  test("the start waits to hear whether one exists", async () => {
    const { controller, seen, put, run } = setUp(plan);
    let started = false;
    put("a", { secret: "tls" });
    controller.start().then(() => {
      started = true;
    });
    await run(1_000);
    expect([started, seen.notices]).toEqual([false, []]);
    controller.removed(ref("tls", "Secret"));
    await run();
    expect([started, seen.notices]).toEqual([true, ["Missing"]]);
  });
});
