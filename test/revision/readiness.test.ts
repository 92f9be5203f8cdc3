import { describe, expect, test } from "bun:test";
import { PLAIN_SERVICE, simulateProbes, waitedMs } from "./probed-workload.ts";
import { failuresOf, outcomesOf, WAS_READY } from "./simulated-gateway.ts";

/** A revision that has served once and gone back to sleep. Its next instances behave as `behave` says. */
async function asleepAgain(behave, { first = {}, ...options } = {}) {
  const world = simulateProbes({ memory: WAS_READY, behave: () => first, ...options });
  world.gateway.send();
  await world.clock.advance(1_000);
  await world.sleepAgain();
  world.workload.behave = behave;
  return world;
}

describe("a readiness probe on a port that is closed to the gateway", () => {
  const PROBES = { httpGet: { port: 9000 }, tcpSocket: { port: 9000 }, grpc: { port: 9000 } };
  const closed =
    (how, action = "httpGet", more = {}) =>
    () => ({ ports: { 9000: how }, instance: { readinessProbe: { [action]: PROBES[action] } }, ...more });
  const CASES = ["dropped", "refused", "reset"].flatMap((how) => Object.keys(PROBES).map((action) => [how, action]));
  CASES.push(["denied", "httpGet"]);

  test.each(CASES)("%s, %s: the kubelet's Ready is enough for a new revision and its wake-up", async (how, action) => {
    const options = { replicas: 1, containerConcurrency: 1, scaling: { maxScale: 1 } };
    const { clock, gateway, sleepAgain } = simulateProbes({ ...options, behave: closed(how, action) });
    gateway.onAdmit = (_, pod) => expect(pod.ownerReady).toBe(true);
    const requests = [gateway.send()];
    await clock.advance(5_000);
    expect(gateway.status.wasReady).toBe(true);
    await sleepAgain();
    requests.push(gateway.send());
    await clock.advance(1_200);
    expect([outcomesOf(requests), failuresOf(gateway)]).toEqual([[200], []]);
  });

  test.each([
    ["dropped", "no connection"],
    ["refused", "connection refused"],
  ])("%s: until then the message names that port", async (how, text) => {
    const { clock, gateway } = simulateProbes({ replicas: 1, behave: closed(how, "httpGet", { ownerLagMs: 1e9 }) });
    await clock.advance(4_000);
    expect(gateway.status.waitingFor.message).toContain(`port 9000: its readiness probe failed: ${text}`);
    expect(JSON.stringify(gateway.statuses.at(-2))).not.toContain("port 8080: it accepts");
  });

  test("one that can be reached and says no still holds traffic back", async () => {
    const { clock, gateway } = simulateProbes({ replicas: 1, behave: closed("open", "httpGet", { unhealthy: true }) });
    const request = gateway.send();
    await clock.advance(3_000);
    expect([request.outcomes, gateway.status.waitingFor.message]).toEqual([[], expect.stringMatching(/9000.*503/)]);
  });
});

describe("an open port that does not answer yet", () => {
  const loading = () => ({ loadMs: 8_000 });

  const slowly = () => ({ answerMs: 500 });
  const greetings = (workload) => workload.asked.filter(({ name }) => name === "auto").map(({ pod }) => pod);

  test.each([
    ["one instance", {}, 1],
    ["several with a concurrency limit", { containerConcurrency: 1, scaling: { target: 1, activationScale: 3 } }, 3],
  ])("is enough to wake %s of a program that is slow to answer, with no greeting", async (_, options, count) => {
    const { clock, workload, gateway } = await asleepAgain(slowly, { first: slowly(), ...options });
    workload.asked = [];
    const requests = gateway.sendMany(count, { durationMs: 500 });
    await clock.advance(5_000);
    for (const request of requests) expect(waitedMs(request)).toBeWithin(300, 350);
    expect(greetings(workload)).toEqual([]);
  });

  test("is not enough for a later instance of that program, which is greeted once", async () => {
    const { clock, workload, gateway } = await asleepAgain(slowly, { first: slowly() });
    workload.asked = [];
    gateway.send();
    await clock.advance(2_000);
    workload.behave = loading;
    const { revision } = gateway;
    revision.update({ ...revision.spec, scaling: { ...revision.spec.scaling, minScale: 2 } });
    await clock.advance(7_000);
    expect(gateway.sendMany(4).map(({ pod }) => pod.id)).toEqual(Array(4).fill("pod-2"));
    expect(greetings(workload)).toEqual(["pod-3"]);
  });

  test.each([
    ["for a program that answers at once when it has loaded", { first: {} }, {}],
    ["with a named strategy", { probe: "http1" }, {}],
    ["with a sidecar", {}, { hasSidecar: true }],
    ["after the image has changed", {}, { imageDigests: { app: "new" } }],
  ])("is not enough %s", async (_, options, instance) => {
    const { clock, gateway } = await asleepAgain(() => ({ ...loading(), instance }), { first: slowly(), ...options });
    const request = gateway.send();
    await clock.advance(9_000);
    expect(waitedMs(request)).toBeWithin(8_300, 8_400);
  });

  test("is not greeted again for a request that arrives meanwhile", async () => {
    const options = { replicas: 1, containerConcurrency: 1, scaling: { maxScale: 1 } };
    const { clock, gateway } = simulateProbes({ ...options, behave: () => ({ answerMs: 2_000 }) });
    await clock.advance(1_300);
    const request = gateway.send();
    await clock.advance(3_000);
    expect(waitedMs(request)).toBeWithin(1_000, 1_100);
  });

  test("is not enough beside an instance that serves", async () => {
    const { clock, workload, gateway } = simulateProbes({ memory: WAS_READY, scaling: { minScale: 1 } });
    await clock.advance(2_000);
    workload.behave = loading;
    const { revision } = gateway;
    revision.update({ ...revision.spec, scaling: { ...revision.spec.scaling, minScale: 2 } });
    const servedBy = async (afterMs) => {
      await clock.advance(afterMs);
      return new Set(gateway.sendMany(4).map(({ pod }) => pod.id)).size;
    };
    expect([await servedBy(4_000), await servedBy(5_000)]).toEqual([1, 2]);
  });

  test("among several that start together, the first to answer gets the held requests", async () => {
    const behave = (pod) => (pod.id === "pod-5" ? { startMs: 400, loadMs: 1_000 } : loading());
    const { clock, gateway } = await asleepAgain(behave, { scaling: { activationScale: 3 } });
    const requests = gateway.sendMany(6);
    await clock.advance(1_500);
    expect(requests.map(({ pod }) => pod?.id)).toEqual(Array(6).fill("pod-5"));
  });
});

