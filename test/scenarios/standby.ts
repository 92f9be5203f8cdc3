import { describe, expect, test } from "bun:test";
import { ASLEEP } from "../support/reports.ts";
import { healthProbe, quick, stepsOn } from "./stage.ts";

export function standby(stage) {
  const { revisionIs, release } = stepsOn(stage);

  describe("standby", () => {
    test.concurrent("the last instance answers from standby with no cold start, and an old revision sleeps", async () => {
      const annotations = { "rouse.dev/standby": "always", "rouse.dev/no-wake-agents": "monitor" };
      const fields = {
        resources: { requests: { cpu: "50m" } },
        livenessProbe: healthProbe("live", { timeoutSeconds: 5 }),
      };
      await release(quick("ready", stage.app({}, fields), { annotations }));
      const onStandby = { state: "standby", scale: { desired: 1, ready: 1 } };
      const { instances } = await revisionIs("ready-00001", onStandby);

      const monitor = await stage.request("ready", "/", { headers: { "user-agent": "monitor" } });
      expect(monitor).toMatchObject({ status: 503, headers: { "rouse-error": "asleep" } });
      expect(await stage.request("ready")).toMatchObject({ status: 200, json: { requests: 1 } });
      await revisionIs("ready-00001", { instances: [{ name: instances[0].name, restarts: 0 }] });
      expect(await stage.history("ready-00001")).toMatchObject({ coldStarts: [], wakeUps: [] });

      await release(quick("ready", stage.app({ NAME: "v2" }, fields), { annotations }), "ready-00002");
      await revisionIs("ready-00001", ASLEEP);
      await revisionIs("ready-00002", onStandby);
    });
  });
}
