// Installs the latest release with its own `rouse install`, and upgrades it to this tree under load, as
// docs/guides/installing.md says. The tests are steps, and run in order. After each, no request has failed and no
// workload has changed.
import { afterAll, expect, test } from "bun:test";
import { eventually } from "../../support/eventually.ts";
import { ASLEEP, becomes } from "../../support/reports.ts";
import { request, tally } from "../../support/request.ts";
import { cleanUp, onCleanUp } from "../support/clean-up.ts";
import { createNamespace, kubectl, Namespace } from "../support/cluster.ts";
import { GATEWAY_PODS, gatewayIn } from "../support/gateway.ts";
import { gatewayImage, releasedGatewayImage } from "../support/images.ts";
import { appService, untilReady } from "../support/knative.ts";
import { releasedExecutable } from "../support/release.ts";
import { LIMIT_MS, peerWarnings } from "../support/replicas.ts";
import { applyClusterWide, assignAddress } from "../support/routes.ts";
import { GATEWAY_API_CRDS, ROUSE, run } from "../support/shell.ts";
import { scaledApp } from "../support/workloads.ts";
import {
  allOf,
  clientOf,
  DOMAIN,
  deployWorkloads,
  expectSettled,
  expectUnchanged,
  HAS_GATEWAY_API,
  loadImages,
  snapshotOf,
  startLoad,
} from "./upgrade-stage.ts";

afterAll(cleanUp);

const home = new Namespace("rouse-system");
/** Nothing in this namespace may change. */
const shop = await createNamespace("shop");
/** For what is woken or created on the way. */
const lab = await createNamespace("lab");
const [oldImage, newImage] = await Promise.all([releasedGatewayImage(), gatewayImage(), loadImages()]);

if (HAS_GATEWAY_API) {
  await kubectl(["apply", "--server-side", "-f", GATEWAY_API_CRDS]);
  await untilCrdsAreServed();
} else console.warn("TEST_GATEWAY_API_CRDS names no folder of CRDs: the upgrade is tested without an HTTPRoute");

let gateway;
let load;
let before;
let failedAt;

/** Once a step has failed, the later ones have nothing to stand on, so they fail without waiting. */
let unfinished;
function step(name, body) {
  test(name, async () => {
    if (unfinished) throw new Error(`an earlier step failed: ${unfinished}`);
    unfinished = name;
    await body();
    unfinished = undefined;
  });
}

function untilCrdsAreServed() {
  return kubectl(["wait", "--for=condition=Established", "customresourcedefinitions", "--all"]);
}

async function install(rouse, image) {
  const flags = ["--image", image, "--domain", DOMAIN, ...(HAS_GATEWAY_API ? ["--gateway-api"] : [])];
  await kubectl(["apply", "--warnings-as-errors", "-f", "-"], await run([...rouse, "install", ...flags]));
}

/** Waits until the ready replicas are as expected, such as `{ "old leader": 1 }`. Returns them, each with its `role`. */
function untilReplicas(expected) {
  return eventually(async () => {
    const replicas = await gateway.replicas();
    for (const replica of replicas) {
      const version = { [oldImage]: "old", [newImage]: "new" }[replica.pod.spec.containers[0].image];
      replica.role = `${version} ${(await replica.admin("/healthz")).leader ? "leader" : "follower"}`;
    }
    expect(tally(replicas.map(({ role }) => role))).toEqual(expected);
    return replicas;
  }, LIMIT_MS);
}

/** Sends every kind of request at once. */
async function askEverything(replica) {
  using client = clientOf(replica, shop);
  await Promise.all(Object.values(client.requests).map((send) => send()));
}

/** When the broken revision failed. It is started again now and then, so its pods and its message may change. */
async function timeOfFailure() {
  const { annotations, conditions } = (await lab.get("Revision", "broken-00001")).status;
  const ready = conditions.find(({ type }) => type === "Ready");
  expect(ready).toMatchObject({ status: "False", reason: "ExitCode1" });
  expect(annotations["rouse.dev/failure"]).toStartWith("ExitCode1: ");
  return ready.lastTransitionTime;
}

/** Every kind of request goes on being answered through the Service, and none has failed. */
async function expectLoadAnswered() {
  const earlier = { ...load.answered };
  await eventually(() => {
    const behind = Object.keys(earlier).filter((kind) => load.answered[kind] < earlier[kind] + 5);
    if (load.failures.length === 0) expect(behind).toEqual([]);
  }, LIMIT_MS);
  expect(load.failures).toEqual([]);
}

async function expectUndisturbed() {
  await expectLoadAnswered();
  expectUnchanged(await snapshotOf(shop), before);
  expect(await timeOfFailure()).toBe(failedAt);
  const [limited] = allOf(before, "Pod/limited-");
  expect((await request(`${limited.status.podIP}:8080`, "pod", "/counters")).json.peak).toBe(1);
}