describe("a proxy in the pod that answers for a program that is not there yet", () => {
  const unavailable = (unavailableMs) => () => ({ unavailableMs });

  test("is probed on, also on a wake-up after a start that showed no sign of it", async () => {
    const { clock, gateway } = await asleepAgain(unavailable(5_000));
    const request = gateway.send();
    await clock.advance(3_000);
    expect(gateway.status.waitingFor.message).toContain("503");
    await clock.advance(3_000);
    expect(waitedMs(request)).toBeWithin(5_300, 5_400);
  });

  test("is believed after 20 s, and a program that always answers so is not waited for again", async () => {
    const { clock, gateway, sleepAgain } = simulateProbes({ memory: WAS_READY, behave: unavailable(1e9) });
    const first = gateway.send();
    await clock.advance(21_000);
    await sleepAgain();
    const second = gateway.send();
    await clock.advance(1_000);
    expect([first, second].map((request) => Math.round(waitedMs(request) / 1_000))).toEqual([20, 0]);
  });

  test("is waited for again if the program was only slow", async () => {
    const { clock, gateway, sleepAgain } = simulateProbes({ memory: WAS_READY, behave: unavailable(22_000) });
    gateway.send({ durationMs: 10_000 });
    await clock.advance(31_000);
    await sleepAgain();
    const request = gateway.send();
    await clock.advance(21_000);
    expect(waitedMs(request)).toBeGreaterThan(20_000);
  });

  test("is waited for longer beside an instance that answers properly", async () => {
    const behave = (pod) => (pod.id === "pod-1" ? {} : { unavailableMs: 1e9 });
    const { clock, gateway } = simulateProbes({ memory: WAS_READY, scaling: { minScale: 2 }, behave });
    await clock.advance(110_000);
    expect(gateway.status.ready).toBe(1);
    await clock.advance(20_000);
    expect(gateway.status.ready).toBe(2);
  });
});

describe("what was learnt about a port's protocol ends with the instance", () => {
  function endpointOf(gateway) {
    let endpoint;
    gateway.onAdmit = (slot) => {
      endpoint = slot.endpoints.http;
    };
    gateway.send();
    return async () => {
      await gateway.clock.advance(2_000);
      return endpoint;
    };
  }
  const CHANGES = [
    ["http1", "h2c"],
    ["h2c", "http1"],
  ];

  test.each(CHANGES)("a wake-up of the same template that went from %s to %s", async (before, now) => {
    const { gateway } = await asleepAgain(() => ({ speaks: [now] }), { first: { speaks: [before] } });
    expect((await endpointOf(gateway)()).protocol).toBe(now);
  });

  test.each(CHANGES)("a plain Service whose pods went from %s to %s for gRPC", async (before, now) => {
    const { workload, gateway } = simulateProbes({
      ...PLAIN_SERVICE,
      replicas: 1,
      behave: () => ({ speaks: [before] }),
    });
    const old = await endpointOf(gateway)();
    expect([await old.protocolForGrpc(), await old.protocolForGrpc()]).toEqual([before, before]);
    workload.behave = () => ({ speaks: [now] });
    workload.evict(workload.pods[0]);
    await gateway.clock.advance(10);
    expect(await (await endpointOf(gateway)()).protocolForGrpc()).toBe(now);
    expect(workload.asked.filter(({ name }) => name === "forGrpc").map(({ pod }) => pod)).toEqual(["pod-1", "pod-2"]);
  });

  test("a plain Service whose server was replaced at the same address is asked again in time", async () => {
    const { clock, workload, gateway } = simulateProbes({ ...PLAIN_SERVICE, replicas: 1 });
    const endpoint = await endpointOf(gateway)();
    expect(await endpoint.protocolForGrpc()).toBe("http1");
    workload.pods[0].behaviour.speaks = ["h2c"];
    await clock.advance(30_000);
    expect(await endpoint.protocolForGrpc()).toBe("h2c");
  });
});

