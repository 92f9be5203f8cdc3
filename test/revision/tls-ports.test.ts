import { expect, test } from "bun:test";
import { revisionText } from "../../src/cli/text/describe.ts";
import { nextStep } from "../../src/model/status/next-step.ts";
import { PLAIN_SERVICE, simulateProbes } from "./probed-workload.ts";
import { WAS_READY } from "./simulated-gateway.ts";

const portsWith = (ca) => [{ name: "http", target: 8443, protocol: "http1", tls: { verify: { ca, names: ["app"] } } }];

test("new certificates retire the endpoint, and the instance stays ready", async () => {
  const { clock, workload, gateway } = simulateProbes({ replicas: 1, memory: WAS_READY, ports: portsWith("old") });
  const endpoints = [];
  gateway.onAdmit = (slot) => endpoints.push(slot.endpoints.http);
  gateway.send();
  await clock.advance(4_000);
  workload.intercept = () => ({ ok: false, detail: "no probe was needed" });
  for (const ca of ["old", "new"]) {
    gateway.revision.update({ ...gateway.revision.spec, ports: portsWith(ca) });
    await clock.advance(100);
    gateway.send();
  }
  const seen = endpoints.map(({ tls, retired }) => `${tls.verify.ca}${retired ? ", retired" : ""}`);
  expect(seen).toEqual(["old, retired", "old, retired", "new"]);
  expect(endpoints[1]).toBe(endpoints[0]);
});

test("a backend that did not opt in must finish a handshake after a failure, and not only open its port", async () => {
  const { clock, workload, gateway, report } = simulateProbes({ ...PLAIN_SERVICE, replicas: 1, ports: portsWith("") });
  await clock.advance(2_000);
  workload.intercept = (name) => (name === "tcp" ? { ok: true } : { ok: false, detail: "connection reset" });
  workload.pods[0].listening = false;
  let attempts = 0;
  gateway.onAdmit = () => attempts++;
  const request = gateway.send();
  await clock.advance(4_000);
  expect([attempts, report().reason]).toEqual([1, "Unreachable"]);
  workload.intercept = () => undefined;
  workload.pods[0].listening = true;
  await clock.advance(1_000);
  expect(request.outcomes).toEqual([200]);
});

test.each([
  ["the TLS handshake failed: the server requires a client certificate", ["Unreachable"]],
  // A proxy in the pod does this while the program starts, so it is worth no Warning.
  ["connection closed during the TLS handshake", []],
])("a wake-up that waits because of %j says so, and what to check", async (detail, warnings) => {
  const { clock, workload, gateway, report } = simulateProbes({ memory: WAS_READY, ports: portsWith("") });
  workload.intercept = (name) => (name === "tcp" ? undefined : { ok: false, detail });
  const request = gateway.send();
  await clock.advance(15_000);
  expect(gateway.notices.map(({ reason }) => reason)).toEqual(warnings);
  expect(report().conditions.find(({ type }) => type === "Active").message).toEndWith(detail);
  expect(nextStep(report())).toStartWith("Check that the port speaks TLS");
  workload.intercept = () => undefined;
  await clock.advance(1_000);
  expect(request.outcomes).toEqual([200]);
});

test("describe says which ports have TLS and how, asleep or awake, and the report holds no key", async () => {
  const client = { cert: "PEM", key: "PEM" };
  const ports = [
    { name: "http", target: 8443, protocol: "http1", tls: { verify: { ca: "PEM", names: ["app"] }, client } },
    ...["a", "b"].map((name) => ({ name, target: "web", protocol: "http1", tls: { serverName: "web.test" } })),
    { name: "plain", target: 8080, protocol: "http1" },
  ];
  const { clock, gateway, report } = simulateProbes({ memory: WAS_READY, ports });
  const described = () => revisionText({ ...report(), ...gateway.revision.history() });
  await clock.advance(100);
  expect(
    described()
      .join("\n")
      .match(/to port .*/g),
  ).toEqual([
    "to port 8443, Rouse verifies the certificate for app; presents a client certificate",
    "to port web, Rouse accepts any certificate; sends web.test as SNI",
  ]);
  gateway.send();
  await clock.advance(4_000);
  expect(described()).toContainEqual(expect.stringMatching(/pod-1 +ready +\S+ +http1\+tls/));
  expect(JSON.stringify(report())).not.toContain("PEM");
});
