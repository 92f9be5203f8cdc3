import { describe, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { steadyLoad, tally, times } from "../support/request.ts";
import { knativeService } from "../support/workload.ts";
import { deadline, quick, stepsOn } from "./stage.ts";

const TRIALS = 20;
/** Python takes a whole core to start. Twenty that restart over and over would leave the gateway none on a small machine. */
const GUNICORNS_AT_ONCE = 4;

export function crashLoops(stage) {
  const { until, revisionIs, serviceIs, release } = stepsOn(stage);

  /** Runs twenty Services, with the default `min-ready`, and counts those that were ever Ready. */
  async function countReady(prefix, container, settle, atOnce = TRIALS) {
    let started = 0;
    let ready = 0;
    await times(Math.min(stage.startsAtOnce, atOnce), async () => {
      while (started < TRIALS) {
        const name = `${prefix}-${started++}`;
        await stage.apply(knativeService(name, { containers: [container] }));
        await using _ = { [Symbol.asyncDispose]: async () => stage.remove(name) };
        await settle(name, `${name}-00001`);
        // This name never goes back, so it would show even a moment of readiness.
        if ((await stage.service(name)).latestReadyRevisionName) ready++;
      }
    });
    return ready;
  }

  const crashed = (count, reason, text) => async (name, revision) => {
    await until(() => stage.crashLines(revision).slice(0, count), Array(count).fill({ reason }));
    await revisionIs(revision, { ready: "False", reason, message: expect.stringContaining(text) });
    await serviceIs(name, { ready: "False" });
  };

  // One after another: each starts twenty instances.
  describe("a crash loop is never Ready", () => {
    test("0 of 20 that answer briefly and exit", async () => {
      const settle = crashed(2, "ExitCode1", "crashing on purpose");
      expect(await countReady("brief", stage.app({ CRASH_AFTER_MS: 2_000 }), settle)).toBe(0);
    });

    test("0 of 20 that accept without answering", async () => {
      const settle = async (_, revision) => {
        await eventually(async () => {
          const [hostname, port] = (await stage.revision(revision)).instances[0].address.split(":");
          (await Bun.connect({ hostname, port: Number(port), socket: { data() {} } })).end();
        });
        // Longer than `min-ready`, after which an open port would have been taken for readiness.
        await Bun.sleep(4_000);
        expect(await stage.revision(revision)).toMatchObject({ ready: "Unknown", instances: [{ state: "probing" }] });
      };
      expect(await countReady("silent", stage.app({ SILENT_MS: Infinity }), settle)).toBe(0);
    });

    test.if(stage.hasGunicorn)("0 of 20 gunicorns whose application has a syntax error (needs gunicorn)", async () => {
      expect(
        await countReady("typo", stage.gunicorn("broken"), crashed(1, "ExitCode3", "boot"), GUNICORNS_AT_ONCE),
      ).toBe(0);
    });

    test.if(stage.hasGunicorn)("20 of 20 healthy gunicorns are Ready (needs gunicorn)", async () => {
      const settle = async (name) => {
        await serviceIs(name, { ready: "True" });
        expect(await stage.request(name)).toMatchObject({ status: 200, text: "ok" });
      };
      expect(await countReady("sound", stage.gunicorn("healthy"), settle)).toBe(TRIALS);
    });

    test.concurrent.each([
      ["answers briefly and exits", "flash", { CRASH_AFTER_MS: 2_000 }, {}, "ExitCode1"],
      ["accepts without answering", "mute", { SILENT_MS: Infinity }, deadline(6), "ProgressDeadlineExceeded"],
    ])("the old revision keeps the traffic from one that %s", async (_, name, env, annotations, reason) => {
      await release(quick(name, stage.app({ NAME: "v1" })));
      await using load = steadyLoad(() => stage.request(name), 2);
      await stage.apply(knativeService(name, { containers: [stage.app({ NAME: "v2", ...env })], annotations }));
      await revisionIs(`${name}-00002`, { ready: "False", reason });
      await serviceIs(name, { ready: "False", latestReadyRevisionName: `${name}-00001` });
      const answers = await load.stop();
      expect(tally(answers.map(({ status, json }) => json?.name ?? status))).toEqual({ v1: answers.length });
    });

    test.concurrent("the wait never delays a held request", async () => {
      await stage.apply(quick("unproven", stage.app(), { annotations: { "rouse.dev/min-ready": "300s" } }));
      await until(() => stage.request("unproven"), { status: 200 });
      expect(await stage.revision("unproven-00001")).toMatchObject({ ready: "Unknown" });
    });
  });
}