describe("an IPv6 address", () => {
  test("that refuses connections comes with the advice to listen on ::", async () => {
    const behave = () => ({ instance: { host: "fd00::5" }, listensOn: "127.0.0.1" });
    const { clock, gateway } = simulateProbes({ replicas: 1, behave });
    await clock.advance(2_000);
    expect(gateway.status.waitingFor.message).toMatch(/connection refused.*must listen on ::/);
  });

  test.each(["fd00::5", "10.0.0.5"])("of a dual-stack pod gives way to the one that accepts: %s", async (listensOn) => {
    const behave = () => ({ instance: { host: "fd00::5", ipv4Host: "10.0.0.5" }, listensOn });
    const { clock, gateway, report } = simulateProbes({ replicas: 1, behave });
    const request = gateway.send();
    await clock.advance(4_000);
    expect([request.outcomes, gateway.status.wasReady]).toEqual([[200], true]);
    expect(report().instances[0].address).toContain(listensOn);
  });
});

describe("a probe that fails for the gateway's own want of descriptors", () => {
  const shortage = () => ({ ok: false, detail: "the gateway has no file descriptor left", local: true });

  test.each([
    ["a wake-up", { memory: WAS_READY }, 0],
    ["a new revision whose instance has answered", { replicas: 1 }, 1_000],
  ])("does not fail %s, even at its deadline", async (_, options, afterMs) => {
    const { clock, workload, gateway } = simulateProbes({ progressDeadlineMs: 5_000, ...options });
    const request = gateway.send();
    await clock.advance(afterMs);
    workload.intercept = shortage;
    await clock.advance(25_000);
    workload.intercept = () => undefined;
    await clock.advance(1_000);
    expect([request.outcomes, gateway.status.wasReady, failuresOf(gateway)]).toEqual([[200], true, []]);
    expect(gateway.revision.stats.probeFailures).toBe(0);
  });

  test("is named as what a wake-up waits for", async () => {
    const { clock, workload, gateway, report } = simulateProbes({ memory: WAS_READY });
    workload.intercept = shortage;
    gateway.send();
    await clock.advance(2_000);
    expect(report().conditions).toMatchObject([{ status: "True" }, { reason: "GatewayOverloaded" }]);
  });
});

describe("an exception in a probe", () => {
  const throwing = (which) => (name) => {
    if (name === which) throw new Error("a bug");
  };

  test.each(["tcp", "auto"])("(%s) is reported, and probing starts again with backoff", async (name) => {
    const { clock, workload, gateway } = simulateProbes({ memory: WAS_READY });
    workload.intercept = throwing(name);
    const request = gateway.send();
    await clock.advance(10_000);
    expect(gateway.context.faults.counts.probe).toBe(7);
    expect(gateway.notices).toMatchObject([{ reason: "InternalError" }]);
    expect(gateway.status.waitingFor.message).toContain("a bug");
    workload.intercept = () => undefined;
    await clock.advance(5_000);
    expect(request.outcomes).toEqual([200]);
  });

  test("of a ready instance leaves it serving, and the revision becomes Ready afterwards", async () => {
    const { clock, workload, gateway } = simulateProbes({ replicas: 1 });
    await clock.advance(1_000);
    workload.intercept = throwing("auto");
    await clock.advance(5_000);
    const request = gateway.send();
    expect([request.pod.id, gateway.status.wasReady]).toEqual(["pod-1", false]);
    expect(gateway.context.faults.counts.probe).toBeWithin(3, 8);
    workload.intercept = () => undefined;
    await clock.advance(5_000);
    expect([gateway.status.wasReady, failuresOf(gateway)]).toEqual([true, []]);
  });

  test("that asks about h2c is reported, and the call goes on in HTTP/1", async () => {
    const { clock, workload, gateway } = simulateProbes({ ...PLAIN_SERVICE, replicas: 1 });
    await clock.advance(2_000);
    workload.intercept = throwing("forGrpc");
    const protocol = await gateway.revision.queue.peek("http").endpoints.http.protocolForGrpc();
    expect([protocol, gateway.context.faults.counts.probe]).toEqual(["http1", 1]);
  });
});
