import { describe, expect, test } from "bun:test";
import { simulateProbes } from "./probed-workload.ts";
import { failuresOf, WAS_READY } from "./simulated-gateway.ts";

const problem = (reason) => ({ reason, message: `because of ${reason}` });
/** What a kubelet says of a pod whose pulls all fail, by the second. It pulls again at each `ImagePullBackOff`. */
const FAILING_PULLS = { 1: "ErrImagePull", 15: "ImagePullBackOff", 28: "ErrImagePull", 42: "ImagePullBackOff" };

/** Wakes a revision whose pods go through `reasons`, and start at the second that has none. */
function wake(reasons, options) {
  const world = simulateProbes({ memory: WAS_READY, ...options });
  const { clock, workload, gateway } = world;
  const start = workload.start.bind(workload);
  workload.start = (pod) => {
    for (const [second, reason] of Object.entries(reasons)) {
      clock.after(second * 1_000, () => {
        workload.behave = () => ({ blocked: reason && problem(reason) });
        if (!pod.terminating) start(pod);
      });
    }
  };
  return { ...world, request: gateway.send() };
}

describe("a block that the platform's own retry mends fails nothing", () => {
  test.each([
    ["one failed pull", { 1: "ErrImagePull", 15: "ImagePullBackOff", 17: undefined }],
    ["one failed pull, and a slow second one", { 1: "ErrImagePull", 2: "ImagePullBackOff", 54: undefined }],
    ["a registry that is away", { 1: "RegistryUnavailable", 15: "ImagePullBackOff", 17: undefined }],
    ["a container that cannot be created once", { 1: "CreateContainerError", 17: undefined }],
    ["a Secret that comes late", { 1: "CreateContainerConfigError", 17: undefined }],
    ["a late volume, and then one failed pull", { 3: "FailedMount", 20: "ErrImagePull", 50: undefined }],
  ])("%s", async (_, reasons) => {
    const { clock, gateway, request } = wake(reasons);
    await clock.advance(5_000);
    expect(Object.values(reasons)).toContain(gateway.status.waitingFor.reason);
    expect(gateway.notices).toMatchObject([problem(Object.values(reasons)[0])]);
    await clock.advance(50_000);
    expect([request.outcomes, failuresOf(gateway)]).toEqual([[200], []]);
  });

  test("one failed pull in each of several pods", async () => {
    const { clock, gateway, request } = wake({ 1: "ErrImagePull", 15: undefined }, { scaling: { activationScale: 3 } });
    await clock.advance(17_000);
    expect([request.outcomes, failuresOf(gateway)]).toEqual([[200], []]);
  });

  test("a quota that is full for a moment", async () => {
    const { clock, workload, gateway } = simulateProbes({ memory: WAS_READY });
    const state = gateway.watch.state;
    let full = true;
    gateway.watch.state = () => (full ? { ...state(), instances: [], blocked: problem("FailedCreate") } : state());
    const request = gateway.send();
    await clock.advance(15_000);
    full = false;
    workload.publish();
    await clock.advance(1_000);
    expect([request.outcomes, failuresOf(gateway)]).toEqual([[200], []]);
  });
});

test.each([
  ["at the second failed pull", FAILING_PULLS, 28, "ErrImagePull"],
  ["when a pull stays in back-off", { 1: "ImagePullBackOff" }, 46, "ImagePullBackOff"],
  ["when a container still cannot be created", { 1: "CreateContainerError" }, 26, "CreateContainerError"],
  ["at once for a name that is no image's", { 1: "InvalidImageName" }, 1, "InvalidImageName"],
  ["at once for an image that may not be pulled", { 1: "ErrImageNeverPull" }, 1, "ErrImageNeverPull"],
])("held requests are refused %s", async (_, reasons, second, reason) => {
  const { clock, gateway, request } = wake(reasons);
  await clock.advance(second * 1_000);
  expect([request.outcomes, failuresOf(gateway)]).toEqual([[], []]);
  await clock.advance(100);
  expect([request.outcomes, gateway.status.failure]).toEqual([["revision-failed"], problem(reason)]);
});

test("a block that the platform calls final gets no patience", async () => {
  const behave = () => ({ blocked: problem("CreateContainerConfigError"), instance: { blockedForGood: true } });
  const { clock, gateway } = simulateProbes({ memory: WAS_READY, behave });
  const request = gateway.send();
  await clock.advance(100);
  expect(request.outcomes).toEqual(["revision-failed"]);
});
