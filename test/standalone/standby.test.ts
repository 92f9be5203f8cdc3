import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { healthProbe, quick } from "../scenarios/stage.ts";
import { eventually } from "../support/eventually.ts";
import { isAlive } from "../support/processes.ts";
import { ASLEEP, becomes } from "../support/reports.ts";
import { request } from "../support/request.ts";
import { rouse, serve } from "../support/standalone.ts";
import { APP, localApp } from "../support/workload.ts";

const isStopped = (pid) => spawnSync("ps", ["-o", "stat=", "-p", `${pid}`], { encoding: "utf8" }).stdout.includes("T");
const standingBy = (name, container, duration = "always", annotations = {}) =>
  quick(name, container, { annotations: { "rouse.dev/standby": duration, ...annotations } });

/** Makes one request, and resolves with the process that answered once it has been stopped. */
async function stoppedProcess(gateway, name) {
  const { pid } = (await gateway.request(name)).json;
  await becomes(() => gateway.revision(`${name}-00001`), { state: "standby" });
  await eventually(() => expect(isStopped(pid)).toBe(true));
  return pid;
}

test.concurrent("a stopped process is not probed, answers the next request, and is probed again", async () => {
  const probes = { livenessProbe: healthProbe("live", { timeoutSeconds: 5 }), readinessProbe: healthProbe("ready") };
  await using gateway = await serve([standingBy("app", localApp({}, probes), "1h")]);
  const pid = await stoppedProcess(gateway, "app");
  const { standby } = await gateway.revision("app-00001");
  expect(standby.reserved.cpuCores).toBe(0);
  const metrics = await request(gateway.addressOf("admin"), "localhost", "/metrics");
  expect(metrics.text).toMatch(/^rouse_revision_standby\{.*revision="app-00001"\} 1$/m);
  const described = rouse(["describe", "app-00001", "--admin", gateway.addressOf("admin")]);
  await described.exited;
  expect(described.lines.join("\n")).toMatch(/^Standby: +since .*[\d:]+, until .*[\d:]+, reserving 0 CPU/m);

  const { json } = await gateway.request("app", "/", { method: "POST", body: "once" });
  expect(json).toMatchObject({ pid, requests: 2, bodyLength: 4 });
  await eventually(async () => {
    const { healthChecks } = (await gateway.request("app")).json;
    expect(healthChecks.live).toBeGreaterThan(json.healthChecks.live);
  });
  expect(await gateway.revision("app-00001")).toMatchObject({ instances: [{ restarts: 0 }] });
});

test.concurrent("the first request after a stop does not use a connection from before it", async () => {
  const server = `
    const sessions = [];
    const server = require("node:http2").createServer((request, response) => {
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ pid: process.pid, session: sessions.indexOf(request.stream.session) }));
    });
    server.on("session", (session) => sessions.push(session)).listen(process.env.PORT, "127.0.0.1");`;
  const container = { command: [process.execPath, "-e", server], ports: [{ name: "h2c", containerPort: 8080 }] };
  await using gateway = await serve([standingBy("app", container)]);
  const before = (await gateway.request("app")).json.session;
  await stoppedProcess(gateway, "app");
  const { status, json } = await gateway.request("app", "/", { method: "POST", body: "once" });
  expect(status).toBe(200);
  expect(json.session).toBeGreaterThan(before);
});

test.concurrent("when its time is up, the process is continued and gets SIGTERM", async () => {
  await using gateway = await serve([standingBy("app", localApp(), "1s", { "rouse.dev/startup-cpu": "2" })]);
  await gateway.request("app");
  await becomes(() => gateway.revision("app-00001"), ASLEEP);
  await eventually(() => expect(gateway.lines.filter((line) => line.endsWith("got SIGTERM"))).toHaveLength(1));
  const sizes = gateway.logs.filter(({ msg }) => msg === "resized").map(({ size }) => size);
  expect(sizes.at(-1)).toBe("standby");

  await gateway.request("app");
  expect(gateway.logs.filter(({ msg }) => msg === "no start-up boost is needed")).toHaveLength(1);
});

test.concurrent("a process that is killed on standby is started again, and runs", async () => {
  await using gateway = await serve([standingBy("app", localApp())]);
  const pid = await stoppedProcess(gateway, "app");
  process.kill(pid, "SIGKILL");
  await becomes(() => gateway.revision("app-00001"), { instances: [{ restarts: 1, state: "ready" }] });
  expect((await gateway.request("app")).json.pid).not.toBe(pid);
});

test.concurrent("a gateway that is killed leaves no stopped process behind", async () => {
  const family = { command: ["sh", "-c", `sleep 600 & CHILD=$! exec "${process.execPath}" "${APP}"`] };
  await using gateway = await serve([standingBy("app", family)]);
  const child = JSON.parse((await gateway.request("app", "/env")).text).env.CHILD;
  const pids = [await stoppedProcess(gateway, "app"), child];
  await eventually(() => expect(pids.filter(isStopped)).toEqual(pids));
  gateway.child.kill("SIGKILL");
  await eventually(() => expect(pids.filter(isAlive)).toEqual([]));
});
