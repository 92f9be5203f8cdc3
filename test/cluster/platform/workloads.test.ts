import { afterAll, expect, test } from "bun:test";
import { eventually } from "../../support/eventually.ts";
import { cleanUp } from "../support/clean-up.ts";
import { createNamespace } from "../support/cluster.ts";
import { busyboxImage } from "../support/images.ts";
import { startPlatform } from "../support/platform.ts";
import { startRelay } from "../support/relay.ts";
import { service, workload } from "../support/workloads.ts";

afterAll(cleanUp);

const image = await busyboxImage();
const shell = (script, container) => ({ image, args: ["sh", "-c", script], ...container });
const IDLE = "trap exit TERM; /busybox sleep 3600 & wait";

async function opened(options, { fault, before = [] } = {}) {
  const [namespace, relay] = await Promise.all([createNamespace("workloads"), startRelay()]);
  if (fault) relay.fault = fault;
  const started = await startPlatform(namespace, { kubeconfig: relay.kubeconfig, knative: false });
  const web = started.open(options.kind ?? "Deployment", "web");
  expect(web.told).toBeUndefined();
  await namespace.apply(...before, await workload("web", { container: shell(IDLE), ...options }));
  await eventually(() => expect(web.told).toBeDefined());
  return { ...started, namespace, relay, web };
}

function untilReady(web, count) {
  return eventually(() => {
    expect(web.told.instances.map(({ ownerReady }) => ownerReady)).toEqual(Array(count).fill(true));
    return web.told.instances;
  });
}

const ids = (instances) => instances.map(({ id }) => id).sort();

test.concurrent("a workload wakes, shows its own pods only, and goes back to zero", async () => {
  const lookalike = await workload("web", { replicas: 1, container: shell(IDLE) });
  const { namespace, web, seen } = await opened({}, { before: [{ ...lookalike, metadata: { name: "web-canary" } }] });
  await web.scale(1, []);
  expect(web.state().replicas).toBe(1);
  const [instance] = await untilReady(web, 1);
  const pod = await namespace.get("Pod", instance.name);
  expect(instance.name).not.toStartWith("web-canary");
  expect(instance).toMatchObject({
    id: pod.metadata.uid,
    host: pod.status.podIP,
    incarnation: pod.status.containerStatuses[0].containerID,
    ports: { web: 8080 },
    running: true,
    needsOwnerReady: false,
    imageDigests: { app: expect.stringContaining("sha256:") },
  });
  await web.scale(0, [instance.id]);
  await eventually(() => expect(web.told).toMatchObject({ replicas: 0, instances: [], stale: false }));
  expect(seen("Deployment", "web").metadata.fieldOwners.filter(({ ownsReplicas }) => ownsReplicas)).toMatchObject([
    { manager: "rouse", subresource: "scale" },
  ]);
});

test.concurrent("a Deployment loses the pods that were chosen, though another has an old mark that we have yet to see", async () => {
  const fault = ({ watch, path }) => watch && path.endsWith("/pods") && { lagMs: 500 };
  const { namespace, web } = await opened({ replicas: 4 }, { fault });
  const [a, b, c, d] = await untilReady(web, 4);
  const annotations = { "controller.kubernetes.io/pod-deletion-cost": "-2147483648" };
  await namespace.patch("Pod", a.name, { metadata: { annotations } });
  const leaving = web.wouldRemove(2, [d.id, b.id, a.id, c.id]);
  expect(leaving).toEqual([d.id, b.id]);
  await web.scale(2, leaving);
  expect(ids(await untilReady(web, 2))).toEqual(ids([a, c]));
});

test.concurrent("a pod that is not Ready goes first whatever we prefer, so no other may be promised", async () => {
  const readinessProbe = { exec: { command: ["/busybox", "test", "!", "-e", "/tmp/no"] }, periodSeconds: 1 };
  const { namespace, web } = await opened({ replicas: 2, container: shell(IDLE, { readinessProbe }) });
  const [good, bad] = await untilReady(web, 2);
  expect(good.needsOwnerReady).toBe(true);
  await namespace.kubectl("exec", bad.name, "--", "/busybox", "touch", "/tmp/no");
  await eventually(() => expect(web.wouldRemove(1, [good.id])).toEqual([bad.id]));
  expect(await web.scale(1, [good.id]).catch(({ kind }) => kind)).toBe("stale");
  await web.scale(1, [bad.id]);
  expect(ids(await untilReady(web, 1))).toEqual([good.id]);
});

test.concurrent("the scale is not lowered over a pod that our watch has yet to show", async () => {
  const fault = ({ watch, path }) => watch && path.endsWith("/pods") && { lagMs: 5_000 };
  const { namespace, web } = await opened({ replicas: 1 }, { fault });
  const [old] = await untilReady(web, 1);
  await namespace.delete("Pod", old.name);
  await eventually(async () => expect(await namespace.pods("app=web")).toHaveLength(1));
  expect(await web.scale(0, [old.id]).catch(({ kind }) => kind)).toBe("stale");
  expect(await namespace.replicas("web")).toBe(1);
});

test.concurrent.each([
  ["Deployment", "/pods"],
  ["StatefulSet", "/statefulsets"],
])("a %s's scale-down can be called off while it reads %s", async (kind, resource) => {
  const { namespace, relay, web } = await opened({ kind, replicas: 1, pod: { nodeSelector: { no: "such" } } });
  await eventually(() => expect(web.told.instances).toHaveLength(1));
  const callOff = new AbortController();
  relay.fault = ({ watch, path }) => void (!watch && path.endsWith(resource) && callOff.abort());
  expect(await web.scale(0, ids(web.told.instances), callOff.signal).catch(({ kind }) => kind)).toBe("stale");
  expect(await namespace.replicas("web", kind)).toBe(1);
});

