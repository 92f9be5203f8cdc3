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

test("a crash whose output cannot be had in time is told at once, and again with its output", async () => {
  const clock = new SimulatedClock();
  const answers = [() => Promise.reject(new Error("timed out")), async () => "unable to retrieve container logs for x"];
  const text = ({ query }) => answers.shift()?.() ?? Promise.resolve(query.previous ? "no database" : "another run");
  const diagnosis = new Diagnosis({ clock, text, json: async () => ({ items: [] }) }, () => {});
  const crashed = (previous) => ({
    metadata: { namespace: "default", name: "web" },
    facts: { id: "web", running: false },
    exit: { id: "first", container: "app", reason: "ExitCode1", exitCode: 1, atMs: 0, previous },
  });
  diagnosis.follow([crashed(false)]);
  await clock.advance(1);
  expect(diagnosis.crash(crashed()).message).toBe("Container app exited with code 1");
  diagnosis.follow([crashed(true)]);
  await clock.advance(5_000);
  expect(diagnosis.crash(crashed())).toMatchObject({ id: "first", message: "Container failed with: no database" });
});
