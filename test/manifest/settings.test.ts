import { expect, test } from "bun:test";
import { formatDuration, parseDuration } from "../../src/manifest/duration.ts";
import { describeFindings } from "../../src/manifest/findings.ts";
import { ANNOTATIONS, AUTOSCALING_PREFIX, ROUSE_PREFIX } from "../../src/manifest/names.ts";
import { revisionSettings, routeSettings, workloadSettings } from "../../src/manifest/settings.ts";
import { validateService } from "../../src/manifest/validate.ts";
import { service } from "./mistakes.ts";
import { CONTEXT } from "./support.ts";

const resolve = (fields) => revisionSettings(service(fields).spec.template, CONTEXT);

test.each([
  ["0", 0],
  ["90s", 90_000],
  ["5m00s", 300_000],
  ["1.1h", 3_960_000],
  [".5s", 500],
  ["1500µs", 1.5],
  ["-1s", -1_000],
  ...["", "60", "s", "1d", "1 s", "1s ", "1S", "1m30", "--1s"].map((text) => [text, undefined]),
])("the duration %j is %j ms", (text, durationMs) => {
  expect(parseDuration(text)).toBe(durationMs);
  if (durationMs !== undefined) expect(parseDuration(formatDuration(durationMs))).toBe(durationMs);
});

test("with nothing set, the defaults apply", () => {
  expect(resolve({})).toEqual({
    errors: [],
    warnings: [],
    settings: {
      containerConcurrency: 0,
      queueLimit: 10_000,
      timeouts: { requestMs: 300_000, responseStartMs: 0, idleMs: 0 },
      probe: "auto",
      minReadyMs: 3_000,
      progressDeadlineMs: 600_000,
      noWakePaths: [],
      scaling: {
        metric: "concurrency",
        target: 70,
        minScale: 0,
        maxScale: 0,
        initialScale: 1,
        activationScale: 1,
        windowMs: 60_000,
        panicWindowMs: 6_000,
        panicThreshold: 2,
        scaleDownDelayMs: 0,
        retentionMs: 0,
        aggregation: "linear",
        maxScaleUpRate: 1_000,
        maxScaleDownRate: 2,
      },
    },
  });
});

test.each([
  ["utilisation applies to a stated target", { scaling: { target: 10 } }, { target: 7 }],
  ["the hard limit is the default target", { containerConcurrency: 1 }, { target: 0.7 }],
  ["the hard limit caps the target", { containerConcurrency: 10, scaling: { target: 50 } }, { target: 7 }],
  ["the hard limit does not cap a rate", { containerConcurrency: 10, scaling: { metric: "rps" } }, { target: 140 }],
  ["the target has a floor", { scaling: { target: 0.01, targetUtilizationPercentage: 1 } }, { target: 0.01 }],
  [
    "the panic window is at least a second",
    { scaling: { window: "6s", panicWindowPercentage: 1 } },
    { panicWindowMs: 1_000 },
  ],
  ["the dashed spelling wins", { scaling: { minScale: 1, "min-scale": 2 } }, { minScale: 2 }],
  [
    "older spellings are read",
    {
      scaling: {
        initialScale: 0,
        scaleDownDelay: "1m",
        scaleToZeroPodRetentionPeriod: "2s",
        metricAggregationAlgorithm: "weightedExponential",
      },
    },
    { initialScale: 0, scaleDownDelayMs: 60_000, retentionMs: 2_000, aggregation: "weighted-exponential" },
  ],
  [
    "the rates can be set",
    { annotations: { "rouse.dev/max-scale-up-rate": "10", "rouse.dev/max-scale-down-rate": "1.5" } },
    { maxScaleUpRate: 10, maxScaleDownRate: 1.5 },
  ],
  [
    "the HPA class never sleeps, and its CPU target is not a number of requests",
    { scaling: { class: "hpa.autoscaling.knative.dev", metric: "cpu", target: 5 } },
    { minScale: 1, metric: "concurrency", target: 70 },
  ],
])("%s", (_, fields, scaling) => expect(resolve(fields)).toMatchObject({ errors: [], settings: { scaling } }));

