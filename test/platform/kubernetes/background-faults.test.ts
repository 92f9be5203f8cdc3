import { expect, test } from "bun:test";
import { Faults } from "../../../src/model/faults.ts";
import { ApiClient } from "../../../src/platform/kubernetes/api/client.ts";
import { Discovery } from "../../../src/platform/kubernetes/api/discovery.ts";
import { EventRecorder } from "../../../src/platform/kubernetes/state/event-recorder.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

const logger = { debug() {}, info() {}, warn() {}, error() {} };

test("discovery outlasts answers that are no list of resources", async () => {
  const clock = new SimulatedClock();
  const answers = [null, { resources: "none" }, { resources: [null] }, { resources: [{ name: "gateways" }] }];
  const discovery = new Discovery({ clock, logger, json: async () => answers.shift() });
  let found = false;
  void discovery.installed([{ apiVersion: "a/v1", plural: "gateways" }]).then(() => {
    found = true;
  });
  await clock.advance(9_000);
  expect(found).toBe(false);
  await clock.advance(3_000);
  expect(found).toBe(true);
});

test("a notice that cannot be made into an Event is reported, and the next is written", async () => {
  const clock = new SimulatedClock();
  const faults = new Faults(clock, logger);
  const written = [];
  const recorder = new EventRecorder({ clock, logger, json: async ({ body }) => written.push(body.reason) }, faults);
  const notice = { about: { kind: "Ingress", namespace: "default", name: "web" }, type: "Warning", message: "" };
  recorder.record({ ...notice, reason: "NoName", about: { kind: "Ingress" } });
  recorder.record({ ...notice, reason: "NoMessage", message: undefined });
  recorder.record({ ...notice, reason: "Whole" });
  await clock.advance(60_000);
  expect([written, faults.counts.effect]).toEqual([["Whole"], 2]);
});

test("a call that cannot be sent fails once, and leaves no deadline to fail later", async () => {
  const clock = new SimulatedClock();
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("{}") });
  const api = new ApiClient({ server: server.url, options: async () => ({}) }, clock, logger);
  await expect(api.json({ method: "POST", path: "/", body: { count: 1n } })).rejects.toThrow("BigInt");
  await clock.advance(60_000);
  expect(await api.json({ path: "/" })).toEqual({});
  api.close();
});
