import { expect, test } from "bun:test";
import { sleep } from "../../src/model/clock.ts";
import { WriteError } from "../../src/model/platform.ts";
import { outcomesOf, simulate, WAS_READY } from "./simulated-gateway.ts";
import { pair } from "./simulated-replicas.ts";

const scaling = { windowMs: 6_000, panicWindowMs: 1_000, target: 1 };
const UPLOAD = { durationMs: 8_000 };

/** Advances until the platform has been told a scale, and its answer is in. */
async function untilScale({ clock, workload }, replicas) {
  for (let step = 0; workload.replicas !== replicas; step++) {
    expect(step).toBeLessThan(5_000);
    await clock.advance(20);
  }
}

async function goingToZero(setting, platform) {
  Object.assign(setting.workload, platform);
  (setting.gateway ?? setting.leader).send();
  await untilScale(setting, 1);
  await untilScale(setting, 0);
  return setting;
}

const alone = (options) => simulate({ memory: WAS_READY, scaling: { ...scaling, maxScale: 1 }, ...options });
const two = () => pair({ scaling: { ...scaling, maxScale: 1 } });
const servedByNewPod = { outcomes: [200], pod: { id: "pod-2" } };

test.each([4_000, 45_000])(
  "a request just after the write of zero avoids a pod that takes %d ms to delete",
  async (deletionMs) => {
    const { clock, gateway } = await goingToZero(alone(), { deletionMs });
    const request = gateway.send(UPLOAD);
    await clock.advance(60_000);
    expect(request).toMatchObject(servedByNewPod);
  },
);

test("so does one that arrives at a gateway that has restarted meanwhile", async () => {
  const { clock, gateway } = await goingToZero(alone(), { deletionMs: 4_000 });
  gateway.restart();
  await clock.advance(100);
  const request = gateway.send(UPLOAD);
  await clock.advance(20_000);
  expect(request).toMatchObject(servedByNewPod);
});

test.each([
  ["a follower", () => {}],
  ["a follower that has become the leader", ({ change }) => change({ leader: 1 })],
  ["a follower that no longer hears the leader", ({ change }) => change({ cut: true })],
  ["a follower whose leader was killed", ({ restart }) => restart(0)],
])("so does one that arrives at %s, though its watches are behind", async (_, meanwhile) => {
  const setting = await goingToZero(two(), { deletionMs: 4_000, lagMs: 3_000, scaleLagMs: 3_000 });
  await meanwhile(setting);
  const request = setting.follower.send(UPLOAD);
  await setting.clock.advance(30_000);
  expect(request).toMatchObject(servedByNewPod);
});

test("a leader that restarts after the wake-up learns of the pod from the other replica", async () => {
  const setting = await goingToZero(two(), { deletionMs: 4_000 });
  setting.follower.send();
  await untilScale(setting, 1);
  await setting.restart(0);
  const request = setting.leader.send(UPLOAD);
  await setting.clock.advance(30_000);
  expect(request).toMatchObject(servedByNewPod);
});

test.each(["Rouse", "something else"])(
  "a burst after %s went from 2 to 1 avoids the pod that is going",
  async (who) => {
    const setting = alone({ replicas: 2, scaling: { ...scaling, minScale: 1, maxScale: 2 } });
    const { clock, workload, gateway } = setting;
    workload.deletionMs = 4_000;
    await clock.advance(2_000);
    if (who !== "Rouse") workload.setReplicas(1);
    await untilScale(setting, 1);
    await clock.advance(20);
    const doomed = workload.pods.find((pod) => pod.doomed);
    const requests = [];
    for (let count = 0; count < 8; count++) {
      requests.push(gateway.send(UPLOAD));
      await clock.advance(500);
    }
    expect(workload.replicas).toBe(2);
    expect(requests.filter(({ pod }) => pod === doomed)).toEqual([]);
  },
);

test("a pod whose controller never acted on the zero is used as soon as that is certain", async () => {
  const { clock, workload, gateway } = await goingToZero(alone(), { controllerMs: 300 });
  const request = gateway.send();
  await clock.advance(2_000);
  expect([request.outcomes, workload.started]).toEqual([[200], 1]);
  expect(request.sentAtMs - request.arrivedAtMs).toBeWithin(300, 1_000);
});