test("a bad value is an error, and the settings stay usable", () => {
  const { errors, settings } = resolve({ scaling: { window: "soon", "max-scale": 2, "activation-scale": 3 } });
  expect(errors.map(({ path }) => path.at(-1))).toEqual([ANNOTATIONS.window, ANNOTATIONS.activationScale]);
  expect(settings.scaling).toMatchObject({ windowMs: 60_000, maxScale: 2, activationScale: 1 });
});

test.each([
  [{ scaling: { class: "hpa.autoscaling.knative.dev" } }, /\/class"\]: "hpa.* is not supported/],
  [{ scaling: { targetBurstCapacity: 200 } }, /targetBurstCapacity"\]: has no effect/],
  [{ scaling: { "min-scal": 1 } }, /did you mean "autoscaling.knative.dev\/min-scale"/],
  [{ scaling: { minScale: 1, "min-scale": 2 } }, /minScale"\]: is overridden/],
  [{ annotations: { "autoscaling.knative.io/window": "9s" } }, /knative.io\/window"\]: is not a known/],
  [{ annotations: { "serving.knative.dev/rolloutDuration": "9s" } }, /Service's own metadata.annotations/],
  [{ annotations: { "rouse.dev/timeout": "9s" } }, /set spec.template.spec.timeoutSeconds/],
  [{ annotations: { "queue.sidecar.serving.knative.dev/cpu-resource-limit": "1" } }, /no sidecar/],
  [{ metadata: { annotations: { "rouse.dev/queue-limit": "9" } } }, /move it to spec.template.metadata.annotations/],
  [
    { metadata: { annotations: { "networking.knative.dev/visibility": "cluster-local" } } },
    /does not make the Service private/,
  ],
  [
    { metadata: { labels: { "networking.knative.dev/visiblity": "cluster-local" } } },
    /does not make the Service private/,
  ],
  [{ metadata: { labels: { "autoscaling.knative.dev/min-scale": "1" } } }, /make it an annotation/],
  [
    { containers: [{ image: "a", startupProbe: { tcpSocket: {}, failureThreshold: 61 } }] },
    /allows 610s .* after 600s/,
  ],
])("%j gets a warning that names it", (fields, warning) => {
  const { errors, warnings } = validateService(service(fields), CONTEXT);
  expect(errors).toEqual([]);
  expect(describeFindings(warnings)).toMatch(warning);
});

test("an existing workload takes annotations for the spec fields that it lacks", () => {
  const annotations = {
    "rouse.dev/scale": "true",
    "rouse.dev/container-concurrency": "10",
    "rouse.dev/timeout": "1m",
    "rouse.dev/no-wake-paths": "/metrics, /healthz,",
  };
  const template = { metadata: { annotations: { "autoscaling.knative.dev/window": "9s" } } };
  const { settings, errors, warnings } = workloadSettings({ metadata: { annotations }, spec: { template } }, CONTEXT);
  expect(errors).toEqual([]);
  expect(describeFindings(warnings)).toMatch(/window"\]: has no effect here; move it to metadata.annotations$/);
  expect(settings).toMatchObject({
    containerConcurrency: 10,
    timeouts: { requestMs: 60_000 },
    noWakePaths: ["/healthz", "/metrics"],
    scaling: { target: 7, windowMs: 60_000 },
  });
});

test.each([
  [{}, false, 0],
  [{ "networking.knative.dev/visibility": "cluster-local" }, true, 0],
  [{ "serving.knative.dev/visibility": "cluster-local" }, true, 1],
  [{ "networking.knative.dev/visibility": "clusterlocal" }, true, 1],
])("with labels %j, private is %j", (labels, clusterLocal, findings) => {
  const { settings, errors, warnings } = routeSettings({ metadata: { labels } });
  expect([settings.clusterLocal, errors.length + warnings.length]).toEqual([clusterLocal, findings]);
});

test("the manual lists every annotation that configures something", async () => {
  const manual = await Bun.file(new URL("../../docs/reference/annotations.md", import.meta.url)).text();
  const names = Object.values(ANNOTATIONS).filter(
    (name) => name.startsWith(ROUSE_PREFIX) || name.startsWith(AUTOSCALING_PREFIX),
  );
  expect(names.filter((name) => !manual.includes(`\`${name.replace(AUTOSCALING_PREFIX, "")}\``))).toEqual([]);
});
