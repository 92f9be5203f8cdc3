import { describe, expect, test } from "bun:test";
import { WriteError } from "../../src/model/platform.ts";
import { mark, ref, setUp, warning } from "./rig.ts";

describe("writes", () => {
  const wantsOne = ({ metadata, spec }) => ({ writes: spec.done ? [] : [mark(metadata.name)] });
  const reported = ({ reports }) => reports.list().flatMap(({ problems }) => problems.map(({ reason }) => reason));

  test("a follower serves but says nothing until it leads, and stops between two writes when it no longer does", async () => {
    const { controller, seen, put, run, setLeader } = setUp(
      () => ({ routes: ["r"], writes: [mark("a"), mark("b")], notices: [warning("A")] }),
      { leader: false, write: () => setLeader(false) },
    );
    put("a");
    await controller.start();
    await run(60_000);
    expect([seen.calls, seen.notices]).toEqual([["routes r"], []]);
    setLeader(true);
    await run(60_000);
    expect([seen.calls, seen.notices]).toEqual([["routes r", "write a"], ["A"]]);
  });

  test("a leader plans again after a change of role only if it had to hold something back", async () => {
    const { controller, put, run, setLeader } = setUp(() => ({ notices: [warning("A")] }));
    put("a");
    await controller.start();
    await run();
    setLeader(true);
    expect(await run()).toEqual([]);
    setLeader(false);
    setLeader(true);
    expect(await run()).toEqual(["a"]);
  });

  test("a bounded number are in flight, one for each object, and `settled` waits for them all", async () => {
    const gate = Promise.withResolvers();
    const { controller, put, run, writes } = setUp(wantsOne, {
      write: ({ ref }) => gate.promise.then(() => put(ref.name, { done: true })),
    });
    for (let n = 0; n < 40; n++) put(`app-${n}`);
    await controller.start();
    const settled = controller.settled().then(writes);
    await run();
    put("app-0", { edited: true });
    await run();
    expect(writes()).toBe(12);
    gate.resolve();
    await run();
    expect(await settled).toBe(40);
  });

  test.each([
    ["stale", 13, []],
    ["unavailable", 16, ["WriteFailed"]],
    ["refused", 6, ["WriteRefused"]],
  ])("one that is %s is tried again with backoff until it succeeds", async (kind, triesInAMinute, notices) => {
    let failing = true;
    const { controller, clock, seen, put, run, writes } = setUp(wantsOne, {
      write() {
        if (failing) throw new WriteError(kind, "no");
        put("a", { done: true });
      },
    });
    put("a");
    await controller.start();
    await run(60_000);
    expect(writes()).toBe(triesInAMinute);
    expect([seen.notices, reported(controller)]).toEqual([notices, notices]);
    failing = false;
    await run(60_000);
    expect([writes(), clock.pendingTimers, reported(controller)]).toEqual([triesInAMinute + 1, 0, []]);
  });

  test("a refusal is reported beside the plan's own problems, for as long as this replica leads", async () => {
    const { controller, put, run, setLeader } = setUp(() => ({ writes: [mark("a")], notices: [warning("A")] }), {
      write: () => Promise.reject(new WriteError("refused", "over quota")),
    });
    put("a");
    await controller.start();
    await run(100);
    expect(reported(controller)).toEqual(["A", "WriteRefused"]);
    setLeader(false);
    expect(reported(controller)).toEqual(["A"]);
  });

  test("one that fails for a few seconds is not worth a warning", async () => {
    const { controller, seen, put, run, writes } = setUp(wantsOne, {
      write() {
        if (writes() <= 6) throw new WriteError("unavailable", "failed calling webhook");
        put("a", { done: true });
      },
    });
    put("a");
    await controller.start();
    await run(60_000);
    expect([writes(), seen.notices]).toEqual([7, []]);
  });

  test("an edit is written at once, however long the last refusal's wait", async () => {
    let refusal: unknown;
    const { controller, put, run, writes } = setUp(
      (object, view) => {
        refusal = view.refusedWrite(ref("a"));
        return wantsOne(object);
      },
      {
        write() {
          if (writes() < 8) throw new WriteError("refused", "over quota");
          put("a", { done: true });
        },
      },
    );
    put("a");
    await controller.start();
    await run(70_000);
    expect([writes(), refusal]).toEqual([7, "over quota"]);
    put("a", { edited: true });
    await run();
    expect([writes(), refusal]).toEqual([8, undefined]);
  });

  test.each(["refused", "unavailable"])("one that stays %s never holds up independent ones", async (kind) => {
    const { controller, put, run, seen } = setUp(
      (_, view) => ({
        writes: [mark("stuck"), ...(view.getSpec("Service", "ns", "b")?.done ? [] : [mark("b")])],
        independentWrites: true,
      }),
      {
        write({ ref }) {
          if (ref.name === "stuck") throw new WriteError(kind, "no");
          put("b", { done: true }, "Service");
        },
      },
    );
    put("a");
    await controller.start();
    for (let change = 0; change < 40; change++) {
      put("b", {}, "Service");
      await run(10);
    }
    expect(seen.calls.filter((call) => call === "write b")).toHaveLength(40);
  });

  test("writes that succeed and change nothing slow down", async () => {
    const { controller, put, run, writes } = setUp(wantsOne, { write: () => put("a") });
    put("a");
    await controller.start();
    await run(60_000);
    expect(writes()).toBe(30);
    controller.stop();
    await run(60_000);
    expect(writes()).toBe(30);
  });
});

describe("repairs", () => {
  const repair = { op: "repair", ref: ref("repair"), resourceVersion: "1", patch: {} };
  const plan = ({ spec }) =>
    spec.broken ? { writes: [mark("full")], repairs: [repair], notices: [warning("W")] } : {};

  test.each([
    [true, "write full", ["W"]],
    [false, "write repair", []],
  ])("when leading is %j, the one call is %j", async (leader, call, notices) => {
    const { controller, seen, put, run } = setUp(plan, { leader, write: () => put("a") });
    await controller.start();
    put("a", { broken: true });
    await run(60_000);
    expect([seen.calls, seen.notices]).toEqual([[call], notices]);
  });

  test("that another replica keeps undoing are made once a second", async () => {
    const { controller, put, run, writes } = setUp(plan, { leader: false, write: () => put("a") });
    await controller.start();
    for (let step = 0; step < 95; step++) {
      put("a", { broken: true });
      await run(100);
    }
    expect(writes()).toBe(10);
  });
});
