import { expect, test } from "bun:test";
import { onlyOldServe } from "../../../src/platform/kubernetes/workload/rollout.ts";

const ready = (template) => ({ template, ownerReady: true });
const unready = (template) => ({ template, ownerReady: false });

test.each([
  ["no rollout", [ready("a"), unready("a")], false, false],
  ["a new pod that is not ready", [ready("a"), unready("b")], false, true],
  ["a new pod that cannot be created", [ready("a")], true, true],
  ["a ready new pod", [ready("a"), ready("b"), unready("b")], false, false],
  ["no ready pod at all", [unready("a"), unready("b")], false, false],
  ["no ready pod, and no new one", [unready("a")], true, false],
])("whether only old pods serve, with %s", (_, pods, newestAbsent, expected) => {
  expect(onlyOldServe(pods, newestAbsent)).toBe(expected);
});
