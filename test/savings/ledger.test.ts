import { expect, test } from "bun:test";
import { keyOf } from "../../src/model/object.ts";
import { Ledger } from "../../src/savings/ledger.ts";
import { Meter } from "../../src/savings/meter.ts";
import { loaded, SharedStorage } from "../records/support.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

const GIB = 2 ** 30;
const fullSize = { cpuCores: 0.5, memoryBytes: GIB };
const ASLEEP = { replicas: 0, instances: [], fullSize };
const AWAKE = { replicas: 1, instances: [{}], fullSize };
const reserved = { cpuCores: 0.01, memoryBytes: GIB / 4 };
const STANDBY = { replicas: 1, instances: [{ resized: { kind: "standby" }, reserved }], fullSize };
const DAY = 86_400;
const WEB = { ref: { kind: "Deployment", namespace: "shop", name: "web" }, routed: true };

/** Workloads, and replicas that all see them and share one storage. */
class Cluster {
  clock = new SimulatedClock();
  storage = new SharedStorage(1);
  objects = new Set([keyOf(WEB.ref)]);
  #states = new Map();
  #replicas = new Set();

  stored = () => JSON.parse(this.storage.texts.get(0)).topics.savings;

  /** A batch takes a few turns of the event loop, in which no simulated time may pass. */
  async pass(seconds) {
    for (let left = seconds; left > 0; left -= 300) {
      await this.clock.advance(Math.min(left, 300) * 1_000);
      for (let turn = 0; turn < 3; turn++) await this.clock.advance(0);
    }
  }

