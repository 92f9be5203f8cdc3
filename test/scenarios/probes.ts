import { describe, expect, test } from "bun:test";
import { deadline, healthProbe, quick, stepsOn } from "./stage.ts";

const PATIENT = { failureThreshold: 100 };
const STAYS_UP = { scaling: { "min-scale": 1 } };

export function probes(stage) {
  const { until, revisionIs, serviceIs, counters, setHealth, hasEvent, release } = stepsOn(stage);

  /** An exec probe of one of the serving container's health checks. */
  function execProbe(check) {
    const url = `"http://127.0.0.1:" + (Bun.env.SERVING_PORT ?? (+Bun.env.PORT || 8080)) + "/health/${check}"`;
    const command = [stage.bun, "-e", `process.exit((await fetch(${url})).ok ? 0 : 1)`];
    return { exec: { command }, periodSeconds: 1, timeoutSeconds: 10 };
  }

  /** Sends a request, and shows that it waits for as long as `check` fails. Returns what the instance saw meanwhile. */
  async function expectHeldUntilPassing(name, check) {
    const revision = `${name}-00001`;
    const answer = stage.request(name);
    await revisionIs(revision, { queued: 1 });
    const failed = (await counters(revision)).healthChecks[check] ?? 0;
    const probedTwiceMore = async () => (await counters(revision)).healthChecks[check] >= failed + 2;
    await until(async () => ({ probed: await probedTwiceMore() }), { probed: true });
    const meanwhile = await counters(revision);
    expect(meanwhile.requests).toBe(0);
    await setHealth(revision, check, true);
    expect(await answer).toMatchObject({ status: 200, json: { requests: 1 } });
    return meanwhile;
  }

  describe("startup probes", () => {
    test.concurrent("until one passes there is no traffic and no other probe, after a restart too", async () => {
      const declared = {
        startupProbe: healthProbe("startup", PATIENT),
        readinessProbe: healthProbe("ready"),
        livenessProbe: healthProbe("live", { timeoutSeconds: 10 }),
      };
      await release(
        quick("startup", stage.app({ UNHEALTHY: "startup" }, declared), {
          scaling: { "initial-scale": 0, window: "60s" },
        }),
      );
      expect(Object.keys((await expectHeldUntilPassing("startup", "startup")).healthChecks)).toEqual(["startup"]);

      expect((await stage.request("startup", "/crash", { method: "POST" })).status).toBe(502);
      await revisionIs("startup-00001", { instances: [{ restarts: 1 }] });
      expect(Object.keys((await expectHeldUntilPassing("startup", "startup")).healthChecks)).toEqual(["startup"]);
    });

    test.concurrent("one does not extend the progress deadline, and a longer budget is warned of", async () => {
      const container = stage.app({ UNHEALTHY: "startup" }, { startupProbe: healthProbe("startup", PATIENT) });
      await stage.apply(quick("budget", container, { annotations: deadline(5) }));
      await hasEvent("budget", { message: expect.stringMatching(/startupProbe.*deadline/) });
      await revisionIs("budget-00001", { ready: "False", reason: "ProgressDeadlineExceeded" });
    });

    test.concurrent("an exec readiness probe holds traffic back in the same way", async () => {
      const container = stage.app({ UNHEALTHY: "exec" }, { readinessProbe: execProbe("exec") });
      await release(quick("exec", container, { scaling: { "initial-scale": 0 } }));
      await expectHeldUntilPassing("exec", "exec");
    });

    test.concurrent("with several containers, all must be ready", async () => {
      const serving = stage.app({ UNHEALTHY: "sidecar" }, { ports: [{ containerPort: 8080 }] });
      const sidecar = stage.app({ PORT: 0 }, { readinessProbe: execProbe("sidecar") });
      await release(quick("several", serving, { containers: [sidecar, serving], scaling: { "initial-scale": 0 } }));
      await expectHeldUntilPassing("several", "sidecar");
    });

    test.concurrent("a failing liveness probe restarts the container", async () => {
      const livenessProbe = healthProbe("live", { initialDelaySeconds: 3, timeoutSeconds: 10 });
      await release(quick("liveness", stage.app({}, { livenessProbe }), STAYS_UP));
      await setHealth("liveness-00001", "live", false);
      await revisionIs("liveness-00001", { ready: "True", instances: [{ restarts: 1, state: "ready" }] });
      await hasEvent("liveness-00001", { reason: "ExitCode0" });
    });

    test.concurrent("a failing readiness probe shows in status until it passes again", async () => {
      await release(quick("readiness", stage.app({}, { readinessProbe: healthProbe("ready") }), STAYS_UP));
      await setHealth("readiness-00001", "ready", false);
      await revisionIs("readiness-00001", { ready: "False", reason: "ProbeFailed", instances: [{ restarts: 0 }] });
      await serviceIs("readiness", { ready: "False" });
      await expectHeldUntilPassing("readiness", "ready");
      await serviceIs("readiness", { ready: "True" });
    });
  });
}
