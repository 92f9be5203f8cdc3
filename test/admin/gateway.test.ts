// What an operator sees of a real standalone gateway.
import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { HistorySchema, RevisionSchema, ServiceSchema } from "../../routes/schemas.ts";
import { OverviewSchema, WorkloadDetailSchema } from "../../routes/workload-schemas.ts";
import { cli } from "../cli/support.ts";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { request } from "../support/request.ts";
import { serve } from "../support/standalone.ts";
import { knativeService, localApp } from "../support/workload.ts";
import { startCollector } from "../telemetry/collector.ts";

const SECRET = "hunter2-in-the-environment";
const sleeper = (name, env) => knativeService(name, { scaling: { "initial-scale": 0 }, containers: [localApp(env)] });
const ask = (gateway, ...args) => cli([...args, "--admin", gateway.addressOf("admin")]);
const textOf = async (gateway, path) => (await request(gateway.addressOf("admin"), "localhost", path)).text;

test.concurrent("a cold start shows in the API, the metrics and describe, and no environment value does", async () => {
  await using gateway = await serve([sleeper("hello", { SECRET })]);
  await gateway.request("hello", "/");
  const path = "/v1/revisions/default/hello-00001";
  const history = await gateway.admin(`${path}/history`);
  expect(history).toMatchObject({
    decisions: [{ from: 0, to: 1 }],
    coldStarts: [{ firstByteAtMs: expect.any(Number) }],
  });

  // Parsing drops unknown fields, so equality shows that the OpenAPI schemas are complete.
  for (const [schema, at] of [
    [HistorySchema, `${path}/history`],
    [RevisionSchema, path],
    [ServiceSchema, "/v1/services/default/hello"],
    [WorkloadDetailSchema, "/v1/workloads/default/hello"],
    [OverviewSchema, "/v1/overview"],
  ]) {
    const answer = await gateway.admin(at);
    expect(schema.parse(answer)).toEqual(answer);
  }
  expect(await textOf(gateway, "/metrics")).toMatch(/^rouse_cold_starts_total\{.*"hello-00001"\} 1$/m);
  const { stdout } = await ask(gateway, "describe", "hello");
  expect(stdout).toMatch(/^State: +serving$.*0 -> 1.*Cold starts.*\d+(\.\d+)? m?s$/ms);

  for (const at of ["/", "/metrics", "/v1/services", "/v1/revisions", "/v1/routes", `${path}/history`]) {
    expect(await textOf(gateway, at)).not.toContain(SECRET);
  }
});

test.concurrent("describe says why a service is down and what to do, and a fix ends the alarm", async () => {
  await using gateway = await serve([
    knativeService("broken", { containers: [localApp({ CRASH_AFTER_MS: 0, EXIT_CODE: 3 })] }),
  ]);
  await becomes(() => gateway.service("broken"), { ready: "False" });
  const { stdout } = await ask(gateway, "describe", "broken");
  expect(stdout).toMatch(/^Reason: +ExitCode3$/m);
  expect(stdout).toContain("crashing on purpose");
  expect(/^Next step: +(.*)/m.exec(stdout)[1]).toContain("fix the crash");

  const alarms = async () => (await textOf(gateway, "/metrics")).match(/^rouse_revision_failing.* 1$/gm);
  expect(await alarms()).toHaveLength(1);
  gateway.apply(sleeper("broken"));
  await eventually(async () => expect(await alarms()).toBeNull());
  expect((await gateway.admin("/v1/revisions?state=failing")).items).toEqual([]);
  expect(await gateway.admin("/v1/revisions/default/broken-00001")).toMatchObject({ ready: "False", superseded: true });
});

test.concurrent("explain names the route without waking it, and fails where there is none", async () => {
  await using gateway = await serve([sleeper("hello")]);
  const { stdout } = await ask(gateway, "explain", "HELLO.default.localhost:8080/a?b");
  expect(stdout).toMatch(/default\/hello$.*100% +hello-00001 +- +asleep/ms);
  expect((await ask(gateway, "get", "routes")).stdout).toMatch(/hello\.default\.localhost .* 100% hello-00001$/m);
  expect(await ask(gateway, "explain", "other.localhost")).toMatchObject({
    stderr: "rouse: no route matches GET other.localhost/ on the http listener\n",
    code: 1,
  });
});

test.concurrent("the event stream follows a service from its creation through a wake-up to its removal", async () => {
  await using gateway = await serve([sleeper("first")]);
  const response = await fetch(`http://${gateway.addressOf("admin")}/v1/events`);
  let text = "";
  const write = (bytes) => {
    text += Buffer.from(bytes);
  };
  response.body.pipeTo(new WritableStream({ write })).catch(() => {});
  gateway.apply(sleeper("second"));
  await eventually(() => expect(text).toMatch(/"type":"service".*"name":"second".*"ready":"True"/));
  await eventually(() => expect(text).toMatch(/"type":"revision".*"name":"second-00001".*"state":"asleep"/));
  await gateway.request("second", "/");
  await eventually(() => expect(text).toMatch(/"state":"waking".*"state":"serving"/s));

  const { kind } = await gateway.service("second");
  rmSync(join(gateway.folder.path, "second.yaml"));
  await eventually(() =>
    expect(text).toContain(`"type":"removed","kind":"${kind}","namespace":"default","name":"second"}`),
  );
});

test.concurrent("the access log and the trace both tell the cold start from the workload's time", async () => {
  await using collector = startCollector();
  const flags = ["--access-log", "--otlp-endpoint", collector.url];
  const env = { OTEL_SERVICE_NAME: "edge", OTEL_EXPORTER_OTLP_HEADERS: "x-key=k1" };
  await using gateway = await serve([sleeper("hello", { START_DELAY_MS: 300 })], { flags, env });
  const [traceId, callerId] = ["ab".repeat(16), "cd".repeat(8)];
  const headers = { traceparent: `00-${traceId}-${callerId}-01` };
  const { rawHeaders } = (await gateway.request("hello", "/a?sleep=100&password=x", { headers })).json;
  gateway.child.kill("SIGTERM");
  expect(await gateway.exited).toBe(0);

  const line = gateway.logs.find(({ msg }) => msg === "request");
  expect(line).toMatchObject({
    path: "/a",
    status: 200,
    coldStart: true,
    revision: "Revision/default/hello-00001",
    traceId,
  });
  expect(line.queueMs).toBeGreaterThanOrEqual(300);
  expect(line.upstreamMs).toBeGreaterThanOrEqual(95);

  const [, , spanId] = rawHeaders[rawHeaders.indexOf("traceparent") + 1].split("-");
  expect(collector.spans).toMatchObject([
    { name: "cold start", traceId, parentId: spanId },
    { name: "GET", traceId, spanId, parentId: callerId, resource: { "service.name": "edge" } },
  ]);
  expect(collector.requests).toMatchObject([{ headers: { "x-key": "k1" } }]);
});
