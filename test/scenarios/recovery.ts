import { describe, expect, test } from "bun:test";
import { ASLEEP } from "../support/reports.ts";
import { quick, stepsOn } from "./stage.ts";

const LAST_OUTPUT = expect.stringContaining("crashing on purpose");

export function recovery(stage) {
  const { until, revisionIs, serviceIs, hasEvent, release } = stepsOn(stage);

  describe("a revision that was Ready can become not Ready, and recover", () => {
    test.concurrent("a wake-up that crashes is refused, shown and remembered, and mends by itself", async () => {
      const fuse = stage.fuse("relapse");
      const container = stage.app({ NAME: "v2", EXIT_CODE: 7 });
      container.env.push(...fuse.env);
      await release(quick("relapse", stage.app({ NAME: "v1" })));
      await release(quick("relapse", container), "relapse-00002");
      await revisionIs("relapse-00002", ASLEEP);

      await fuse.blow();
      const { status, headers } = await stage.request("relapse");
      expect([status, headers["rouse-error"]]).toEqual([503, "revision-failed"]);
      const failure = { ready: "False", reason: "ExitCode7", message: LAST_OUTPUT };
      await revisionIs("relapse-00002", failure);
      await serviceIs("relapse", {
        ready: "False",
        message: LAST_OUTPUT,
        conditions: expect.arrayContaining([expect.objectContaining({ type: "ConfigurationsReady", status: "False" })]),
        latestReadyRevisionName: "relapse-00002",
        traffic: [{ revisionName: "relapse-00002", percent: 100 }],
      });
      await hasEvent("relapse-00002", { reason: "ExitCode7", message: LAST_OUTPUT });
      await revisionIs("relapse-00002", { ...failure, scale: { desired: 0 } });

      await fuse.mend();
      await serviceIs("relapse", { ready: "True", latestCreatedRevisionName: "relapse-00002" });
      expect((await stage.request("relapse")).json.name).toBe("v2");
    });

    test.concurrent("the first crash after a wake-up is one log line and an Event", async () => {
      await release(quick("once", stage.app(), { scaling: { "initial-scale": 0, window: "60s" } }));
      expect((await stage.request("once", "/crash?code=9", { method: "POST" })).status).toBe(502);
      await hasEvent("once-00001", { reason: "ExitCode9", message: LAST_OUTPUT });
      await revisionIs("once-00001", { ready: "True", instances: [{ restarts: 1, state: "ready" }] });
      await until(() => stage.crashLines("once-00001"), [{ reason: "ExitCode9" }]);
      expect((await stage.request("once")).status).toBe(200);
    });

    test.concurrent("a crash that leaves another instance ready does not change the status", async () => {
      await release(quick("pair", stage.app(), { scaling: { "min-scale": 2 } }));
      await stage.request("pair", "/crash", { method: "POST" });
      await hasEvent("pair-00001", { reason: "ExitCode1" });
      expect(await stage.revision("pair-00001")).toMatchObject({ ready: "True" });
      expect((await stage.request("pair")).status).toBe(200);
    });
  });
}
