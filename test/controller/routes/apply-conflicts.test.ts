import { expect, test } from "bun:test";
import { slim } from "../../../src/platform/kubernetes/state/slim.ts";
import { deployment, plan } from "./support.ts";

const OPT_IN = { "rouse.dev/scale": "true" };
const entry = (manager, operation, ...fields) => ({
  manager,
  operation,
  fieldsV1: { "f:spec": Object.fromEntries(fields.map((field) => [`f:${field}`, {}])) },
});
const sets = (manager, operation = "Apply") => entry(manager, operation, "replicas", "template");
const omits = (manager, operation = "Apply") => entry(manager, operation, "template");
const ROUSE = { ...entry("rouse", "Apply", "replicas"), subresource: "scale" };

function planOf(replicas, managedFields, annotations = OPT_IN, nowMs = Date.now()) {
  const raw = deployment("web", annotations, { replicas });
  const subject = slim("Deployment", { ...raw, metadata: { ...raw.metadata, managedFields } });
  return plan(subject, [], { revisionStatus: () => ({}), nowMs });
}

const noticesOf = (...workload) => planOf(...workload).notices ?? [];

test.each([
  ["Helm sets replicas", 2, [sets("helm")], "Warning ReplicasInManifest", "--force-conflicts to helm upgrade"],
  ["Helm and Rouse both set zero", 0, [sets("helm"), ROUSE], "Warning ReplicasInManifest", "from the chart"],
  ["Rouse has put Helm's app to sleep", 0, [omits("helm"), ROUSE], "Normal ScaledUnderHelm", "--force-conflicts"],
  ["Rouse has grown Helm's app", 3, [omits("helm"), ROUSE], "Normal ScaledUnderHelm", "from the chart"],
  ["kubectl sets replicas", 2, [sets("kubectl")], "Warning ReplicasInManifest", "kubectl does with --force-conflicts"],
  ["another tool sets replicas", 2, [sets("Terraform")], "Warning ReplicasInManifest", "Terraform sets replicas"],
])("an Event gives the remedy when %s", (_, replicas, managedFields, event, text) => {
  const notices = noticesOf(replicas, managedFields);
  expect(notices.map(({ type, reason }) => `${type} ${reason}`)).toEqual([event]);
  expect(notices[0].message).toContain(text);
});

test.each([
  ["the chart leaves replicas out", 1, [omits("helm")]],
  ["Rouse has put kubectl's app to sleep", 0, [omits("kubectl"), ROUSE]],
  ["Rouse has put Helm 3's app to sleep", 0, [omits("helm", "Update"), ROUSE]],
  ["Helm writes client-side", 2, [sets("helm", "Update")]],
  ["Argo CD applies it", 2, [sets("argocd-controller")]],
  ["Flux applies it", 2, [sets("kustomize-controller"), sets("helm-controller")]],
  ["it has not opted in", 2, [sets("helm")], {}],
])("no Event foretells a conflict when %s", (_, ...workload) => {
  expect(noticesOf(...workload)).toEqual([]);
});

test.each([omits("helm"), sets("helm")])("Helm's remedy is repeated before it expires, not at each wake-up", (helm) => {
  const at = (nowMs, replicas = 0) => planOf(replicas, [helm, ROUSE], OPT_IN, nowMs);
  const startMs = at(Date.now()).againAtMs;
  const { notices, againAtMs } = at(startMs);
  expect(againAtMs - startMs).toBe(45 * 60_000);
  expect(at(againAtMs - 1, 2).notices).toEqual(notices);
  expect(at(againAtMs).notices).toEqual([{ ...notices[0], round: notices[0].round + 1 }]);
});
