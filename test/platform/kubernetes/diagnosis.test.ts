import { describe, expect, test } from "bun:test";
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

describe("a restart whose exit the pod's status does not show", () => {
  const pod = (restarts, facts, exit) => ({
    metadata: { namespace: "default", name: "web" },
    facts: { id: "web", running: true, ownerReady: true, restarts, ...facts },
    exit,
    exitLost: restarts > 0 && !exit,
  });
  const exit = { id: "first", container: "app", reason: "ExitCode9", exitCode: 9, atMs: 0, output: "no database" };

  /** The crash that is known after each of these versions of a pod. */
  async function crashesAfter(...versions) {
    const clock = new SimulatedClock();
    const diagnosis = new Diagnosis({ clock, json: async () => ({ items: [] }) }, () => {});
    const crashes = [];
    for (const version of versions) {
      diagnosis.follow([version]);
      await clock.advance(1);
      crashes.push(diagnosis.crash(version));
    }
    return crashes;
  }

  test("is one crash each time", async () => {
    const [before, first, again, second] = await crashesAfter(pod(0), pod(1), pod(1), pod(2));
    expect(before).toBeUndefined();
    expect([first.reason, second.reason]).toEqual(["ExitCodeUnknown", "ExitCodeUnknown"]);
    expect(again).toEqual(first);
    expect(second.id).not.toBe(first.id);
  });

  test.each([
    ["before the restart", pod(0, { running: false }, exit)],
    ["after the restart", pod(1, {}, exit)],
  ])("is no second crash if the exit was seen %s", async (_, withExit) => {
    const crashes = await crashesAfter(pod(0), withExit, pod(1), pod(2));
    expect(crashes.map((crash) => crash?.reason)).toEqual([undefined, "ExitCode9", "ExitCode9", "ExitCodeUnknown"]);
  });

  test("is no crash in a pod that is being deleted", async () => {
    expect(await crashesAfter(pod(0), pod(1, { terminating: true }))).toEqual([undefined, undefined]);
  });
});
