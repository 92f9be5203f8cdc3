import { expect, test } from "bun:test";
import { ApiError } from "../../../src/platform/kubernetes/api/client.ts";
import { keepPod } from "../../../src/platform/kubernetes/pods/pod.ts";
import { keptByOwners } from "../../../src/platform/kubernetes/workload/fresh-pods.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

function rawPod(name, owner) {
  const ownerReferences = [{ apiVersion: "apps/v1", controller: true, ...owner }];
  const labels = { "pod-template-hash": "abc" };
  return { metadata: { name, uid: name, namespace: "default", labels, ownerReferences }, spec: { containers: [] } };
}

/** Asks about all of `pods`, which a workload with a scale of 1 has. The role may not read ReplicaSets. */
function ask(kind, pods) {
  const clock = new SimulatedClock();
  const warnings = [];
  const workload = {
    metadata: { generation: 3 },
    spec: { replicas: 1, selector: {} },
    status: { observedGeneration: 3 },
  };
  async function json({ path }) {
    if (path.includes("/replicasets/")) throw new ApiError(403, "forbidden");
    return { items: path.endsWith("/pods") ? pods : [workload] };
  }
  const api = { clock, json, logger: { warn: (message) => warnings.push(message) } };
  const answer = keptByOwners(api, { kind, namespace: "default", name: "web" }, pods.map(keepPod));
  return { clock, warnings, kept: answer.then((kept) => kept.map(({ facts }) => facts.name)) };
}

test("a StatefulSet keeps its low ordinals while the others wait to be deleted", async () => {
  const pods = ["web-0", "web-1"].map((name) => rawPod(name, { kind: "StatefulSet", name: "web" }));
  expect(await ask("StatefulSet", pods).kept).toEqual(["web-0"]);
});

test.each([
  ["keeps a pod that is still there after 10 s", undefined, ["web-abc-x"]],
  ["does not keep a pod whose deletion shows within 10 s", "2026-01-01T00:00:09Z", []],
])("a Deployment whose ReplicaSet may not be read %s", async (_, deletionTimestamp, expected) => {
  const pod = rawPod("web-abc-x", { kind: "ReplicaSet", name: "web-abc" });
  const { clock, warnings, kept } = ask("Deployment", [pod]);
  await clock.advance(9_000);
  pod.metadata.deletionTimestamp = deletionTimestamp;
  await clock.advance(2_000);
  expect([await kept, warnings]).toEqual([expected, [expect.stringContaining("RBAC")]]);
});