  /** With no state, the revision is gone. */
  set(state, spec = WEB) {
    if (state) this.#states.set(spec, state);
    else this.#states.delete(spec);
    for (const replica of this.#replicas) replica.see(state, spec);
  }

  async start(leading = true, options = {}) {
    const replica = await loaded(this.clock, () => this.storage.client(), { leading, ...options });
    const ledger = new Ledger({ ...replica, clock: this.clock, exists: (ref) => this.objects.has(keyOf(ref)) });
    const meters = new Map();
    replica.see = (state, spec = WEB) => {
      meters.set(spec, meters.get(spec) ?? new Meter(ledger));
      if (state) meters.get(spec).observe(spec, state, false);
      else meters.get(spec).stop();
    };
    replica.reports = () => ledger.reports();
    replica.asleep = async () => (await ledger.reports())[0].asleepSeconds;
    replica.crash = () => {
      replica.records.stop();
      this.#replicas.delete(replica);
    };
    replica.exit = () => replica.records.flush().then(replica.crash);
    for (const [spec, state] of this.#states) replica.see(state, spec);
    this.#replicas.add(replica);
    await ledger.start();
    return replica;
  }
}

async function sleeping(seconds) {
  const cluster = new Cluster();
  cluster.set(ASLEEP);
  const leader = await cluster.start();
  await cluster.pass(seconds);
  return { cluster, leader };
}

test("each state counts for as long as it lasts", async () => {
  const { cluster, leader } = await sleeping(100);
  for (const [state, seconds] of [
    [AWAKE, 500],
    [STANDBY, 200],
    [ASLEEP, 20],
  ]) {
    cluster.set(state);
    await cluster.pass(seconds);
  }
  expect(await leader.reports()).toEqual([
    {
      ...WEB.ref,
      asleepSeconds: 120,
      standbySeconds: 200,
      savedCpuCoreSeconds: 120 * 0.5 + 200 * 0.49,
      savedMemoryByteSeconds: 120 * GIB + 200 * 0.75 * GIB,
      fullSize,
    },
  ]);
});

test("a new size counts from when it is set", async () => {
  const { cluster, leader } = await sleeping(100);
  cluster.set({ ...ASLEEP, fullSize: { cpuCores: 2, memoryBytes: 0 } });
  await cluster.pass(10);
  expect(await leader.reports()).toMatchObject([{ savedCpuCoreSeconds: 70, savedMemoryByteSeconds: 100 * GIB }]);
});

test("a Knative Service keeps one count across its revisions", async () => {
  const cluster = new Cluster();
  cluster.objects = new Set(["Configuration/shop/web", "KnativeService/shop/web"]);
  const [first, second] = [1, 2].map((n) => ({ ...WEB, ref: { ...WEB.ref, kind: "Revision", name: `web-${n}` } }));
  const leader = await cluster.start();
  cluster.set(ASLEEP, first);
  first.configuration = second.configuration = "web";
  cluster.set(ASLEEP, first);
  await cluster.pass(10);
  cluster.set(AWAKE, second);
  await cluster.pass(100);
  cluster.set(ASLEEP, second);
  await cluster.pass(10);
  cluster.set(undefined, first);
  await cluster.pass(10);
  expect(await leader.reports()).toMatchObject([
    { kind: "KnativeService", name: "web", asleepSeconds: 30, savedCpuCoreSeconds: 15 },
  ]);
});

test("a sleeper has no timer, and its record is written once", async () => {
  const { cluster } = await sleeping(300);
  const record = cluster.stored()[keyOf(WEB.ref)];
  await cluster.pass(DAY);
  expect(cluster.stored()[keyOf(WEB.ref)]).toEqual(record);
  expect(cluster.clock.pendingTimers).toBe(1);
});

test.each([
  ["still sleeps", ASLEEP, DAY + 17],
  ["was woken meanwhile", AWAKE, DAY + 7],
])("after a restart, the time with no gateway is left out, if the workload %s", async (_, state, expected) => {
  const { cluster, leader } = await sleeping(DAY + 7);
  await leader.exit();
  cluster.set(state);
  await cluster.pass(DAY);
  const next = await cluster.start();
  await cluster.pass(10);
  expect(await next.asleep()).toBe(expected);
});

test("a crash loses only the time since the last batch", async () => {
  const { cluster, leader } = await sleeping(DAY + 299);
  leader.crash();
  expect(await (await cluster.start()).asleep()).toBe(DAY);
});

test.each([-DAY, DAY])("a clock that is set by %d s changes nothing", async (seconds) => {
  const { cluster, leader } = await sleeping(100);
  cluster.clock.wallAheadMs = seconds * 1_000;
  await leader.exit();
  cluster.clock = new SimulatedClock(cluster.clock.wallMs());
  const next = await cluster.start();
  await cluster.pass(10);
  expect(await next.asleep()).toBe(110);
});

test("a replica that joins agrees once the leader has written, and goes on from there if the leader dies", async () => {
  const { cluster, leader } = await sleeping(350);
  cluster.set(AWAKE);
  await cluster.pass(100);
  cluster.set(ASLEEP);
  await cluster.pass(50);
  const follower = await cluster.start(false);
  await leader.records.flush();
  await cluster.pass(10);
  expect([await leader.asleep(), await follower.asleep()]).toEqual([410, 410]);

  cluster.set(AWAKE);
  leader.crash();
  await cluster.pass(15);
  follower.leading = true;
  await follower.exit();
  expect(await (await cluster.start()).asleep()).toBe(410);
});

test("a leader that is killed and leads again has lost nothing, if a follower has stored its own count", async () => {
  const { cluster, leader } = await sleeping(300);
  const follower = await cluster.start(false);
  for (const state of [ASLEEP, AWAKE, ASLEEP]) {
    cluster.set(state);
    await cluster.pass(90);
  }
  leader.crash();
  await follower.records.flush({ asFollower: true });
  const again = await cluster.start();
  await cluster.pass(10);
  expect([await again.asleep(), await follower.asleep()]).toEqual([490, 490]);
});

test("a follower that has shown more than the leader stores never shows less, nor does its successor", async () => {
  const { cluster, leader } = await sleeping(10);
  const follower = await cluster.start(false);
  await leader.records.flush();
  leader.see(AWAKE);
  await cluster.pass(1);
  follower.see(AWAKE);
  expect([await leader.asleep(), await follower.asleep()]).toEqual([10, 11]);
  await leader.exit();
  expect(await follower.asleep()).toBe(11);
  follower.leading = true;
  await follower.exit();
  expect(await (await cluster.start()).asleep()).toBe(11);
});

test("a deleted workload's record goes, and a new one of its name starts from zero", async () => {
  const { cluster, leader } = await sleeping(300);
  cluster.objects.clear();
  cluster.set(undefined);
  await leader.records.flush();
  expect([await leader.reports(), Object.keys(cluster.stored())]).toEqual([[], ["uptime"]]);
  cluster.set(ASLEEP);
  expect(await leader.asleep()).toBe(0);
});

test.each([true, false])("the time that a workload is opted out is left out (a gateway saw it: %p)", async (seen) => {
  const { cluster, leader } = await sleeping(300);
  cluster.set(ASLEEP, { ...WEB, ref: { ...WEB.ref, name: "other" } });
  if (!seen) await leader.exit();
  cluster.set(undefined);
  const running = seen ? leader : await cluster.start();
  await cluster.pass(1_000);
  cluster.set(ASLEEP);
  await cluster.pass(5);
  expect((await running.reports()).find(({ name }) => name === "web").asleepSeconds).toBe(305);
});

test("a gateway for other namespaces, with the same storage, neither ends a sleeper's count nor removes it", async () => {
  const { cluster, leader } = await sleeping(300);
  const record = cluster.stored()[keyOf(WEB.ref)];
  const other = Object.assign(new Cluster(), { clock: cluster.clock, storage: cluster.storage });
  await cluster.pass(100);
  await other.start(true, { namespaces: ["test"], exists: (key) => key === "uptime" });
  await cluster.pass(7_200);
  expect([await leader.asleep(), cluster.stored()[keyOf(WEB.ref)]]).toEqual([7_600, record]);
});

test("records that are deleted under a running gateway are stored again", async () => {
  const { cluster, leader } = await sleeping(400);
  cluster.storage.put(0, "");
  await leader.exit();
  expect(await (await cluster.start()).asleep()).toBe(400);
});

test.each([[{ version: 2 }], ["junk"], [{ version: 1, asleepSeconds: -1 }]])(
  "the record %j is reported once and kept, and the count starts from zero",
  async (record) => {
    const cluster = new Cluster();
    const savings = { [keyOf(WEB.ref)]: record, uptime: record };
    cluster.storage.put(0, JSON.stringify({ version: 1, topics: { savings } }));
    cluster.set(ASLEEP);
    const leader = await cluster.start();
    await cluster.pass(1_000);
    expect([await leader.asleep(), cluster.stored(), leader.logs.length]).toEqual([1_000, savings, 1]);
  },
);
