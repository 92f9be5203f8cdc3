import { expect, test } from "bun:test";
import { ContainerHealth } from "../../../src/platform/local/container-health.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

/** Each probe is named by its path, and passes while `passing` holds that name. */
function watch(probes, ...passingAtFirst) {
  const clock = new SimulatedClock(0);
  const seen = { passing: new Set(passingAtFirst), attempts: [], kills: [], faults: [], instead: [] };
  const spec = Object.fromEntries(
    Object.entries(probes).map(([name, timing]) => [`${name}Probe`, { httpGet: { path: name }, ...timing }]),
  );
  async function attempt({ httpGet: { path } }) {
    seen.attempts.push(`${path}@${clock.nowMs() / 1000}`);
    if (seen.instead.length > 0) return seen.instead.shift()();
    return seen.passing.has(path) ? { ok: true } : { ok: false, detail: "status 503" };
  }
  const host = { clock, attempt, changed() {}, fault: (error) => void seen.faults.push(error.message) };
  const health = new ContainerHealth(spec, host, () => seen.kills.push(clock.nowMs()));
  return { ...seen, clock, health };
}

test("with no probes, a container that runs is ready", () => {
  expect(watch({}).health).toMatchObject({ started: true, ready: true });
});

test("a probe waits for its delay, then repeats every 10 s by default", async () => {
  const { clock, attempts } = watch({ readiness: { initialDelaySeconds: 3 } });
  await clock.advance(25_000);
  expect(attempts).toEqual(["readiness@3", "readiness@13", "readiness@23"]);
});

test("no other probe runs before the startup probe passes, and it does not run after", async () => {
  const timing = { periodSeconds: 1, failureThreshold: 10 };
  const probes = { startup: timing, readiness: timing, liveness: { ...timing, initialDelaySeconds: 3 } };
  const { clock, attempts, passing, health } = watch(probes, "readiness", "liveness");
  await clock.advance(1_500);
  expect(health).toMatchObject({ started: false, ready: false, failure: "Startup probe failed: status 503" });
  passing.add("startup");
  await clock.advance(1_500);
  expect(attempts.sort()).toEqual(["liveness@3", "readiness@2", "readiness@3", "startup@0", "startup@1", "startup@2"]);
  expect(health).toMatchObject({ started: true, ready: true, failure: undefined });
});

test.each(["startup", "liveness"])("three failures of a %s probe end the container, once", async (name) => {
  const { clock, kills, health } = watch({ [name]: { periodSeconds: 2 } });
  await clock.advance(60_000);
  expect(kills).toEqual([4_000]);
  expect(health).toMatchObject({ fatal: true, ready: false });
  expect(clock.pendingTimers).toBe(0);
});

test("readiness changes only after a threshold of like results in a row, and never ends the container", async () => {
  const { clock, passing, health, kills } = watch({
    readiness: { initialDelaySeconds: 1, periodSeconds: 1, successThreshold: 2, failureThreshold: 3 },
  });
  let verdicts = "";
  for (const result of "+-++--+----++") {
    passing[result === "+" ? "add" : "delete"]("readiness");
    await clock.advance(1_000);
    verdicts += health.ready ? "R" : ".";
  }
  expect(verdicts).toBe("...RRRRRR...R");
  expect(kills).toEqual([]);
});

test("stopping leaves no timer", async () => {
  const { clock, health } = watch({ readiness: {}, liveness: {} });
  await clock.advance(1_000);
  health.stop();
  expect(clock.pendingTimers).toBe(0);
});

const CLOUD_RUN = { timeoutSeconds: 240, periodSeconds: 240, failureThreshold: 1 };

test("a startup probe with a long period and one try passes within a second of the program", async () => {
  const { clock, passing, health, kills } = watch({ startup: CLOUD_RUN });
  await clock.advance(2_500);
  passing.add("startup");
  await clock.advance(500);
  expect([health.ready, kills]).toEqual([true, []]);
});

test.each([
  ["startup", CLOUD_RUN, 240_000],
  ["startup", { initialDelaySeconds: 8, periodSeconds: 5, failureThreshold: 15 }, 78_000],
  ["liveness", { failureThreshold: 1 }, 10_000],
])("a %s probe with %j gives a start %d ms", async (name, timing, limitMs) => {
  const { clock, kills } = watch({ [name]: timing });
  await clock.advance(300_000);
  expect(kills).toEqual([limitMs]);
});

test.each([
  ["throws", () => Promise.reject(new Error("bug")), 5],
  ["finds the gateway out of descriptors", () => ({ ok: false, detail: "EMFILE", local: true }), 0],
])("a probe that %s counts for nothing, and is tried again", async (_, outcome, reported) => {
  const { clock, instead, faults, kills } = watch({ liveness: { periodSeconds: 1 } });
  instead.push(...Array(5).fill(outcome));
  await clock.advance(60_000);
  expect([faults.length, kills]).toEqual([reported, [7_000]]);
});

test("probes pause with their container, which stays ready, and go on one period after it is continued", async () => {
  const probes = { readiness: { periodSeconds: 2 }, liveness: { periodSeconds: 2, failureThreshold: 1 } };
  const { clock, attempts, passing, kills, health } = watch(probes, "readiness", "liveness");
  await clock.advance(1_000);
  health.stop();
  passing.clear();
  await clock.advance(59_000);
  expect([attempts.length, health.ready, clock.pendingTimers]).toEqual([2, true, 0]);
  health.resume();
  await clock.advance(5_000);
  expect(kills).toEqual([62_000]);
});
