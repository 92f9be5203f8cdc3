import { afterAll, beforeAll, expect, test } from "bun:test";
import { tally, times } from "../support/request.ts";
import { serve } from "../support/standalone.ts";
import { knativeService, localApp } from "../support/workload.ts";

const sleeper = (name, container, fields) =>
  knativeService(name, { scaling: { "initial-scale": 0 }, containers: [container], ...fields });
const CLOUD_RUN = { timeoutSeconds: 240, periodSeconds: 240, failureThreshold: 1, tcpSocket: { port: 8080 } };
const ON_HOSTNAME = `require("node:http").createServer((_, out) => out.end()).listen(process.env.PORT, process.env.HOSTNAME)`;

let gateway = {};
beforeAll(async () => {
  gateway = await serve([
    sleeper("quick", localApp(), { containerConcurrency: 1 }),
    sleeper("crowd", localApp(), { containerConcurrency: 10 }),
    sleeper("stuck", { command: ["sleep", "60"] }, { containerConcurrency: 1 }),
    sleeper("exported", localApp({ START_DELAY_MS: 300 }, { startupProbe: CLOUD_RUN })),
    sleeper("next", { command: [process.execPath, "-e", ON_HOSTNAME] }),
  ]);
});
afterAll(() => gateway[Symbol.asyncDispose]());

const statusesOf = async (count, name, path) =>
  tally((await times(count, () => gateway.request(name, path))).map(({ status }) => status));
const instancesOf = async (name) => (await gateway.revision(`${name}-00001`)).instances.length;

test("a burst of quick requests does not get a process each, nor waits for a revision that never starts", async () => {
  // These end with the gateway.
  void statusesOf(20, "stuck").catch(() => {});
  expect(await statusesOf(100, "quick", "/?sleep=10")).toEqual({ 200: 100 });
  // It is about four. On a busy machine the requests are not quick, and a few more start.
  expect(await instancesOf("quick")).toBeLessThan(50);
  expect(await instancesOf("stuck")).toBe(4);
});

test("500 simultaneous requests from zero all get 200 under a concurrency limit", async () => {
  expect(await statusesOf(500, "crowd")).toEqual({ 200: 500 });
});

test.concurrent("Cloud Run's exported startup probe gets a warning, and works", async () => {
  expect((await gateway.request("exported")).status).toBe(200);
  expect(gateway.logs.find(({ msg }) => msg === "manifest warning").detail).toContain("write periodSeconds: 1");
});

test.concurrent("a server that listens on $HOSTNAME is woken", async () => {
  expect((await gateway.request("next")).status).toBe(200);
});