test.concurrent("a StatefulSet loses its highest ordinal, and its Service follows", async () => {
  const { web, open } = await opened({ kind: "StatefulSet", replicas: 2 }, { before: [service("web")] });
  const [first, second] = (await untilReady(web, 2)).toSorted((a, b) => a.name.localeCompare(b.name));
  const plain = open("Service", "web");
  expect(ids(await untilReady(plain, 2))).toEqual(ids([first, second]));
  expect(web.wouldRemove(1, [first.id])).toEqual([second.id]);
  await web.scale(1, [second.id]);
  expect(await untilReady(plain, 1)).toMatchObject([{ name: "web-0", host: first.host, ports: { web: 8080 } }]);
});

test.concurrent("a StatefulSet is not shrunk under a policy to delete its volumes that our watch has yet to show", async () => {
  const lag = ({ watch, path }) => watch && path.endsWith("/statefulsets") && { lagMs: 5_000 };
  const unplaced = { kind: "StatefulSet", replicas: 3, pod: { nodeSelector: { no: "such" } } };
  const { namespace, web } = await opened(unplaced, { fault: lag });
  await eventually(() => expect(web.told.instances).toHaveLength(3));
  await namespace.patch("StatefulSet", "web", {
    spec: { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } },
  });
  for (const replicas of [2, 0]) {
    await expect(web.scale(replicas, ids(web.told.instances))).rejects.toThrow("would delete the volumes");
  }
  expect(await namespace.replicas("web", "StatefulSet")).toBe(3);
});

test.concurrent("a conflict is tried again unless someone else changed the scale", async () => {
  const lag = ({ watch, path }) => watch && path.endsWith("/deployments") && { lagMs: 5_000 };
  const { namespace, web, platform } = await opened({}, { fault: lag });
  await namespace.patch("Deployment", "web", { metadata: { labels: { churn: "yes" } } });
  platform.writeOnlyIf(() => false);
  await web.scale(1, []);
  expect(await web.scale(2, []).catch(({ kind }) => kind)).toBe("unavailable");
  platform.writeOnlyIf(() => true);
  await namespace.patch("Deployment", "web", { spec: { replicas: 2 } }, "scale");
  expect(await web.scale(3, []).catch(({ kind }) => kind)).toBe("stale");
  expect([web.state().replicas, await namespace.replicas("web")]).toEqual([2, 2]);
});

test.concurrent("a rollout and a lost API server both show", async () => {
  const { namespace, relay, web } = await opened({ replicas: 1 });
  await untilReady(web, 1);
  await eventually(() => expect(web.told.rollingOut).toBe(false));
  await namespace.patch("Deployment", "web", { spec: { template: { spec: { nodeSelector: { no: "such" } } } } });
  await eventually(() => expect(web.told.rollingOut).toBe(true));
  relay.cut();
  await eventually(() => expect(web.told.stale).toBe(true));
  relay.restore();
  await eventually(() => expect(web.told.stale).toBe(false));
});

const failing = { exec: { command: ["/busybox", "false"] }, periodSeconds: 1 };
const crash = (reason, message) => ({ lastCrash: { reason, message: expect.stringMatching(message) } });
const blocked = (reason, message) => ({ blocked: { reason, message: expect.stringMatching(message) } });

test.concurrent.each([
  ["a crash", { container: shell("echo no database; exit 3") }, crash("ExitCode3", /failed with: no database$/)],
  [
    "a failed init container",
    { pod: { initContainers: [{ name: "init", ...shell("echo no schema; exit 4") }] } },
    crash("ExitCode4", /no schema/),
  ],
  [
    "running out of memory",
    {
      container: shell("/busybox sleep 1; a=a; while :; do a=$a$a; done", {
        resources: { limits: { memory: "24Mi" } },
      }),
    },
    crash("OOMKilled", /memory/),
  ],
  [
    "a failed liveness probe",
    { container: shell(IDLE, { livenessProbe: failing }) },
    crash(expect.stringMatching(/^ExitCode/), /^Liveness probe failed/),
  ],
  [
    "a liveness probe's kill of a program that exits with its own code",
    { container: shell("trap 'exit 2' TERM; /busybox sleep 3600 & wait", { livenessProbe: failing }) },
    crash("ExitCode2", /^Liveness probe failed.*exited with code 2$/),
  ],
  [
    "a failing startup probe",
    { container: shell(IDLE, { startupProbe: { ...failing, failureThreshold: 1_000 } }) },
    blocked("ProbeFailed", /^Startup probe failed/),
  ],
  [
    "a missing image",
    { container: { image: "dev.local/absent:1" } },
    blocked(expect.stringMatching(/^(ErrImagePull|ImagePullBackOff)$/), /absent/),
  ],
  [
    "a missing Secret",
    {
      pod: { volumes: [{ name: "v", secret: { secretName: "absent" } }] },
      container: shell(IDLE, { volumeMounts: [{ name: "v", mountPath: "/v" }] }),
    },
    blocked("FailedMount", /"absent" not found/),
  ],
  ["no fitting node", { pod: { nodeSelector: { no: "such" } } }, blocked("Unschedulable", /node/)],
])("an instance reports %s", async (_, options, expected) => {
  const { web } = await opened({ replicas: 1, ...options });
  await eventually(() => expect(structuredClone(web.told.instances)).toMatchObject([expected]));
});

test.concurrent("a quota blocks the workload", async () => {
  const { namespace, web } = await opened({});
  await namespace.setQuota("pods", "0");
  await namespace.kubectl("scale", "deployment/web", "--replicas=1");
  await eventually(() => expect(structuredClone(web.told)).toMatchObject(blocked("FailedCreate", /quota/)));
});
