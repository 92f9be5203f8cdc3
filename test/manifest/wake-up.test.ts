import { describe, expect, test } from "bun:test";
import { describeFindings } from "../../src/manifest/findings.ts";
import { loadManifests } from "../../src/manifest/load.ts";
import { workloadSettings } from "../../src/manifest/settings.ts";
import { validateService } from "../../src/manifest/validate.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { knativeService, toYaml } from "../support/workload.ts";
import { CONTEXT } from "./support.ts";

const tcp = (timing) => ({ tcpSocket: { port: 8080 }, ...timing });
const http = (timing) => ({ httpGet: { port: 8080 }, ...timing });
const app = (fields, ...others) => ({
  containers: [{ name: "app", image: "app", ports: [{ containerPort: 8080 }], ...fields }, ...others],
});
const nginx = (fields, ...others) => app({ name: "web", image: "docker.io/library/nginx:1.27", ...fields }, ...others);
const PHP = { name: "php", image: "php:8-fpm" };
const CLOUD_RUN = tcp({ timeoutSeconds: 240, periodSeconds: 240, failureThreshold: 1 });

const deployment = (spec, annotations) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "app", annotations: { "rouse.dev/scale": "true", ...annotations } },
  spec: { template: { spec } },
});

const OWNERS = {
  "a Knative Service": (spec, { timeoutSeconds, annotations } = {}) =>
    validateService(knativeService("app", { ...spec, timeoutSeconds, annotations }), CONTEXT),
  "a Deployment": (spec, { timeoutSeconds = 300, annotations } = {}) =>
    workloadSettings(deployment(spec, { ...annotations, "rouse.dev/timeout": `${timeoutSeconds}s` }), CONTEXT),
};

describe.each(Object.entries(OWNERS))("in %s", (_, validate) => {
  test.each([
    [
      "Cloud Run's startup probe",
      app({ startupProbe: CLOUD_RUN }),
      /startupProbe.periodSeconds: .* every 240s.*; write periodSeconds: 1 and failureThreshold: 240$/,
    ],
    ["a startup probe with one try", app({ startupProbe: tcp({ failureThreshold: 1 }) }), /at the first try; write/],
    ["a startup probe that gives up soon", app({ startupProbe: tcp({ periodSeconds: 1 }) }), /not up after 2s; write/],
    ["a delayed startup probe", app({ startupProbe: http({ initialDelaySeconds: 8 }) }), /for 8s; remove it/],
    ["a delayed readiness probe", app({ readinessProbe: http({ initialDelaySeconds: 30 }) }), /for 30s; remove it/],
    [
      "a seldom exec readiness probe",
      app({ readinessProbe: { exec: { command: ["true"] }, periodSeconds: 30 } }),
      /readinessProbe.periodSeconds: can add 30s .*; write 1/,
    ],
    [
      "a sidecar's seldom readiness probe",
      app({}, { name: "side", image: "side", readinessProbe: tcp({ periodSeconds: 60 }) }),
      /containers\[1\].readinessProbe.periodSeconds/,
    ],
    [
      "an init sidecar's startup probe",
      { ...app(), initContainers: [{ name: "side", image: "side", restartPolicy: "Always", startupProbe: CLOUD_RUN }] },
      /initContainers\[0\].startupProbe.periodSeconds/,
    ],
    ["many passes in a row", app({ readinessProbe: http({ successThreshold: 4, periodSeconds: 5 }) }), /adds 15s/],
    ["an impatient liveness probe", app({ livenessProbe: http({ failureThreshold: 1 }) }), /add a startupProbe/],
    [
      "a liveness probe that ends before readiness begins",
      app({ livenessProbe: http({ periodSeconds: 3 }), readinessProbe: http({ initialDelaySeconds: 10 }) }),
      /livenessProbe: kills a container that is not up after 6s/,
    ],
    [
      "a proxy before a container with no probe",
      nginx({}, PHP),
      /containers\[1\]: has no probe.*"web".*readinessProbe/,
    ],
    ["a proxy that only has its port probed", nginx({ readinessProbe: tcp() }, PHP), /has no probe/],
  ])("%s gets a warning with the fix", (_, spec, message) => {
    const { errors, warnings } = validate(spec);
    expect({ errors, warnings }).toMatchObject({ errors: [], warnings: [{ reason: "SlowWakeUp" }] });
    expect(describeFindings(warnings)).toMatch(message);
  });

  test.each([
    ["no probe", app()],
    ["Kubernetes' defaults", app({ startupProbe: http(), readinessProbe: http(), livenessProbe: http() })],
    ["a quick, patient startup probe", app({ startupProbe: tcp({ periodSeconds: 1, failureThreshold: 240 }) })],
    ["a short delay", app({ readinessProbe: http({ initialDelaySeconds: 10, periodSeconds: 10 }) })],
    ["a seldom probe that Rouse runs itself", app({ readinessProbe: http({ periodSeconds: 60 }) })],
    ["a late liveness probe", app({ livenessProbe: http({ initialDelaySeconds: 120, periodSeconds: 60 }) })],
    [
      "a strict liveness probe behind a startup probe",
      app({ startupProbe: tcp(), livenessProbe: http({ failureThreshold: 1 }) }),
    ],
    ["a web server alone", nginx()],
    ["a web server and its exporter", nginx({}, { name: "stats", image: "nginx/nginx-prometheus-exporter:1" })],
    ["a proxy before a probed container", nginx({}, { ...PHP, readinessProbe: tcp() })],
    ["a probe through the proxy", nginx({ readinessProbe: http() }, PHP)],
    ["a sidecar beside an ordinary server", app({}, PHP)],
  ])("%s gets none", (_, spec) => expect(validate(spec)).toMatchObject({ errors: [], warnings: [] }));

  test("a request timeout that ends before readiness can is named, unless it never sleeps", () => {
    const spec = app({ readinessProbe: http({ initialDelaySeconds: 5 }) });
    expect(describeFindings(validate(spec, { timeoutSeconds: 5 }).warnings)).toMatch(/times out after 5s; .*timeout/);
    expect(validate(spec, { timeoutSeconds: 6 }).warnings).toEqual([]);
    const annotations = { "autoscaling.knative.dev/min-scale": "1" };
    expect(validate(spec, { timeoutSeconds: 5, annotations }).warnings).toEqual([]);
  });

  test("a progress deadline that ends before readiness can is named", () => {
    const annotations = { "serving.knative.dev/progress-deadline": "5s" };
    const { warnings } = validate(app({ readinessProbe: http({ initialDelaySeconds: 5 }) }), { annotations });
    expect(describeFindings(warnings)).toMatch(/fails after 5s; .*progress-deadline/);
  });
});

test("a workload that is not scaled gets no warning", () => {
  const workload = deployment(app({ startupProbe: CLOUD_RUN }), { "rouse.dev/scale": "false" });
  expect(workloadSettings(workload, CONTEXT).warnings).toEqual([]);
});

test("a file's warning has its line, and a workload's malformed probes are mistakes", async () => {
  using folder = tempFolder({
    "slow.yaml": toYaml({ ...deployment(app({ startupProbe: CLOUD_RUN })), kind: "StatefulSet" }),
    "wrong.yaml": toYaml(deployment({ ...app({ startupProbe: { periodSeconds: "x" } }), initContainers: [null] })),
  });
  const { errors, warnings } = await loadManifests([folder.path], { ...CONTEXT, standalone: false });
  expect(warnings).toMatchObject([{ line: 19, message: expect.stringContaining("every 240s") }]);
  expect(errors.map(({ field }) => field.split(".").at(-1))).toEqual(["periodSeconds", "initContainers[0]"]);
});