test("a pod that the platform cannot be asked about is used once no deletion can be on its way", async () => {
  const { clock, gateway } = await goingToZero(alone(), { controllerMs: 300 });
  gateway.watch.keeps = () => Promise.reject(new Error("forbidden"));
  const request = gateway.send();
  await clock.advance(61_000);
  expect(request.sentAtMs - request.arrivedAtMs).toBeWithin(60_000, 60_100);
});

test.each([
  ["refused", 0],
  ["unavailable", 1],
])("after a write of zero that was %s, the platform is asked %d times", async (kind, times) => {
  const { clock, gateway } = alone({ replicas: 1 });
  let request;
  let asked = 0;
  gateway.watch.keeps = async (ids) => {
    asked++;
    return ids;
  };
  gateway.watch.scale = async () => {
    request = gateway.send();
    throw new WriteError(kind, "no");
  };
  await clock.advance(6_500);
  expect([request.outcomes, asked]).toEqual([[200], times]);
});

test("after a write of zero that failed, the pods of an unfinished rollout are used again", async () => {
  const { clock, workload, gateway } = alone({ replicas: 2 });
  // As in a Deployment that was paused midway, there is one pod more than the scale.
  Object.assign(workload, { replicas: 1, rollingOut: true });
  gateway.restart();
  let request;
  gateway.watch.scale = async () => {
    request ??= gateway.send();
    throw new WriteError("unavailable", "no");
  };
  await clock.advance(7_000);
  expect(request.outcomes).toEqual([200]);
});

test("a pod that the platform keeps is used while the others are still being deleted", async () => {
  const { clock, workload, gateway } = alone({ replicas: 3, scaling });
  workload.failWrite = () => true;
  await clock.advance(2_000);
  Object.assign(workload, { controllerMs: 300, deletionMs: 30_000 });
  gateway.watch.keeps = async (ids) => ids.filter((id) => id === "pod-1");
  for (const replicas of [0, 1]) {
    workload.setReplicas(replicas);
    workload.publish();
    await clock.advance(1);
  }
  const request = gateway.send();
  await clock.advance(1_000);
  expect(request).toMatchObject({ outcomes: [200], pod: { id: "pod-1" } });
});

test("a new pod that shows before the scale that started it is not taken for one that was given up", async () => {
  const { clock, workload, leader, follower } = two();
  workload.scaleLagMs = 10;
  follower.watch.keeps = leader.watch.keeps = () => Promise.reject(new Error("forbidden"));
  workload.setReplicas(1);
  await clock.advance(15);
  const request = follower.send();
  await clock.advance(2_000);
  expect(request.outcomes).toEqual([200]);
});

test("while the platform is out of reach, failing scale-ups do not keep a pod closed for longer", async () => {
  const { clock, gateway } = alone({ replicas: 1, scaling });
  let requests;
  gateway.watch.keeps = () => Promise.reject(new Error("no answer"));
  gateway.watch.scale = async () => {
    requests ??= gateway.sendMany(3);
    await sleep(clock, 1_500);
    throw new WriteError("unavailable", "no answer");
  };
  await clock.advance(75_000);
  expect(outcomesOf(requests)).toEqual([200]);
});

test("a pod that the platform is slow to delete does not keep the others from sleeping", async () => {
  const setting = alone({ replicas: 2, scaling });
  setting.workload.deletionMs = 600_000;
  setting.gateway.send({ durationMs: 20_000 });
  await untilScale(setting, 1);
  await setting.clock.advance(30_000);
  expect(setting.workload.replicas).toBe(0);
});

test.each(["leader", "follower"])("a request at the %s calls off a scale-down that is yet to be sent", async (who) => {
  const setting = two();
  const { clock, workload, leader } = setting;
  leader.send();
  await untilScale(setting, 1);
  let preparing = false;
  leader.watch.scale = (_replicas, _leaving, signal) => {
    preparing = true;
    return new Promise((_, reject) => signal?.addEventListener("abort", () => reject(new WriteError("stale", "no"))));
  };
  for (let round = 0; round < 12; round++) {
    await clock.advance(10_000);
    expect(preparing).toBe(true);
    preparing = false;
    const request = setting[who].send();
    await clock.advance(100);
    expect(request).toMatchObject({ outcomes: [200], pod: { id: "pod-1" } });
  }
  expect([workload.replicas, leader.notices]).toEqual([1, []]);
});