/** Goes through everything for which replicas need each other. The roles name the two that are watched most closely. */
async function expectCooperation(replicas, leaderRole, followerRole) {
  const [leader, follower] = [leaderRole, followerRole].map((role) => replicas.find((it) => it.role === role));

  // All replicas at once, so that they compete for the one slot of the revision with a hard limit.
  for (let round = 0; round < 3; round++) await Promise.all(replicas.map(askEverything));

  // The follower wakes a workload, and the leader counts the follower's request.
  const answer = follower.request("napper.test", "/hold").catch((error) => error);
  const holding = { inFlight: 1, instances: [{ inFlight: 1 }] };
  const { instances } = await becomes(() => leader.revision(lab, "napper"), holding, LIMIT_MS);
  await becomes(async () => (await request(instances[0].address, "pod", "/counters")).json, { inFlight: 1 });
  await request(instances[0].address, "pod", "/release");
  expect(await answer).toMatchObject({ status: 200 });

  // A Route becomes Ready only when every replica reports the same fingerprint for it.
  const name = `made-under-${leaderRole}-${followerRole}`.replaceAll(" ", "-");
  await lab.apply(await appService(name, { scaling: { "initial-scale": 0 } }));
  await untilReady(lab, "KnativeService", name);

  // The leader removes a pod only when every replica has confirmed the drain.
  await becomes(() => leader.revision(lab, "napper"), ASLEEP, LIMIT_MS);

  for (const replica of replicas) {
    expect((await replica.admin("/metrics")).match(/^rouse_(faults|peer_rejections)_total\S* [1-9].*/gm)).toBeNull();
    expect((await replica.admin("/healthz")).leader).toBe(replica === leader);
  }
  expect(await peerWarnings(gateway)).toEqual([]);
}

/** Decides the next election, which is otherwise a race: the API server lets no old pod take the Lease. */
async function keepLeaseFromOldPods({ metadata: { generateName } }) {
  const apiVersion = "admissionregistration.k8s.io/v1";
  const metadata = { name: "upgrade-test" };
  const holder = 'spec.?holderIdentity.orValue("")';
  const expression = `object.${holder} == oldObject.${holder} || !object.${holder}.startsWith("${generateName}")`;
  const leases = { apiGroups: ["coordination.k8s.io"], apiVersions: ["v1"], resources: ["leases"] };
  await applyClusterWide({
    apiVersion,
    kind: "ValidatingAdmissionPolicy",
    metadata,
    spec: {
      matchConstraints: { resourceRules: [{ ...leases, operations: ["UPDATE"] }] },
      validations: [{ expression }],
    },
  });
  const spec = { policyName: metadata.name, validationActions: ["Deny"] };
  await applyClusterWide({ apiVersion, kind: "ValidatingAdmissionPolicyBinding", metadata, spec });
  const claim = JSON.stringify({ spec: { holderIdentity: generateName } });
  await eventually(() =>
    expect(home.kubectl("patch", "lease/rouse", "--dry-run=server", "-p", claim)).rejects.toThrow(metadata.name),
  );
}

step("the release is installed with two replicas, and serves every kind of workload", async () => {
  await install([await releasedExecutable()], oldImage);
  await untilCrdsAreServed();
  gateway = await gatewayIn(home);
  await assignAddress(gateway, "192.0.2.1");
  const replicas = await untilReplicas({ "old leader": 1, "old follower": 1 });
  await lab.apply(
    await scaledApp("napper", { annotations: { "autoscaling.knative.dev/max-scale": "1" } }),
    await appService("broken", { env: { CRASH_AFTER_MS: 0 } }),
  );
  await deployWorkloads(shop);
  for (const replica of replicas) await eventually(() => askEverything(replica), LIMIT_MS);
  load = startLoad(gateway, shop);
  onCleanUp(load.stop);
  await expectLoadAnswered();

  failedAt = await eventually(timeOfFailure, LIMIT_MS);
  before = await eventually(async () => {
    const snapshot = await snapshotOf(shop);
    expectSettled(snapshot);
    return snapshot;
  }, LIMIT_MS);
});

step("a new replica works with an old leader", async () => {
  // This holds the rolling update after its first new pod. Installing again keeps fields that were added.
  await home.patch("Deployment", "rouse", { spec: { minReadySeconds: 500 } });
  await install(ROUSE, newImage);
  const replicas = await untilReplicas({ "old leader": 1, "old follower": 1, "new follower": 1 });
  await expectCooperation(replicas, "old leader", "new follower");
  await expectUndisturbed();
});

step("the old leader hands over to the new replica, and old replicas work with it", async () => {
  const earlier = await untilReplicas({ "old leader": 1, "old follower": 1, "new follower": 1 });
  const { pod } = earlier.find(({ role }) => role === "old leader");
  await keepLeaseFromOldPods(pod);
  await home.delete("Pod", pod.metadata.name);
  // One old follower has lived through the handover. The other replaces the deleted pod, and so starts with the new
  // CRDs and roles.
  const replicas = await untilReplicas({ "new leader": 1, "old follower": 2 });
  await expectCooperation(replicas, "new leader", "old follower");
  await expectUndisturbed();
});

step("the rolling update finishes", async () => {
  await home.patch("Deployment", "rouse", { spec: { minReadySeconds: null } });
  await gateway.ready();
  const restarts = { status: { containerStatuses: [{ restartCount: 0 }] } };
  await becomes(() => home.list("Pod", GATEWAY_PODS), [restarts, restarts], LIMIT_MS);
  const replicas = await untilReplicas({ "new leader": 1, "new follower": 1 });
  await expectCooperation(replicas, "new leader", "new follower");
  await expectUndisturbed();
  expect((await gateway.logs()).join("\n")).not.toMatch(/forbidden/i);
});

step("what slept through the upgrade wakes, from the template that the release wrote", async () => {
  const { status, json } = await gateway.request(`asleep.${shop.name}.${DOMAIN}`);
  expect([status, json?.revision]).toEqual([200, "asleep-00001"]);
  const [pod] = await shop.pods("serving.knative.dev/revision=asleep-00001");
  expect(Object.keys(before)).toContain(`ReplicaSet/${pod.metadata.ownerReferences[0].name}`);
  await load.stop();
  expect(load.failures).toEqual([]);
});
