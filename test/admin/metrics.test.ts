import { expect, test } from "bun:test";
import { parse } from "yaml";
import { scrape } from "../../src/telemetry/metrics.ts";
import { State, serveState } from "./support/state.ts";

const LABELS = 'kind="Revision",namespace="default",revision="hello-00001"';
const manual = () => Bun.file(`${import.meta.dir}/../../docs/reference/observability.md`).text();

function addBusy(state, name) {
  const scale = { desired: 3, ready: 2, reason: "", panic: true };
  const { stats } = state.addService(name, {}, { inFlight: 7, queued: 4, scale });
  for (const status of [200, 204, 503, 0]) stats.countResponse(status);
  for (const durationMs of [1, 20, 90_000]) stats.latency.observe(durationMs);
  stats.queueWait.observe(300);
  stats.coldStart.observe(300);
}

async function scrapeOf(admin) {
  return (await admin.get("/metrics")).text();
}

test("a scrape gives the figures of that moment", async () => {
  await using admin = serveState();
  addBusy(admin.state, "hello");
  const response = await admin.get("/metrics");
  expect(response.headers.get("content-type")).toStartWith("text/plain; version=0.0.4");
  expect((await response.text()).split("\n")).toEqual(
    expect.arrayContaining([
      `rouse_requests_total{${LABELS},code="2xx"} 2`,
      `rouse_requests_total{${LABELS},code="4xx"} 0`,
      `rouse_requests_total{${LABELS},code="none"} 1`,
      `rouse_request_duration_seconds_bucket{${LABELS},le="0.001"} 1`,
      `rouse_request_duration_seconds_bucket{${LABELS},le="60"} 2`,
      `rouse_request_duration_seconds_bucket{${LABELS},le="+Inf"} 3`,
      `rouse_request_duration_seconds_sum{${LABELS}} 90.021`,
      `rouse_request_duration_seconds_count{${LABELS}} 3`,
      `rouse_cold_starts_total{${LABELS}} 1`,
      `rouse_instances_desired{${LABELS}} 3`,
      `rouse_instances_ready{${LABELS}} 2`,
      `rouse_autoscaler_panic{${LABELS}} 1`,
      `rouse_requests_queued{${LABELS}} 4`,
      'rouse_gateway_errors_total{error="no-route"} 2',
      "rouse_api_errors_total 1",
      "rouse_accepted_connections_total 9",
      "rouse_refused_connections_total 4",
      "rouse_open_requests 5",
      "rouse_buffered_bytes 6",
      "rouse_retries_total 7",
      'rouse_gateway_failures_total{cause="no-route"} 2',
      'rouse_faults_total{area="dial"} 8',
    ]),
  );
});

test("every sample is well formed, unique, and under the TYPE line of its family", async () => {
  await using admin = serveState();
  for (let index = 0; index < 450; index++) addBusy(admin.state, `app-${index}`);
  const lines = (await scrapeOf(admin)).split("\n").filter((line) => line && !line.startsWith("# HELP"));
  let family = "";
  const strays = lines.filter((line) => {
    if (line.startsWith("# TYPE")) family = line.split(" ")[2];
    const name = /^(\w+?)(?:_bucket|_sum|_count)?(?:\{(?:\w+="[^"]*",?)+\})? [\d.e+-]+$/.exec(line)?.[1];
    return !line.startsWith("# TYPE") && name !== family;
  });
  expect(strays).toEqual([]);
  expect(new Set(lines.map((line) => line.replace(/ \S+$/, ""))).size).toBe(lines.length);
  expect(lines.filter((line) => line.startsWith("rouse_instances_ready{"))).toHaveLength(450);
});

test("series go away with their revision, and an unused one has no histograms", async () => {
  await using admin = serveState();
  addBusy(admin.state, "hello");
  admin.state.addService("unused");
  admin.state.remove("Revision", "hello-00001");
  const text = await scrapeOf(admin);
  expect(text).not.toContain("hello");
  expect(text.match(/unused-00001/g)).toHaveLength(9);
});

test("a large scrape lets the event loop turn between its pieces", async () => {
  const state = new State();
  for (let index = 0; index < 2_000; index++) addBusy(state, `app-${index}`);
  let bytesThisTurn = 0;
  let mostInOneTurn = 0;
  let total = 0;
  for await (const text of scrape(state)) {
    if (bytesThisTurn === 0) {
      setImmediate(() => {
        bytesThisTurn = 0;
      });
    }
    bytesThisTurn += text.length;
    total += text.length;
    mostInOneTurn = Math.max(mostInOneTurn, bytesThisTurn);
  }
  expect(mostInOneTurn).toBeLessThan(total / 10);
});

test("a scrape works with no descriptor left", async () => {
  const script = `
    import { openSync } from "node:fs";
    import { scrape } from "../../src/telemetry/metrics.ts";
    import { State } from "./support/state.ts";
    try { for (;;) openSync("/dev/null", "r"); } catch {}
    for await (const piece of scrape(new State())) console.log(piece);`;
  const command = ["sh", "-c", 'ulimit -n 200; exec "$@"', "sh", process.execPath, "-e", script];
  expect(await Bun.spawn(command, { cwd: import.meta.dir }).stdout.text()).toContain("rouse_open_connections");
});

test("the manual lists exactly the metrics that exist", async () => {
  await using admin = serveState();
  const exported = [...(await scrapeOf(admin)).matchAll(/^# TYPE (\w+)/gm)].map(([, name]) => name);
  const documented = [...(await manual()).matchAll(/^\| `((?:rouse|process)_\w+)`/gm)].map(([, name]) => name);
  expect(documented.sort()).toEqual(exported.sort());
});

test("the manual's alert rules use only metrics and labels that exist", async () => {
  await using admin = serveState();
  addBusy(admin.state, "hello");
  const text = await scrapeOf(admin);
  const { rules } = parse(/```yaml\n(groups:.*?)```/s.exec(await manual())[1]).groups[0];
  expect(rules.length).toBeGreaterThan(3);
  for (const { expr } of rules) {
    const used = [...expr.matchAll(/(rouse_\w+)(?:\{(.*?)\})?/g)];
    expect(used).not.toBeEmpty();
    for (const [, name, label] of used)
      expect(text).toMatch(new RegExp(`^${name}${label ? `\\{.*${label}` : "[{ ]"}`, "m"));
  }
});
