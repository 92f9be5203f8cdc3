import { expect, test } from "bun:test";
import { workloadSettings } from "../../src/manifest/settings.ts";
import { summarize } from "../../src/manifest/summary.ts";
import { formatSummary } from "../../src/manifest/summary-text.ts";
import { CONTEXT } from "./support.ts";

function annotationsOf(values) {
  return Object.fromEntries(Object.entries(values).map(([name, text]) => [`rouse.dev/${name}`, text]));
}

function read(values) {
  const annotations = annotationsOf(values);
  const { settings, errors, warnings } = workloadSettings({ metadata: { annotations } }, CONTEXT);
  expect(errors).toEqual([]);
  const { standby, startupCpuCores, predict } = settings;
  return { standby, startupCpuCores, predict, named: warnings.map(({ path, reason }) => `${reason} ${path.at(-1)}`) };
}

test.each([
  [{}, {}],
  [{ standby: "30m" }, { standby: { durationMs: 1_800_000, size: {} } }],
  [{ standby: " Always\r\n" }, { standby: { durationMs: Infinity, size: {} } }],
  [{ standby: "0" }, {}],
  [
    { standby: "1h", "standby-cpu": "0.0051", "standby-memory": "96Mi\n" },
    { standby: { durationMs: 3_600_000, size: { cpuCores: 0.006, memoryBytes: 96 * 2 ** 20 } } },
  ],
  [
    { "startup-cpu": "2007m", predict: "True " },
    { startupCpuCores: 2.007, predict: true },
  ],
])("%j is read", (values, expected) => {
  expect(read(values)).toEqual({ ...expected, named: [] });
});

test.each([
  ["standby", "true"],
  ["standby", "-1s"],
  ["startup-cpu", "0"],
  ["startup-cpu", "two"],
  ["predict", "yes"],
])("%s: %j is named and left out", (name, text) => {
  expect(read({ [name]: text })).toEqual({ named: [`InvalidValue rouse.dev/${name}`] });
});

test.each([
  ["standby-cpu", "10 m"],
  ["standby-memory", "96m"],
  ["standby-memory", "96MB"],
])("with %s: %j, the instance stands by whole", (name, text) => {
  expect(read({ standby: "1s", [name]: text })).toEqual({
    standby: { durationMs: 1_000 },
    named: [`InvalidValue rouse.dev/${name}`],
  });
});

test.each([
  [{ standby: "30m" }, "  standby     for 1800s, with 10m CPU and all its memory"],
  [
    { standby: "always", "standby-cpu": "5m", "standby-memory": "96Mi" },
    "  standby     always, with 5m CPU and 96Mi of memory",
  ],
  [{ standby: "1h", "standby-cpu": "lots" }, "  standby     for 1h, at full size"],
  [{ "startup-cpu": "1.5" }, "  start-up    up to 1500m CPU until ready"],
  [{ predict: "true" }, "  prediction  on"],
])("the summary of %j has the line %j", (values, line) => {
  const metadata = { name: "web", annotations: annotationsOf({ scale: "true", ...values }) };
  expect(formatSummary(summarize({ kind: "Deployment", metadata }, CONTEXT))).toContain(line);
});

test.each([
  ["30m", { durationMs: 1_800_000, size: {} }],
  ["always", { always: true, durationMs: null, size: {} }],
])("as JSON, the summary of standby %j is %j", (standby, expected) => {
  const metadata = { name: "web", annotations: annotationsOf({ scale: "true", standby }) };
  for (const kind of ["Deployment", "Revision"]) {
    const summary = summarize({ kind, metadata, spec: { containers: [{ image: "web" }] } }, CONTEXT);
    expect(JSON.parse(JSON.stringify(summary)).settings.standby).toEqual(expected);
  }
});
