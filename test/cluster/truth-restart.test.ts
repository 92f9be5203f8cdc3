// What a gateway that was killed still knows. Standalone, its processes and revisions end with it.
import { afterAll, expect, test } from "bun:test";
import { WITH_ROLLBACK } from "../scenarios/rollback.ts";
import { quick, stepsOn } from "../scenarios/stage.ts";
import { ASLEEP } from "../support/reports.ts";
import { times } from "../support/request.ts";
import { cleanUp } from "./support/clean-up.ts";
import { clusterStage } from "./truth-stage.ts";

afterAll(cleanUp);

async function ownStage() {
  const stage = await clusterStage();
  return { stage, ...stepsOn(stage) };
}

test.concurrent("a restart wakes no sleeper, and shrinks no busy revision for one window", async () => {
  const { stage, release, revisionIs, until } = await ownStage();
  const windowMs = 20_000;
  const scaling = { "initial-scale": 0, "max-scale": 2, window: `${windowMs / 1_000}s` };
  await Promise.all([
    release(quick("sleeper", stage.app(), { scaling: { "initial-scale": 2 } })),
    release(quick("busy", stage.app(), { containerConcurrency: 1, scaling })),
  ]);
  const cut = times(2, () => stage.request("busy", "/hold").catch(() => {}));
  await revisionIs("busy-00001", { inFlight: 2 });
  await revisionIs("sleeper-00001", ASLEEP);
  const generation = async () =>
    (await stage.namespace.get("Deployment", "sleeper-00001-deployment")).metadata.generation;
  const before = await generation();

  const killedAtMs = Date.now();
  await stage.gateway.restart("SIGKILL");
  await cut;
  const { decisions } = await until(() => stage.history("busy-00001"), {
    decisions: expect.arrayContaining([expect.objectContaining({ to: 0 })]),
  });
  expect(decisions[0].from).toBe(2);
  expect(decisions[0].atMs).toBeGreaterThanOrEqual(killedAtMs + windowMs);
  expect(await generation()).toBe(before);
  expect(await stage.service("sleeper")).toMatchObject({ ready: "True" });
});

test.concurrent("a rollback survives a restart, and never rewrites the spec", async () => {
  const { stage, release, until, serviceIs } = await ownStage();
  await release(quick("undone", stage.app({ NAME: "v1" }), WITH_ROLLBACK));
  await release(quick("undone", stage.app({ NAME: "v2", ON_REQUEST: 500 }), WITH_ROLLBACK), "undone-00002");
  const { spec } = await stage.namespace.get("KnativeService", "undone");
  await until(() => stage.request("undone"), { status: 200 });
  const rolledBack = { reason: "RolledBack", traffic: [{ revisionName: "undone-00001", percent: 100 }] };
  await serviceIs("undone", rolledBack);

  await stage.gateway.restart("SIGKILL");
  expect((await stage.request("undone")).json.name).toBe("v1");
  await until(() => stage.gateway.admin("/healthz"), { leader: true });
  expect((await stage.request("undone")).json.name).toBe("v1");
  await serviceIs("undone", rolledBack);
  expect(await stage.namespace.get("KnativeService", "undone")).toMatchObject({ spec, metadata: { generation: 2 } });
});
