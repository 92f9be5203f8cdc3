// Standby and the start-up boost through an installed gateway of two replicas, with its own rights.
import { afterAll, describe, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { installGateway, startGateway } from "./support/gateway.ts";
import { busyboxImage } from "./support/images.ts";
import { appService } from "./support/knative.ts";
import { roles } from "./support/replicas.ts";
import {
  BURSTABLE,
  GUARANTEED,
  guaranteed,
  LIMIT_MS,
  onlyPod,
  requesting,
  untilEvent,
  untilSize,
} from "./support/sizes.ts";
import { scaledApp } from "./support/workloads.ts";

afterAll(cleanUp);

const ALWAYS = { "rouse.dev/standby": "always" };
const SMALL = requesting({ cpu: "10m" });
const namespace = await createNamespace("standby");
const gateway = await installGateway({ namespaces: [namespace], replicas: 2 });

/** Deploys one pod that stands by for good, and waits until it does. */
async function standingBy(name, { resources = BURSTABLE, small = SMALL, annotations, kind, at = namespace } = {}) {
  const options = { kind, replicas: 1, annotations: { ...ALWAYS, ...annotations }, container: { resources } };
  await at.apply(await scaledApp(name, options));
  return untilSize(at, await onlyPod(at, `app=${name}`), "standby", small);
}

/** Sends a request, and holds it open until the pod has its full size. */
async function wakes(through, host, pod, full, at = namespace) {
  const held = through.request(host, "/hold");
  await untilSize(at, pod, undefined, full);
  await eventually(async () => expect((await through.request(host, "/counters")).json.inFlight).toBe(1), LIMIT_MS);
  await through.request(host, "/release");
  expect(await held).toMatchObject({ status: 200, json: { instance: pod.metadata.name } });
}

describe.concurrent("with two replicas", () => {
  test.each([
    ["Burstable", "Deployment", BURSTABLE, SMALL],
    ["Guaranteed", "StatefulSet", GUARANTEED, guaranteed("10m")],
    ["BestEffort", "Deployment", {}, {}],
  ])("a %s pod of a %s stands by, and grows for a request to either replica", async (qos, kind, resources, small) => {
    const name = qos.toLowerCase();
    const pod = await standingBy(name, { kind, resources, small });
    expect(pod.status.qosClass).toBe(qos);
    for (const replica of Object.values(await roles(gateway))) {
      await becomes(() => replica.revision(namespace, name), { state: "standby" }, LIMIT_MS);
      await wakes(replica, `${name}.test`, pod, resources);
      await untilSize(namespace, pod, "standby", small);
    }
    expect((await namespace.events(name)).filter(({ type }) => type === "Warning")).toEqual([]);
    await namespace.delete(kind, name);
  });

  test("a Knative revision stands by with less memory, and is still Ready", async () => {
    const service = await appService("hello", { container: { resources: BURSTABLE } });
    Object.assign(service.spec.template.metadata.annotations, ALWAYS, { "rouse.dev/standby-memory": "32Mi" });
    await namespace.apply(service);
    const pod = await onlyPod(namespace, "serving.knative.dev/service=hello");
    await untilSize(namespace, pod, "standby", requesting({ cpu: "10m", memory: "32Mi" }));
    await namespace.kubectl("wait", "--for=condition=Ready", "ksvc/hello", `--timeout=${LIMIT_MS}ms`);
    await wakes(gateway, `hello.${namespace.name}.localhost`, pod, BURSTABLE);
  });

  test("a rollout during standby starts a pod of the new size, which then stands by", async () => {
    const old = await standingBy("rolled");
    await namespace.kubectl("set", "resources", "deployment/rolled", "--requests=cpu=60m");
    await namespace.kubectl("rollout", "status", "deployment/rolled");
    const pod = await onlyPod(namespace, "app=rolled");
    expect(pod.metadata.uid).not.toBe(old.metadata.uid);
    await untilSize(namespace, pod, "standby", SMALL);
    await wakes(gateway, "rolled.test", pod, requesting({ cpu: "60m" }));
    expect((await namespace.events("rolled")).map(({ reason }) => reason)).not.toContain("RolloutUnfinished");
    await namespace.delete("Deployment", "rolled");
  });

  test.each([
    ["opts-out", (name) => namespace.kubectl("annotate", `deployment/${name}`, "rouse.dev/scale-")],
    ["loses-its-route", (name) => namespace.delete("Ingress", name)],
  ])("a workload that %s gets its full size back", async (name, change) => {
    const pod = await standingBy(name);
    await change(name);
    await untilSize(namespace, pod, undefined, BURSTABLE);
    await namespace.delete("Deployment", name);
  });

  test("an impossible size is named, and the pod stands by whole", async () => {
    await standingBy("impossible", { annotations: { "rouse.dev/standby-cpu": "2" }, small: BURSTABLE });
    expect(await untilEvent(namespace, "impossible", "InvalidValue")).toMatch(/standby-cpu.*2 is more than the 40m/);
    await namespace.delete("Deployment", "impossible");
  });

  // The kubelet cannot start a container whose limit was raised while an init container ran.
  test.each([
    ["burstable", BURSTABLE, { ...BURSTABLE, limits: { ...BURSTABLE.limits, cpu: "2" } }],
    ["guaranteed", GUARANTEED, guaranteed("300m")],
  ])("a new %s pod is boosted after its init container, until it is ready", async (qos, resources, boosted) => {
    const name = `boosted-${qos}`;
    const init = { name: "init", image: await busyboxImage(), args: ["sleep", "1"], resources };
    const readinessProbe = { httpGet: { path: "/health/ready", port: "http" }, periodSeconds: 1 };
    await namespace.apply(
      await scaledApp(name, {
        annotations: { "rouse.dev/startup-cpu": boosted.limits.cpu, "autoscaling.knative.dev/min-scale": "1" },
        env: { UNHEALTHY: "ready" },
        container: { resources, readinessProbe },
        pod: { initContainers: [init] },
      }),
    );
    const starting = await eventually(
      async () => (await namespace.pods(`app=${name}`))[0] ?? Promise.reject(),
      LIMIT_MS,
    );
    const pod = await untilSize(namespace, starting, "boost", boosted);
    await eventually(() => fetch(`http://${pod.status.podIP}:8080/health/ready?set=true`), LIMIT_MS);
    await untilSize(namespace, pod, undefined, resources);
    expect((await gateway.request(`${name}.test`)).json.instance).toBe(pod.metadata.name);
    await namespace.delete("Deployment", name);
  });

  test("a gateway that is killed finds its pods on standby, and restores one that opted out meanwhile", async () => {
    const at = await createNamespace("standby-killed");
    const lone = await startGateway({ namespaces: [at] });
    const [stays, leaves] = await Promise.all(["stays", "leaves"].map((name) => standingBy(name, { at })));
    await lone.stop("SIGKILL");
    await at.kubectl("annotate", "deployment/leaves", "rouse.dev/scale-");
    await lone.start();
    await untilSize(at, leaves, undefined, BURSTABLE);
    expect((await untilSize(at, stays, "standby", SMALL)).metadata.annotations).toEqual(stays.metadata.annotations);

    expect(await lone.stop()).toBe(0);
    await untilSize(at, stays, undefined, BURSTABLE);
  });
});

test("a pod stays on standby through a change of leader and a rolling restart", async () => {
  const pod = await standingBy("steady");
  const { leader } = await roles(gateway);
  await gateway.home.kubectl("delete", "pod", leader.pod.metadata.name);
  await roles(gateway);
  await gateway.restart();
  await eventually(async () => expect(await gateway.home.list("Pod")).toHaveLength(2), LIMIT_MS);
  const { follower } = await roles(gateway);
  await becomes(() => follower.revision(namespace, "steady"), { state: "standby" }, LIMIT_MS);
  // The annotation holds the time at which the standby began.
  expect((await untilSize(namespace, pod, "standby", SMALL)).metadata.annotations).toEqual(pod.metadata.annotations);
  await wakes(follower, "steady.test", pod, BURSTABLE);
  expect((await gateway.logs()).filter((line) => /forbidden/i.test(line))).toEqual([]);
});
