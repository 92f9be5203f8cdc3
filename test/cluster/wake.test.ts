import { afterAll, expect, test } from "bun:test";
import { createHash, randomBytes } from "node:crypto";
import { eventually } from "../support/eventually.ts";
import { ASLEEP, becomes } from "../support/reports.ts";
import { tally, times } from "../support/request.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace, isReady } from "./support/cluster.ts";
import { startGateway } from "./support/gateway.ts";
import { startRelay } from "./support/relay.ts";
import { scaledApp } from "./support/workloads.ts";

afterAll(cleanUp);

const MAX_SCALE = "autoscaling.knative.dev/max-scale";

async function relayedGateway(fault) {
  const [namespace, relay] = await Promise.all([createNamespace("wake"), startRelay()]);
  relay.fault = fault;
  const gateway = await startGateway({ namespaces: [namespace], kubeconfig: relay.kubeconfig });
  async function deploy(name, options) {
    await namespace.apply(await scaledApp(name, options));
    await gateway.routes(`${name}.test`);
    await becomes(() => gateway.revision(namespace, name), { name });
    return (path, init) => gateway.request(`${name}.test`, path, init);
  }
  return { namespace, relay, gateway, deploy };
}

const isScaleUp = (name) => (call) => call.path.endsWith(`/${name}/scale`) && /"replicas":[1-9]/.test(call.body);
const refusals = [{ status: 409 }, { status: 500 }];
const { namespace, relay, gateway, deploy } = await relayedGateway(
  (call) => isScaleUp("flaky")(call) && refusals.shift(),
);

const statuses = (answers) => tally(answers.map(({ status }) => status));
const untilScale = (name, replicas) => eventually(async () => expect(await namespace.replicas(name)).toBe(replicas));

test.concurrent("500 simultaneous requests at zero all get 200, and the workload returns to zero", async () => {
  const send = await deploy("burst", { annotations: { [MAX_SCALE]: "3" } });
  expect(await namespace.list("Pod", "app=burst")).toEqual([]);
  expect(statuses(await times(500, () => send("/")))).toEqual({ 200: 500 });
  await becomes(() => gateway.revision(namespace, "burst"), ASLEEP);
  expect([await namespace.replicas("burst"), await namespace.pods("app=burst")]).toEqual([0, []]);
  const written = relay.writes.map(({ path }) => path).filter((path) => path.includes("/deployments/"));
  expect(written.filter((path) => !path.endsWith("/scale"))).toEqual([]);
});

async function expectUploadArrivesOnce(send) {
  const body = randomBytes(2 ** 20);
  const { status, json } = await send("/", { method: "POST", body });
  expect(status).toBe(200);
  expect(json).toMatchObject({ requests: 1, bodySha256: createHash("sha256").update(body).digest("hex") });
  return json.instance;
}

test.concurrent("an upload is served by a new pod while the last one is still terminating", async () => {
  const send = await deploy("lingering", { env: { LINGER_MS: 10_000 } });
  const { instance } = (await send("/")).json;
  await becomes(() => namespace.get("Pod", instance), { metadata: { deletionTimestamp: expect.any(String) } });
  expect(await expectUploadArrivesOnce(send)).not.toBe(instance);
});

test.concurrent("an upload waits for a pod that is marked Ready before it listens", async () => {
  await expectUploadArrivesOnce(await deploy("late", { env: { START_DELAY_MS: 3_000 } }));
});

test.concurrent("requests are held while news of pods lags behind the Deployment's status", async () => {
  const lagging = await relayedGateway(
    ({ watch, path }) => watch && /pods|endpointslices/.test(path) && { lagMs: 3_000 },
  );
  const send = await lagging.deploy("web");
  expect(statuses(await times(50, () => send("/")))).toEqual({ 200: 50 });
});

test.concurrent("a wake-up survives a conflict and a server error, with a handful of writes", async () => {
  const send = await deploy("flaky", { annotations: { [MAX_SCALE]: "2" } });
  expect(statuses(await times(200, () => send("/")))).toEqual({ 200: 200 });
  expect(refusals).toEqual([]);
  expect(relay.writes.filter(isScaleUp("flaky")).length).toBeLessThanOrEqual(6);
});

test.concurrent("no pod exceeds its concurrency, and later pods take from the queue", async () => {
  // A StatefulSet's pods know their ordinal, so they can start a second apart.
  const env = [
    { name: "INDEX", valueFrom: { fieldRef: { fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']" } } },
    { name: "START_DELAY_MS", value: "$(INDEX)999" },
  ];
  const annotations = { "rouse.dev/container-concurrency": "40", [MAX_SCALE]: "4" };
  const send = await deploy("limited", { kind: "StatefulSet", annotations, container: { env } });
  const answers = await times(150, () => send("/?sleep=5000"));
  expect(statuses(answers)).toEqual({ 200: 150 });
  expect(Math.max(...answers.map(({ json }) => json.peak))).toBe(40);
  expect(new Set(answers.map(({ json }) => json.instance)).size).toBeGreaterThan(1);
});

test.concurrent("idle pods go and the busy one stays; deleted from outside, it finishes and gets no more", async () => {
  const minScale = "autoscaling.knative.dev/min-scale";
  const send = await deploy("busy", {
    annotations: { [minScale]: "3" },
    env: { ON_SIGTERM: "finish" },
    pod: { terminationGracePeriodSeconds: 120 },
  });
  const report = () => gateway.revision(namespace, "busy");
  await becomes(report, { scale: { ready: 3 } });
  await eventually(async () => expect((await namespace.pods("app=busy")).filter(isReady)).toHaveLength(3));
  const long = send("/?sleep=30000");
  const { name: busy } = (await becomes(report, { inFlight: 1 })).instances.find(({ inFlight }) => inFlight === 1);

  await namespace.patch("Deployment", "busy", { metadata: { annotations: { [minScale]: null } } });
  await untilScale("busy", 1);
  await becomes(() => namespace.pods("app=busy"), [{ metadata: { name: busy } }]);

  await namespace.delete("Pod", busy);
  await eventually(async () =>
    expect((await report()).instances.find(({ name }) => name === busy)?.state).not.toBe("ready"),
  );
  const later = await times(10, () => send("/"));
  expect(statuses(later)).toEqual({ 200: 10 });
  expect(later.map(({ json }) => json.instance)).not.toContain(busy);
  expect(await long).toMatchObject({ status: 200, json: { instance: busy } });
});
