import { expect, test } from "bun:test";
import { Diagnosis } from "../../../src/platform/kubernetes/workload/diagnosis.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

test("a running pod's earlier exit is known at the first look, and a later one comes with its output", async () => {
  const clock = new SimulatedClock();
  const api = { clock, text: async () => "no database", json: async () => ({ items: [] }) };
  const diagnosis = new Diagnosis(api, () => {});
  const restarted = (id) => ({
    metadata: { namespace: "default", name: "web" },
    facts: { id: "web", running: true, ownerReady: true },
    exit: { id, container: "app", reason: "ExitCode1", exitCode: 1, atMs: clock.nowMs() },
  });
  diagnosis.follow([restarted("earlier")]);
  expect(diagnosis.crash(restarted())?.id).toBe("earlier");
  diagnosis.follow([restarted("later")]);
  await clock.advance(1);
  expect(diagnosis.crash(restarted())).toMatchObject({ id: "later", message: "Container failed with: no database" });
});
