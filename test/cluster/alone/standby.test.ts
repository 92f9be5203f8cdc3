// Standby on a node that fills up, and when Rouse is uninstalled. The tests are steps, and run in order.
import { afterAll, expect, test } from "bun:test";
import { join } from "node:path";
import { parseQuantity } from "../../../src/model/workload/resources.ts";
import { eventually } from "../../support/eventually.ts";
import { becomes } from "../../support/reports.ts";
import { cleanUp } from "../support/clean-up.ts";
import { createNamespace, documents, KUBECONFIG, kubectl, Namespace } from "../support/cluster.ts";
import { gatewayIn, installObjects, startGateway } from "../support/gateway.ts";
import { busyboxImage, gatewayImage } from "../support/images.ts";
import { ROOT, ROUSE, run } from "../support/shell.ts";
import { BURSTABLE, guaranteed, LIMIT_MS, onlyPod, requesting, untilEvent, untilSize } from "../support/sizes.ts";
import { scaledApp, workload } from "../support/workloads.ts";

afterAll(cleanUp);

const FULL = requesting({ cpu: "800m" });
const SMALL = requesting({ cpu: "10m" });
const shop = await createNamespace("shop");
await shop.apply((await installObjects("unused")).filter(({ kind }) => kind === "IngressClass"));
const gateway = await startGateway({ namespaces: [shop] });

async function standingBy(name, resources) {
  const annotations = { "rouse.dev/standby": "always" };
  await shop.apply(await scaledApp(name, { replicas: 1, annotations, container: { resources } }));
  return untilSize(shop, await onlyPod(shop, `app=${name}`), "standby", SMALL);
}

test("on a full node the small pod serves, says so and asks for another, and grows once there is room", async () => {
  const pod = await standingBy("web", FULL);
  const cores = parseQuantity(await kubectl(["get", "nodes", "-o", "jsonpath={.items[0].status.allocatable.cpu}"]));
  const resources = { requests: { cpu: `${cores * 1_000 - 500}m` } };
  const container = { image: await busyboxImage(), args: ["sleep", "3600"], resources };
  await shop.apply(await workload("filler", { replicas: 1, container, pod: { terminationGracePeriodSeconds: 0 } }));
  await onlyPod(shop, "app=filler");

  const held = gateway.request("web.test", "/hold");
  expect(await untilEvent(shop, "web", "CannotGrow")).toMatch(/full size back: .*cpu/i);
  const second = await eventually(async () => {
    const others = (await shop.pods("app=web")).filter(({ metadata }) => metadata.uid !== pod.metadata.uid);
    expect(others).toHaveLength(1);
    return others[0];
  }, LIMIT_MS);
  expect(second.spec.containers[0].resources).toEqual(FULL);
  expect(await gateway.request("web.test", "/")).toMatchObject({ status: 200, json: { instance: pod.metadata.name } });

  // The cluster has one node, so the second pod has no room either. The held request keeps the first from being removed.
  await shop.kubectl("set", "resources", "deployment/filler", "--requests=cpu=0");
  await untilSize(shop, pod, undefined, FULL);
  await fetch(`http://${pod.status.podIP}:8080/release`);
  expect((await held).status).toBe(200);
  await eventually(async () => untilSize(shop, await onlyPod(shop, "app=web"), "standby", SMALL), LIMIT_MS);
});

test("a boost that no node can give does not keep a pod from starting", async () => {
  const annotations = { "rouse.dev/startup-cpu": "1000", "autoscaling.knative.dev/min-scale": "1" };
  const readinessProbe = { httpGet: { path: "/health/ready", port: "http" }, periodSeconds: 1 };
  const container = { resources: guaranteed("200m"), readinessProbe };
  await shop.apply(await scaledApp("greedy", { annotations, env: { UNHEALTHY: "ready" }, container }));
  expect(await untilEvent(shop, "greedy", "CannotResize")).toMatch(/^rouse.dev\/startup-cpu: .*its node/);
  const [pod] = await shop.pods("app=greedy");
  await eventually(() => fetch(`http://${pod.status.podIP}:8080/health/ready?set=true`), LIMIT_MS);
  await untilSize(shop, pod, undefined, guaranteed("200m"));
  expect((await gateway.request("greedy.test", "/")).status).toBe(200);
  expect((await shop.events("greedy")).map(({ reason }) => reason)).not.toContain("CannotGrow");
  await shop.delete("Deployment", "greedy");
});

test("rouse uninstall restores a pod that a killed gateway left on standby", async () => {
  const pod = await untilSize(shop, await onlyPod(shop, "app=web"), "standby", SMALL);
  await gateway.stop("SIGKILL");
  const installed = await installObjects("unused", ["--no-knative"]);
  await kubectl(["apply", "-f", "-"], documents(installed.filter(({ kind }) => kind !== "Deployment")));
  await run([...ROUSE, "uninstall", "--yes"], { env: { KUBECONFIG } });
  await untilSize(shop, pod, undefined, FULL);
  await shop.delete("Deployment", "web");
});

test.skipIf(!Bun.which("helm"))(
  "with helm on the PATH, helm uninstall leaves no pod small, even without its hook",
  async () => {
    const home = new Namespace("rouse-system");
    const values = `--set=image=${await gatewayImage()},knative=false`;
    await home.helm("install", "rouse", join(ROOT, "chart"), "--create-namespace", values);
    await gatewayIn(home);
    const pod = await standingBy("api", BURSTABLE);

    await home.helm("uninstall", "rouse", "--no-hooks");
    const restored = { status: { containerStatuses: [{ resources: BURSTABLE, restartCount: 0 }] } };
    await becomes(() => shop.get("Pod", pod.metadata.name), restored, LIMIT_MS);
    await eventually(async () => expect(await home.list("Pod")).toEqual([]), LIMIT_MS);
    expect((await shop.get("Pod", pod.metadata.name)).spec.containers[0].resources).toEqual(BURSTABLE);
    // What Helm kept does not stand in the way of a new installation.
    await home.helm("install", "rouse", join(ROOT, "chart"), values);
  },
);
