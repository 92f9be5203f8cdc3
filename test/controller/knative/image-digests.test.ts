import { expect, test } from "bun:test";
import { keepPod } from "../../../src/platform/kubernetes/pods/pod.ts";
import { template, World } from "./support.ts";

const REVISION = ["Revision", "hello-00001"];
const DEPLOYMENT = ["Deployment", "hello-00001-deployment"];
const [SUM, OTHER_SUM] = ["a", "b"].map((digit) => `sha256:${digit.repeat(64)}`);
const TAG = "registry.test/app:1";
const DIGEST = `registry.test/app@${SUM}`;

async function start(image, container = {}) {
  const world = await World.start();
  await world.apply("KnativeService", "hello", {
    template: template(image, { containers: [{ image, ...container }] }),
  });
  const deployed = () => world.get(...DEPLOYMENT).spec.template.spec;
  return Object.assign(world, {
    image: () => deployed().containers[0].image,
    published: () => world.get(...REVISION).status.containerStatuses[0].imageDigest,
    /** A pod of the Deployment reports this image ID. */
    runs(runtime, imageID) {
      const ownerReferences = [{ apiVersion: "apps/v1", kind: "StatefulSet", name: "any", controller: true }];
      const containerStatuses = [{ name: "user-container", containerID: `${runtime}://1`, imageID }];
      const { facts } = keepPod({ metadata: { ownerReferences }, spec: deployed(), status: { containerStatuses } });
      return world.observe("hello-00001", { wasReady: true, imageDigests: facts.imageDigests });
    },
    /** The status as an earlier release, which kept any image ID, left it. */
    async upgradeFrom(imageDigest) {
      const status = { ...world.get(...REVISION).status, containerStatuses: [{ name: "user-container", imageDigest }] };
      await world.edit("status", ...REVISION, { status });
      await world.restart();
    },
    sleep: () => world.edit("scale", ...DEPLOYMENT, { replicas: 0 }),
  });
}

test.each([
  ["containerd's digest", TAG, "containerd", DIGEST, DIGEST],
  ["Docker's digest", TAG, "docker", `docker-pullable://${DIGEST}`, DIGEST],
  ["an image ID", TAG, "containerd", SUM, undefined],
  ["Docker's image ID", TAG, "docker", `docker://${SUM}`, undefined],
  ["the name of an import", TAG, "containerd", `docker.io/library/import-2026-01-01@${SUM}`, undefined],
  ["a mirror's digest", TAG, "containerd", `mirror.test/app@${SUM}`, undefined],
  ["a digest under a side-loading name", "kind.local/app:1", "containerd", `kind.local/app@${SUM}`, undefined],
  ["a digest under Podman's local name", "localhost/app:1", "containerd", `localhost/app@${SUM}`, undefined],
  ["CRI-O's digest, which may be one architecture's", TAG, "cri-o", DIGEST, undefined],
  ["another digest than the template's", DIGEST, "cri-o", `registry.test/app@${OTHER_SUM}`, DIGEST],
])("%s is published and pinned only if any node can pull it", async (_, image, runtime, imageID, want) => {
  const world = await start(image);
  await world.runs(runtime, imageID);
  await world.sleep();
  expect([world.published(), world.image()]).toEqual([want, want ?? image]);
});

test.each([
  ["registry.test/app:latest", undefined, "IfNotPresent"],
  ["registry.test/app", undefined, "IfNotPresent"],
  ["registry.test/app:latest", "Always", "Always"],
  [TAG, undefined, "Always"],
])("pinning %s with the pull policy %p changes its Deployment's Always to %s", async (image, imagePullPolicy, want) => {
  const world = await start(image, { imagePullPolicy });
  const containers = () => world.get(...DEPLOYMENT).spec.template.spec.containers;
  // The API server fills this in for the tag `latest`. With another tag it is someone's edit.
  const spec = { containers: [{ ...containers()[0], imagePullPolicy: "Always" }] };
  await world.edit("patch", ...DEPLOYMENT, { patch: { spec: { template: { spec } } } });
  await world.runs("containerd", DIGEST);
  await world.sleep();
  expect(containers()).toMatchObject([{ image: DIGEST, imagePullPolicy: want }]);
});

test("the digest of an image that is never pulled is not published", async () => {
  const world = await start(TAG, { imagePullPolicy: "Never" });
  await world.runs("containerd", DIGEST);
  expect(world.published()).toBeUndefined();
});

test.each([
  [SUM, "containerd"],
  [DIGEST, "cri-o"],
])("a stored %s from %s is withdrawn, and no pod is replaced", async (stored, runtime) => {
  const world = await start(TAG);
  const before = world.get(...DEPLOYMENT);
  await world.upgradeFrom(stored);
  await world.runs(runtime, stored);
  expect([world.published(), world.get(...DEPLOYMENT)]).toEqual([undefined, before]);
});

test("a revision that is already pinned stays so on CRI-O, since its tag may have moved", async () => {
  const world = await start(TAG);
  await world.upgradeFrom(DIGEST);
  await world.sleep();
  await world.runs("cri-o", `registry.test/app@${OTHER_SUM}`);
  expect([world.published(), world.image()]).toEqual([DIGEST, DIGEST]);
});
