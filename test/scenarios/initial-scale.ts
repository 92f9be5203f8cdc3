import { describe, expect, test } from "bun:test";
import { ASLEEP } from "../support/reports.ts";
import { steadyLoad, tally } from "../support/request.ts";
import { deadline, healthProbe, quick, stepsOn } from "./stage.ts";

export function initialScale(stage) {
  const { revisionIs, serviceIs, setHealth, release } = stepsOn(stage);
  /** Each of its instances is ready only once the test says so. */
  const waitingApp = (env) => stage.app({ UNHEALTHY: "ready", ...env }, { readinessProbe: healthProbe("ready") });

  describe("initial scale, zero included", () => {
    test.concurrent("with 0 a revision is Ready and inactive with no instance, and wakes on a request", async () => {
      await release(quick("zero", stage.app(), { scaling: { "initial-scale": 0 } }));
      const inactive = expect.objectContaining({ type: "Active", status: "False", reason: "NoTraffic" });
      await revisionIs("zero-00001", { ...ASLEEP, conditions: expect.arrayContaining([inactive]) });
      expect((await stage.history("zero-00001")).decisions).toEqual([]);
      expect(await stage.request("zero")).toMatchObject({ status: 200, json: { requests: 1 } });
    });

    test.concurrent("with 3 it is Ready once 3 are ready together, and a later wake-up starts 1", async () => {
      const revision = "three-00001";
      await stage.apply(quick("three", waitingApp(), { scaling: { "initial-scale": 3 } }));
      await revisionIs(revision, { instances: [{}, {}, {}] });
      for (const index of [0, 1]) await setHealth(revision, "ready", true, index);
      await revisionIs(revision, { scale: { ready: 2 } });
      await setHealth(revision, "ready", false, 0);
      await revisionIs(revision, { scale: { ready: 1 } });
      await setHealth(revision, "ready", true, 2);
      await revisionIs(revision, { scale: { ready: 2 } });
      // Longer than `min-ready`. By now each of the three has been ready, but never all at once.
      await Bun.sleep(1_500);
      expect(await stage.revision(revision)).toMatchObject({ ready: "Unknown", scale: { desired: 3 } });
      await setHealth(revision, "ready", true, 0);
      await serviceIs("three", { ready: "True" });

      await revisionIs(revision, ASLEEP);
      const answer = stage.request("three");
      await setHealth(revision, "ready", true);
      expect((await answer).status).toBe(200);
      expect(await stage.revision(revision)).toMatchObject({ scale: { desired: 1 }, instances: [{}] });
    });

    test.concurrent("if only 2 of 5 get ready, the traffic stays where it is and the deadline ends it", async () => {
      await release(quick("partial", stage.app({ NAME: "v1" })));
      await using load = steadyLoad(() => stage.request("partial"), 1);
      const settings = { scaling: { "initial-scale": 5 }, annotations: deadline(stage.startSeconds) };
      await stage.apply(quick("partial", waitingApp({ NAME: "v2" }), settings));
      await revisionIs("partial-00002", { instances: [{}, {}, {}, {}, {}] });
      for (const index of [0, 1]) await setHealth("partial-00002", "ready", true, index);
      const message = expect.stringContaining("2 of 5");
      await revisionIs("partial-00002", { ready: "False", reason: "ProgressDeadlineExceeded", message });
      const answers = await load.stop();
      expect(tally(answers.map(({ status, json }) => json?.name ?? status))).toEqual({ v1: answers.length });
    });
  });
}
