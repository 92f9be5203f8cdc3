// Failures that only a cluster has: pulls, scheduling, quotas and memory limits.
import { afterAll, expect, test } from "bun:test";
import { deadline, quick, stepsOn } from "../scenarios/stage.ts";
import { ASLEEP } from "../support/reports.ts";
import { steadyLoad, tally } from "../support/request.ts";
import { cleanUp, onCleanUp } from "./support/clean-up.ts";
import { kubectl } from "./support/cluster.ts";
import { appImage, canRemoveImages, removeImage } from "./support/images.ts";
import { clusterStage } from "./truth-stage.ts";

afterAll(cleanUp);
const stage = await clusterStage();
const { namespace } = stage;
const { until, revisionIs, serviceIs, hasEvent, release } = stepsOn(stage);

/** Pods with this `nodeSelector` can be scheduled only while it is open. */
function schedulingGate(name) {
  const label = `${namespace.name}-${name}`;
  const set = (suffix) => kubectl(["label", "nodes", "--all", "--overwrite", label + suffix]);
  onCleanUp(() => set("-"));
  return { nodeSelector: { [label]: "open" }, open: () => set("=open"), close: () => set("-") };
}

/** A quota with room for `count` of the pods that have these `resources`. It binds no other pod. */
async function quota(stage, count) {
  await stage.namespace.setQuota("requests.ephemeral-storage", count ? `${count}Mi` : "0");
  return { resources: { requests: { "ephemeral-storage": "1Mi" } } };
}

test.concurrent.if(canRemoveImages)(
  "an image that can no longer be pulled fails requests, and recovers (needs cluster.sh)",
  async () => {
    const image = await appImage(`dev.local/${namespace.name}:1`);
    onCleanUp(() => removeImage(image));
    await release(quick("pull", stage.app({}, { image })));
    await revisionIs("pull-00001", ASLEEP);
    await removeImage(image);

    expect(await stage.request("pull")).toMatchObject({ status: 503, headers: { "rouse-error": "revision-failed" } });
    const failure = {
      reason: expect.stringMatching(/ErrImagePull|ImagePullBackOff/),
      message: expect.stringContaining(image),
    };
    await revisionIs("pull-00001", { ready: "False", ...failure });
    await serviceIs("pull", { ready: "False", message: failure.message });
    await hasEvent("pull-00001", failure);

    await appImage(image);
    await serviceIs("pull", { ready: "True", latestCreatedRevisionName: "pull-00001" });
    expect((await stage.request("pull")).status).toBe(200);
  },
);

test.concurrent("a request waits for a pod that is unschedulable for 20 s, and no older revision takes over", async () => {
  const gate = schedulingGate("wait");
  await gate.open();
  await release(quick("wait", stage.app({ NAME: "v1" })));
  await release(quick("wait", stage.app({ NAME: "v2" }), { nodeSelector: gate.nodeSelector }), "wait-00002");
  await revisionIs("wait-00002", ASLEEP);
  await gate.close();

  await using watching = steadyLoad(() => stage.service("wait"), 1);
  const answer = stage.request("wait");
  const unschedulable = { status: { conditions: [{ reason: "Unschedulable" }] } };
  await until(() => namespace.pods("serving.knative.dev/revision=wait-00002"), [unschedulable]);
  await Bun.sleep(20_000);
  await gate.open();
  expect(await answer).toMatchObject({ status: 200, json: { name: "v2" } });
  const seen = await watching.stop();
  expect(tally(seen.map(({ ready, latestReadyRevisionName }) => `${ready} ${latestReadyRevisionName}`))).toEqual({
    "True wait-00002": seen.length,
  });
});

test.concurrent("pods that stay unschedulable fail with the scheduler's reason, and a retry recovers", async () => {
  const gate = schedulingGate("stuck");
  await stage.apply(quick("stuck", stage.app(), { nodeSelector: gate.nodeSelector, annotations: deadline(10) }));
  const failure = {
    ready: "False",
    reason: "Unschedulable",
    message: expect.stringContaining("node affinity/selector"),
  };
  await revisionIs("stuck-00001", { ...failure, ...ASLEEP });
  await revisionIs("stuck-00001", { ...failure, scale: { desired: 1 } });
  await revisionIs("stuck-00001", { ...failure, ...ASLEEP });
  await gate.open();
  await serviceIs("stuck", { ready: "True", latestReadyRevisionName: "stuck-00001" });
});

test.concurrent("a quota with room for 2 of 5 leaves the traffic on the old revision", async () => {
  const fields = await quota(stage, 2);
  await release(quick("room", stage.app({ NAME: "v1" })));
  await using load = steadyLoad(() => stage.request("room"), 1);
  const settings = { scaling: { "initial-scale": 5 }, annotations: deadline(45) };
  await stage.apply(quick("room", stage.app({ NAME: "v2" }, fields), settings));
  const message = expect.stringMatching(/2 of 5.*exceeded quota/);
  await revisionIs("room-00002", { ready: "False", reason: "ProgressDeadlineExceeded", message });
  const answers = await load.stop();
  expect(tally(answers.map(({ status, json }) => json?.name ?? status))).toEqual({ v1: answers.length });
});

test.concurrent("a quota that leaves no room for a wake-up is named, and lifting it recovers", async () => {
  const own = await clusterStage();
  const steps = stepsOn(own);
  await steps.release(quick("full", own.app({}, await quota(own, 0)), { scaling: { "initial-scale": 0 } }));
  expect(await own.request("full")).toMatchObject({ status: 503, headers: { "rouse-error": "revision-failed" } });
  const message = expect.stringContaining("exceeded quota");
  await steps.revisionIs("full-00001", { ready: "False", reason: "FailedCreate", message });
  await quota(own, 1);
  await steps.serviceIs("full", { ready: "True" });
});

test.concurrent("running out of memory is named", async () => {
  const command = [stage.bun, "-e", "const all = []; for (;;) all.push(Buffer.alloc(2 ** 20, 1))"];
  await stage.apply(quick("greedy", stage.app({}, { command, resources: { limits: { memory: "64Mi" } } })));
  await hasEvent("greedy-00001", { reason: "OOMKilled" });
  await serviceIs("greedy", { ready: "False", message: expect.stringContaining("OOMKilled") });
});
