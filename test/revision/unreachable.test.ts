import { describe, expect, test } from "bun:test";
import { PLAIN_SERVICE, simulateProbes } from "./probed-workload.ts";
import { WAS_READY } from "./simulated-gateway.ts";

const TWO_PORTS = ["http", "other"].map((name) => ({ name, target: name, protocol: "detect" }));

/** A backend that did not opt in, once a request has tried it. */
async function tried(behaviour, options) {
  const world = simulateProbes({ ...PLAIN_SERVICE, replicas: 1, behave: () => behaviour, ...options });
  await world.clock.advance(2_000);
  // The simulated request connects to whatever listens.
  if (behaviour.ports) world.workload.pods[0].listening = false;
  const request = world.gateway.send();
  await world.clock.advance(4_000);
  return { ...world, request };
}
const onPort = (http, more) => ({ instance: { ports: { http } }, ...more });

describe("a backend that did not opt in says why it does not serve", () => {
  test.each([
    ["refuses", onPort(3000, { ports: { 3000: "refused" } }), "Unreachable", "Connection refused on port 3000"],
    ["drops", onPort(3000, { ports: { 3000: "dropped" } }), "Unreachable", "No connection within 2000 ms on port 3000"],
    ["lacks the port", { instance: { ports: {} } }, "InvalidEndpoint", 'no TCP port named "http"'],
    ["is not ready", { ownerLagMs: 1e9 }, "NoEndpoints", "pod-1, are not ready"],
  ])("its pod %s", async (_, behaviour, reason, text) => {
    const { report, request } = await tried(behaviour, { ports: TWO_PORTS.slice(0, 1) });
    expect(report()).toMatchObject({ state: "failing", reason, message: expect.stringContaining(text) });
    expect(request.outcomes).toEqual([]);
  });

  test("and serves the held request once the port opens", async () => {
    const { clock, workload, report, request } = await tried({ ports: {} });
    workload.pods[0].listening = true;
    await clock.advance(200);
    expect([request.outcomes, report().ready, report().conditions.length]).toEqual([[200], "True", 2]);
  });
});

describe("an instance that no connection can reach", () => {
  const INVALID = [
    [onPort(70_000), "port 70000 is not between 1 and 65535"],
    [onPort(0), "port 0 is not"],
    [onPort(-1), "port -1 is not"],
    [{ instance: { host: "010.0.0.1" } }, '"010.0.0.1" is not a valid IP address'],
  ];

  test.each(INVALID)("is not ready, is never probed, and says why: %j", async (behaviour, text) => {
    const { workload, report } = await tried(behaviour);
    expect(report()).toMatchObject({ reason: "InvalidEndpoint", message: expect.stringContaining(text) });
    expect([report().scale.ready, workload.asked]).toEqual([0, []]);
  });

  test("takes no request from one that can be reached", async () => {
    const { request } = await tried({}, { replicas: 2, behave: (pod) => (pod.id === "pod-1" ? onPort(70_000) : {}) });
    expect([request.outcomes, request.pod.id]).toEqual([[200], "pod-2"]);
  });
});

test.each([
  ["did not opt in", PLAIN_SERVICE, { instance: { ports: { http: 8080 } } }, "InvalidEndpoint", '"other"'],
  [
    "is scaled",
    { memory: WAS_READY, scaling: { minScale: 1 } },
    { instance: { ports: { http: 8080, other: 3000 } }, ports: { 3000: "refused" } },
    "Unreachable",
    "port 3000: connection refused",
  ],
])(
  "one dead port of a backend that %s is shown while the other serves",
  async (_, options, behaviour, reason, text) => {
    const { clock, report } = simulateProbes({ ...options, replicas: 1, ports: TWO_PORTS, behave: () => behaviour });
    await clock.advance(12_000);
    expect(report()).toMatchObject({ state: "serving", ready: "True" });
    expect(report().conditions.at(-1)).toMatchObject({
      type: "Reachable",
      reason,
      message: expect.stringContaining(text),
    });
  },
);

test.each([
  ["alone", {}],
  ["beside a port that serves", { ports: TWO_PORTS }],
])("requests for an invalid port %s are refused, with one Warning", async (_, options) => {
  const { gateway, request } = await tried({ instance: { ports: { http: 70_000, other: 8080 } } }, options);
  expect([request.outcomes, gateway.notices]).toMatchObject([["revision-failed"], [{ reason: "InvalidEndpoint" }]]);
});

test("a request that was waiting when the invalid port turned up is refused", async () => {
  const { clock, workload, gateway } = simulateProbes({ ...PLAIN_SERVICE, behave: () => onPort(70_000) });
  const request = gateway.send();
  workload.setReplicas(1);
  await clock.advance(100);
  expect(request.outcomes).toEqual(["revision-failed"]);
});

const PROBED = { ports: { http: 3000 }, readinessProbe: { httpGet: { port: 8080 } } };
test.each([
  ["is closed on a pod that passes its probe", { instance: PROBED, ports: { 3000: "refused" } }, ["Unreachable"]],
  ["is a name that the pod lacks", { instance: { ports: {} } }, ["InvalidEndpoint"]],
  ["may only be slow to open", onPort(3000, { ports: { 3000: "refused" } }), []],
])("a scaled workload whose targetPort %s says so only if it is sure", async (_, behaviour, reasons) => {
  const { clock, gateway } = simulateProbes({ memory: WAS_READY, behave: () => behaviour });
  gateway.send();
  await clock.advance(15_000);
  expect(gateway.notices.map(({ reason }) => reason)).toEqual(reasons);
});
