// Two installed replicas under steady load, and one fault after another. Every request is counted.
import { afterAll, expect, test } from "bun:test";
import { eventually } from "../../support/eventually.ts";
import { becomes } from "../../support/reports.ts";
import { steadyLoad, tally, times } from "../../support/request.ts";
import { cleanUp } from "../support/clean-up.ts";
import { createNamespace } from "../support/cluster.ts";
import { partition, signalPod, writesSince } from "../support/faults.ts";
import { installGateway, installObjects } from "../support/gateway.ts";
import { deploy, LIMIT_MS, peerWarnings, roles } from "../support/replicas.ts";
import { CLUSTER_SH, run } from "../support/shell.ts";

afterAll(cleanUp);

const namespace = await createNamespace("faults");
await namespace.apply((await installObjects("unused")).filter(({ kind }) => kind === "IngressClass"));
const gateway = await installGateway({ namespaces: [namespace], replicas: 2 });
const target = (value) => ({ target: value, "target-utilization-percentage": 100 });
await Promise.all([
  deploy(gateway, namespace, "warm", { scaling: { ...target(2), "max-scale": 3 } }),
  deploy(gateway, namespace, "limited", { concurrency: 2, scaling: { "min-scale": 1, "max-scale": 1 } }),
  // A lost leader may leave this one over its limit for a moment, which would stay in its pod's peak.
  deploy(gateway, namespace, "handed", { concurrency: 2, scaling: { "min-scale": 1, "max-scale": 1 } }),
  deploy(gateway, namespace, "rated", { scaling: { ...target(10), metric: "rps", window: "20s" } }),
  ...["killed", "frozen", "away"].map((name) => deploy(gateway, namespace, `woken-${name}`)),
]);

const nameOf = ({ pod }) => pod.metadata.name;
const failures = (answers) => tally(answers.map(({ status }) => status).filter((status) => status !== 200));
const scaleWrites = async (name, sinceMs) =>
  (await writesSince(sinceMs)).filter((write) => write.subresource === "scale" && write.name === name);
const untilScale = (replica, name, count) =>
  becomes(() => replica.revision(namespace, name), { scale: { desired: count, ready: count } }, LIMIT_MS);

// POST is never sent twice, so no retry can hide a loss.
const post = (replica, name, sleepMs) => replica.request(`${name}.test`, `/?sleep=${sleepMs}`, { method: "POST" });
/** Keeps nearly five requests open, which takes three pods. */
const warmLoad = (replica) => steadyLoad(() => post(replica, "warm", 1_500), 5);
const limitedLoad = (replica, name = "limited") => steadyLoad(() => post(replica, name, 50), 4);

async function expectNoFailure(...loads) {
  for (const answers of await Promise.all(loads.map((load) => load.stop()))) {
    expect(answers.length).toBeGreaterThan(0);
    expect(failures(answers)).toEqual({});
  }
}

/** Sends at a fixed rate whatever comes back. */
function atRate(perSecond, send) {
  const startMs = performance.now();
  const answers = [];
  const timer = setInterval(() => {
    const due = ((performance.now() - startMs) / 1_000) * perSecond;
    while (answers.length < due) answers.push(send(answers.length).catch((error) => ({ status: error.message })));
  }, 10);
  const stop = () => {
    clearInterval(timer);
    return Promise.all(answers);
  };
  return { stop, [Symbol.asyncDispose]: stop };
}

test("a rolling restart fails no request and changes no scale", async () => {
  await using warm = warmLoad(gateway);
  await using limited = limitedLoad(gateway);
  await untilScale(gateway, "warm", 3);
  expect(await scaleWrites("warm", 0)).not.toEqual([]);
  const [before, sinceMs] = [(await gateway.replicas()).map(nameOf), Date.now()];
  await gateway.restart();
  await eventually(async () => {
    for (const name of before) expect(await gateway.home.get("Pod", name)).toBeUndefined();
  }, LIMIT_MS);
  await Bun.sleep(8_000);
  expect(await scaleWrites("warm", sinceMs)).toEqual([]);
  await expectNoFailure(warm, limited);
  expect(Math.max(...limited.answers.map(({ json }) => json.peak))).toBe(2);
  expect(await peerWarnings(gateway)).toEqual([]);
});

test("replicas that are cut off from each other scale down nothing that is busy", async () => {
  const { leader, follower } = await roles(gateway);
  await using warm = warmLoad(follower);
  await untilScale(leader, "warm", 3);
  const sinceMs = Date.now();
  const heal = await partition(leader.pod, follower.pod);
  await becomes(() => gateway.logs(), expect.arrayContaining([expect.stringContaining("a replica is silent")]));
  await becomes(() => leader.revision(namespace, "warm"), { inFlight: 0 });
  await becomes(() => follower.revision(namespace, "limited"), { queued: 0 });
  await Bun.sleep(2_000);
  const waiting = post(follower, "limited", 0);
  await Bun.sleep(12_000);
  expect((await follower.revision(namespace, "limited")).queued).toBe(1);
  const { name, uid } = leader.pod.metadata;
  const dropped = `${nameOf(follower)} (${follower.pod.status.podIP}) on port 7070: no connection within 3 s`;
  const warning = { involvedObject: expect.objectContaining({ name, uid }), message: expect.stringContaining(dropped) };
  await becomes(() => peerWarnings(gateway), expect.arrayContaining([expect.objectContaining(warning)]));
  expect(await leader.admin("/metrics")).toContain('rouse_peers_unreachable{port="peers"} 1');
  await heal();
  expect((await waiting).status).toBe(200);
  await Bun.sleep(8_000);
  expect(await scaleWrites("warm", sinceMs)).toEqual([]);
  await expectNoFailure(warm);
});

