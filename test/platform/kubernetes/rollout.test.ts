import { expect, test } from "bun:test";
import { rolloutOf } from "../../../src/platform/kubernetes/workload/rollout.ts";

const ready = (template) => ({ name: "web-0", template, ownerReady: true });
const unready = (template) => ({ name: "web-1", template, ownerReady: false });

test.each([
  ["Deployment", "no rollout", [ready("new"), unready("new")], 2, false],
  ["Deployment", "a new pod that is not ready", [ready("old"), unready("new")], 1, true],
  ["Deployment", "a new pod that cannot be created", [ready("old"), ready("old")], 0, true],
  ["Deployment", "a new pod that was just evicted", [ready("old")], 1, true],
  ["Deployment", "a ready new pod", [ready("old"), ready("new")], 1, false],
  ["Deployment", "no ready pod at all", [unready("old"), unready("new")], 1, false],
  ["StatefulSet", "a new pod that is not ready", [ready("old"), unready("new")], 1, true],
  ["StatefulSet", "a ready new pod beside a broken old one", [unready("old"), ready("new")], 1, false],
  ["StatefulSet", "a pod that is being replaced", [ready("old")], 0, true],
  ["StatefulSet", "an update that waits for a deletion", [ready("old"), ready("old")], 0, false],
  ["StatefulSet", "a missing pod and no rollout", [ready("new")], 1, false],
])("whether only old pods serve in a %s with %s", (kind, _, pods, updatedReplicas, expected) => {
  const object = { spec: { replicas: 2 }, status: { replicas: 2, updatedReplicas, updateRevision: "new" } };
  expect(rolloutOf(kind, object, pods).onlyOldServe).toBe(expected);
});

test.each([
  ["all of its pods", [0, 1, 2], 0, false],
  ["its last pod missing", [0, 1], 0, false],
  ["its first pod missing", [1, 2], 0, true],
  ["ordinals that start at 5", [5, 6, 7], 5, false],
  ["a gap among the pods that it is deleting", [0, 1, 2, 4], 0, false],
])("whether a StatefulSet with %s must wait to shrink", (_, ordinals, start, expected) => {
  const pods = ordinals.map((ordinal) => ({ ...ready("new"), name: `web-${ordinal}` }));
  expect(rolloutOf("StatefulSet", { spec: { replicas: 3, ordinals: { start } } }, pods).rollingOut).toBe(expected);
});
