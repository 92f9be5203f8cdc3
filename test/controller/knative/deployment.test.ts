import { expect, test } from "bun:test";
import { podSpecOf } from "../../../src/controller/knative/pod-spec.ts";
import { SETTINGS, template, World } from "./support.ts";

const DEPLOYMENT = ["Deployment", "hello-00001-deployment"];
const DIGEST = `@sha256:${"a".repeat(64)}`;

function podOf(spec, settings = SETTINGS, status = undefined) {
  const labels = { "serving.knative.dev/service": "hello", "serving.knative.dev/configuration": "hello" };
  return podSpecOf({ metadata: { name: "hello-00001", uid: "u", labels }, spec, status }, settings);
}

function scaled(annotations) {
  const prefixed = Object.entries(annotations).map(([name, value]) => [`autoscaling.knative.dev/${name}`, value]);
  return { template: template("app:1", { metadata: { annotations: Object.fromEntries(prefixed) } }) };
}

test("a pod has Knative's port and environment, probes that a kubelet accepts, and time to be evicted", () => {
  const pod = podOf({
    containerConcurrency: 5,
    timeoutSeconds: 40,
    nodeSelector: { disk: "ssd" },
    containers: [
      { image: "side:1", readinessProbe: { tcpSocket: { port: 9000 }, periodSeconds: 7 } },
      {
        image: "app:1",
        ports: [{ name: "h2c", containerPort: 3000 }],
        startupProbe: { grpc: {} },
        readinessProbe: { httpGet: { path: "/ok", port: "h2c" }, periodSeconds: 0 },
        livenessProbe: { tcpSocket: { port: 0 } },
      },
    ],
  });
  const [side, app] = pod.containers;
  expect(pod).toMatchObject({
    nodeSelector: { disk: "ssd" },
    terminationGracePeriodSeconds: 40,
    enableServiceLinks: false,
  });
  expect(Object.keys(pod)).not.toContainAnyValues(["containerConcurrency", "timeoutSeconds"]);
  expect(app).toMatchObject({
    name: "user-container-1",
    ports: [{ name: "user-port", containerPort: 3000 }],
    startupProbe: { grpc: { port: 3000 } },
    readinessProbe: { httpGet: { port: 3000 }, periodSeconds: 1 },
    livenessProbe: { tcpSocket: { port: 3000 } },
    lifecycle: { preStop: { sleep: { seconds: 3 } } },
  });
  expect(app.env.map(({ name, value }) => `${name}=${value}`)).toEqual([
    "PORT=3000",
    "K_REVISION=hello-00001",
    "K_CONFIGURATION=hello",
    "K_SERVICE=hello",
  ]);
  expect(side.env.map(({ name }) => name)).not.toContain("PORT");
  expect(side.readinessProbe).toEqual({ tcpSocket: { port: 9000 }, periodSeconds: 7 });
});

test.each(["httpGet", "tcpSocket"])("a readiness probe by %s asks the pod, whatever host it names", (action) => {
  const readinessProbe = { [action]: { host: "127.0.0.1", port: 9000 } };
  const pod = podOf({ containers: [{ image: "app:1", readinessProbe }] });
  expect(pod.containers[0].readinessProbe[action]).toEqual({ port: 9000 });
});

test("a user's own affinity stands, and no probe is invented", () => {
  const pod = podOf({ affinity: { nodeAffinity: {} }, containers: [{ image: "app:1" }] });
  expect([pod.affinity, pod.containers[0].readinessProbe]).toEqual([{ nodeAffinity: {} }, undefined]);
});

test.each([
  ["nginx:1", `docker.io/library/nginx${DIGEST}`, true],
  ["registry.test:5000/team/app", `registry.test:5000/team/app${DIGEST}`, true],
  ["app:1", DIGEST.slice(1), false],
  ["app:1", `docker.io/library/import-2026-01-01${DIGEST}`, false],
  ["dev.local/app:1", `dev.local/app${DIGEST}`, false],
])("%s reported as %s is pinned: %p", (image, imageDigest, pinned) => {
  const status = { containerStatuses: [{ name: "user-container", imageDigest }] };
  expect(podOf({ containers: [{ image }] }, SETTINGS, status).containers[0].image).toBe(pinned ? imageDigest : image);
});

test("the first digest is kept, and pinned only once the Deployment is at zero", async () => {
  const world = await World.start();
  const image = () => world.get(...DEPLOYMENT).spec.template.spec.containers[0].image;
  await world.release("registry.test/app:1");
  await world.observe("hello-00001", { imageDigests: { "user-container": `registry.test/app${DIGEST}` } });
  await world.observe("hello-00001", { imageDigests: { "user-container": "registry.test/app@sha256:moved" } });
  expect(image()).toBe("registry.test/app:1");
  await world.edit("scale", ...DEPLOYMENT, { replicas: 0 });
  expect([image(), world.get(...DEPLOYMENT).spec.replicas]).toEqual([`registry.test/app${DIGEST}`, 0]);
});

test.each([
  ["its environment", { env: [{ name: "DEBUG", value: "1" }] }, `registry.test/app${DIGEST}`],
  ["its image", { image: "registry.test/app:hotfix" }, "registry.test/app:hotfix"],
])("pinning keeps an edit to %s", async (_, edit, image) => {
  const world = await World.start();
  const containers = () => world.get(...DEPLOYMENT).spec.template.spec.containers;
  await world.release("registry.test/app:1");
  await world.observe("hello-00001", { imageDigests: { "user-container": `registry.test/app${DIGEST}` } });
  const edited = { ...containers()[0], ...edit };
  await world.edit("patch", ...DEPLOYMENT, { patch: { spec: { template: { spec: { containers: [edited] } } } } });
  await world.edit("scale", ...DEPLOYMENT, { replicas: 0 });
  expect(containers()).toEqual([{ ...edited, image }]);
});

test.each([
  [{}, 1],
  [{ "initial-scale": "0" }, 0],
  [{ "initial-scale": "0", "min-scale": "2" }, 2],
  [{ "initial-scale": "5", "max-scale": "3" }, 3],
])("with %j a Deployment starts with %d", async (annotations, replicas) => {
  const world = await World.start();
  await world.apply("KnativeService", "hello", scaled(annotations));
  const { spec } = world.get(...DEPLOYMENT);
  expect(spec.replicas).toBe(replicas);
  expect(Object.keys(spec.template.metadata.annotations)).toEqual(["kubectl.kubernetes.io/default-container"]);
});

test.each([0, 3])("a deleted Deployment comes back at the wanted scale of %i, not the initial one", async (desired) => {
  const world = await World.start();
  await world.apply("KnativeService", "hello", scaled({ "initial-scale": "4" }));
  await world.observe("hello-00001", { wasReady: true, desired });
  await world.edit("delete", ...DEPLOYMENT);
  expect(world.get(...DEPLOYMENT).spec.replicas).toBe(desired);
});
