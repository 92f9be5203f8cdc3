// Two installed replicas with their real Role. The tests share them, and so run one after another.
import { afterAll, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { signalPod } from "./support/faults.ts";
import { GATEWAY_PODS, installGateway } from "./support/gateway.ts";
import { deploy, LIMIT_MS, roles } from "./support/replicas.ts";

afterAll(cleanUp);

const namespace = await createNamespace("savings");
const gateway = await installGateway({ namespaces: [namespace], replicas: 2, installFlags: ["--no-knative"] });
const { home } = gateway;
const container = { resources: { requests: { cpu: "20m", memory: "32Mi" } } };
await Promise.all(["awake", "gone", "sleeper"].map((name) => deploy(gateway, namespace, name, { container })));

const savingsOf = async (replica, name) => (await replica.admin(`/v1/savings?name=${name}`)).items[0];
const asleep = async (replica, name) => (await savingsOf(replica, name)).asleepSeconds;
const stored = () => home.kubectl("get", "configmaps", "-o", "jsonpath={.items[*].data.records\\.json}");
const shown = {};

/** `awake` stays awake and adds nothing, so a new replica can have its figure only from the store. */
async function catchesUp(replica) {
  for (const name of ["awake", "sleeper"])
    await eventually(async () => expect(await asleep(replica, name)).toBeGreaterThanOrEqual(shown[name]), LIMIT_MS);
}

test("a sleeper saves its requests on both replicas, until it is woken", async () => {
  const { leader, follower } = await roles(gateway);
  for (const replica of [leader, follower]) {
    await eventually(async () => expect(await asleep(replica, "awake")).toBeGreaterThan(2));
    const savings = await savingsOf(replica, "sleeper");
    expect(savings).toMatchObject({ kind: "Deployment", namespace: namespace.name, standbySeconds: 0 });
    expect(savings.savedCpuCoreSeconds).toBeCloseTo(savings.asleepSeconds * 0.02, 2);
    expect(savings.savedMemoryByteSeconds / 2 ** 25).toBeCloseTo(savings.asleepSeconds, 1);
  }
  const annotations = { "autoscaling.knative.dev/min-scale": "1" };
  await namespace.patch("Deployment", "awake", { metadata: { annotations } });
  await eventually(async () => expect((await leader.revision(namespace, "awake")).scale.desired).toBe(1));
  expect((await leader.request("awake.test", "/")).status).toBe(200);
  for (const name of ["awake", "sleeper"]) shown[name] = await asleep(leader, name);
});

test("after a change of leader, the new replica has what the former leader counted", async () => {
  const { leader, follower } = await roles(gateway);
  await home.delete("Pod", leader.pod.metadata.name);
  await eventually(async () => expect((await follower.admin("/healthz")).leader).toBe(true), LIMIT_MS);
  await eventually(async () => expect(await stored()).toContain(`Deployment/${namespace.name}/gone`));
  const now = await roles(gateway);
  for (const replica of [now.leader, now.follower]) await catchesUp(replica);
  expect((await gateway.logs()).filter((line) => /forbidden|cannot .* records/i.test(line))).toEqual([]);
  for (const name of ["awake", "sleeper"]) shown[name] = await asleep(now.leader, name);
});

test("a leader that is killed comes back with what the follower counted meanwhile", async () => {
  const { leader, follower } = await roles(gateway);
  // Nothing has been stored for this long, so that much would be missing.
  await eventually(async () => expect(await asleep(follower, "sleeper")).toBeGreaterThan(shown.sleeper + 5));
  await signalPod(leader.pod, "KILL");
  await eventually(async () => {
    const { status } = await home.get("Pod", leader.pod.metadata.name);
    expect(status.containerStatuses[0].containerID).not.toBe(leader.pod.status.containerStatuses[0].containerID);
    expect(status.containerStatuses[0].ready).toBe(true);
  }, LIMIT_MS);
  await eventually(async () => {
    const counted = await asleep(follower, "sleeper");
    expect(await asleep(leader, "sleeper")).toBeGreaterThan(counted - 4);
  });
});

test("they survive a time with no gateway, but not their workload's deletion", async () => {
  const { leader } = await roles(gateway);
  await namespace.delete("Deployment", "gone");
  await eventually(async () => expect(await savingsOf(leader, "gone")).toBeUndefined());
  await home.kubectl("scale", "deployment/rouse", "--replicas=0");
  await eventually(async () => expect(await home.list("Pod", GATEWAY_PODS)).toEqual([]), LIMIT_MS);
  expect(await stored()).not.toContain("/gone");
  await home.kubectl("scale", "deployment/rouse", "--replicas=1");
  await gateway.ready();
  await catchesUp(gateway);
});

test.each([
  ["create", "configmaps/rouse-records-0", "yes"],
  ["create", "configmaps", "no"],
  ["patch", "configmaps/kube-root-ca.crt", "no"],
  ["delete", "configmaps/rouse-records-0", "no"],
])("may the gateway %s %s: %s", async (verb, resource, answer) => {
  const asked = home.kubectl("auth", "can-i", verb, resource, `--as=system:serviceaccount:${home.name}:rouse`);
  expect((await asked.catch(() => "no")).trim()).toBe(answer);
});

test("with an earlier release's Role it serves, says so once, and finds its records when the Role is applied", async () => {
  const { rules } = JSON.parse(await home.kubectl("get", "role/rouse", "-o", "json"));
  const grant = (rules) => home.kubectl("patch", "role/rouse", "--type=merge", "-p", JSON.stringify({ rules }));
  await grant(rules.filter(({ resources }) => !resources.includes("configmaps")));
  await gateway.restart();
  expect((await gateway.request("awake.test", "/")).status).toBe(200);
  expect(await asleep(gateway, "awake")).toBe(0);
  const [{ pod }] = await gateway.replicas();
  await eventually(async () => expect((await home.kubectl("logs", pod.metadata.name)).match(/Role/g)).toHaveLength(1));
  await grant(rules);
  await catchesUp(gateway);
});
