import { describe, expect, test } from "bun:test";
import { tally, times } from "../support/request.ts";
import { quick, stepsOn } from "./stage.ts";

export const WITH_ROLLBACK = { metadata: { annotations: { "rouse.dev/rollback": "true" } } };

export function rollback(stage) {
  const { until, revisionIs, serviceIs, hasEvent, release } = stepsOn(stage);

  async function releaseTwo(name, env, fields = WITH_ROLLBACK) {
    await release(quick(name, stage.app({ NAME: "v1" }), fields));
    expect((await stage.request(name)).json.name).toBe("v1");
    await release(quick(name, stage.app({ NAME: "v2", ...env }), fields), `${name}-00002`);
  }

  describe("rollback", () => {
    test.concurrent.each([
      ["get 5xx", "errors", 500, "5xx"],
      ["crash it", "crashes", "crash", "crashed"],
    ])(
      "traffic goes back when real requests %s, and the next revision starts afresh",
      async (_, name, ON_REQUEST, why) => {
        await releaseTwo(name, { ON_REQUEST });
        await until(() => stage.request(name, "/", { method: "POST" }), { status: 200, json: { name: "v1" } });
        const explained = { reason: "RolledBack", message: expect.stringContaining(why) };
        await serviceIs(name, {
          ...explained,
          ready: "False",
          latestCreatedRevisionName: `${name}-00002`,
          traffic: [{ revisionName: `${name}-00001`, percent: 100 }],
        });
        await hasEvent(name, explained);

        await release(quick(name, stage.app({ NAME: "v3" }), WITH_ROLLBACK), `${name}-00003`);
        expect((await stage.request(name)).json.name).toBe("v3");
      },
    );

    test.concurrent("one bad request among good ones changes nothing", async () => {
      await releaseTwo("blip", {}, { ...WITH_ROLLBACK, scaling: { "min-scale": 1 } });
      expect((await stage.request("blip", "/?status=500")).status).toBe(500);
      // A GET on a pooled connection is sent again, so this one request may crash it twice.
      expect((await stage.request("blip", "/crash")).status).toBeGreaterThanOrEqual(502);
      await hasEvent("blip-00002", { reason: "ExitCode1" });
      await revisionIs("blip-00002", { ready: "True", instances: [{ state: "ready" }] });
      const answers = await times(20, () => stage.request("blip"));
      expect(tally(answers.map(({ json }) => json?.name))).toEqual({ v2: 20 });
      await serviceIs("blip", { ready: "True", latestReadyRevisionName: "blip-00002" });
    });

    test.concurrent("it is off unless asked for", async () => {
      await releaseTwo("stay", { ON_REQUEST: 500 }, {});
      for (let round = 0; round < 20; round++) expect((await stage.request("stay")).json.name).toBe("v2");
      expect(await stage.service("stay")).toMatchObject({ ready: "True", latestReadyRevisionName: "stay-00002" });
    });
  });
}