test("when a workload's pod is killed, only requests that were sent to it fail", async () => {
  await using warm = warmLoad(gateway);
  await untilScale(gateway, "warm", 3);
  const { leader, follower } = await roles(gateway);
  await untilScale(follower, "warm", 3);
  await using quick = steadyLoad(() => post(leader, "warm", 0), 2);
  const [victim] = await namespace.pods("app=warm");
  await signalPod(victim, "SIGKILL");
  await becomes(() => namespace.get("Pod", victim.metadata.name), {
    status: { containerStatuses: [{ restartCount: 1 }] },
  });
  await untilScale(leader, "warm", 3);
  // Each client had at most one request on it.
  const failed = [...(await warm.stop()), ...(await quick.stop())].filter(({ status }) => status !== 200);
  expect(failed.length).toBeLessThanOrEqual(7);
  expect(failed.map(({ status }) => status)).toEqual(failed.map(() => 502));
});

test("when the leader is killed, only its own requests fail, wake-ups go on, and the summed load keeps its scale", async () => {
  const { leader, follower } = await roles(gateway);
  let killed = false;
  const viaFollower = [];
  await using rated = atRate(35, (index) => {
    if (!killed && index % 7 !== 0) return post(leader, "rated", 0);
    viaFollower.push(post(follower, "rated", 0));
    return viaFollower.at(-1);
  });
  await using handed = limitedLoad(follower, "handed");
  await Bun.sleep(22_000);
  await untilScale(leader, "rated", 4);
  const sinceMs = Date.now();
  const term = async () => (await gateway.home.get("Lease", "rouse")).spec;
  const before = await term();

  await signalPod(leader.pod, "SIGKILL");
  const killedAtMs = Date.now();
  killed = true;
  const woken = post(follower, "woken-killed", 0);
  const { acquireTime } = await becomes(term, { leaseTransitions: before.leaseTransitions + 1 }, LIMIT_MS);
  expect(Date.parse(acquireTime) - killedAtMs).toBeLessThan(20_000);
  expect(failures([await woken, await post(follower, "limited", 0)])).toEqual({});
  await Bun.sleep(24_000);
  expect(await scaleWrites("rated", sinceMs)).toEqual([]);
  // Each client had at most one request in the leader's hands.
  expect((await handed.stop()).filter(({ status }) => status !== 200).length).toBeLessThanOrEqual(4);
  await rated.stop();
  expect(failures(await Promise.all(viaFollower))).toEqual({});
});

test("a frozen leader is replaced, and writes nothing once it thaws", async () => {
  const { leader, follower } = await roles(gateway);
  await using warm = warmLoad(follower);
  await using handed = limitedLoad(follower, "handed");
  await untilScale(leader, "warm", 3);
  await signalPod(leader.pod, "SIGSTOP");
  const frozenAtMs = Date.now();
  expect((await post(follower, "woken-frozen", 0)).status).toBe(200);
  await becomes(() => follower.admin("/healthz"), { leader: true }, LIMIT_MS);
  const { acquireTime } = (await gateway.home.get("Lease", "rouse")).spec;
  expect(Date.parse(acquireTime) - frozenAtMs).toBeLessThan(20_000);
  expect((await post(follower, "limited", 0)).status).toBe(200);

  // It thaws to find that every window has passed with no request, and would scale to zero.
  const thawedAtMs = Date.now();
  await signalPod(leader.pod, "SIGCONT");
  expect((await leader.admin("/healthz")).leader).toBe(false);
  await Bun.sleep(8_000);
  expect((await post(leader, "limited", 0)).status).toBe(200);
  // Trying to renew the Lease is how it learns that it has lost it.
  const writes = (await writesSince(thawedAtMs)).filter(({ resource }) => resource !== "leases");
  expect(writes.filter(({ pod }) => pod === nameOf(leader))).toEqual([]);
  expect(await scaleWrites("warm", frozenAtMs)).toEqual([]);
  await expectNoFailure(warm, handed);
});

test("without the API server for a minute, warm revisions are served, and held requests when it returns", async () => {
  const { leader, follower } = await roles(gateway);
  await using warm = warmLoad(gateway);
  await using viaLeader = limitedLoad(leader);
  await using viaFollower = limitedLoad(follower);
  await untilScale(leader, "warm", 3);
  await run([CLUSTER_SH, "stop-api"]);
  const held = times(10, (index) => post([leader, follower][index % 2], "woken-away", 0));
  const loads = [warm, viaLeader, viaFollower];
  for (let period = 0; period < 12; period++) {
    const before = loads.map(({ answers }) => answers.length);
    await Bun.sleep(5_000);
    expect(loads.map(({ answers }, index) => answers.length > before[index])).toEqual([true, true, true]);
  }
  await run([CLUSTER_SH, "start-api"]);
  expect(failures(await held)).toEqual({});
  await roles(gateway);
  await expectNoFailure(...loads);
  expect(Math.max(...viaLeader.answers.map(({ json }) => json.peak))).toBe(2);
});
