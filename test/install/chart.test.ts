import { describe, expect, test } from "bun:test";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { $, Glob } from "bun";
import { CHART_FOLDER, chartFiles } from "../../scripts/chart.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { documents, install, TEAM_VALUES } from "./support.ts";

test("the committed chart is what scripts/chart.ts writes", async () => {
  const paths = [...new Glob("**").scanSync(CHART_FOLDER)];
  const committed = await Promise.all(
    paths.map(async (path) => [path, await Bun.file(join(CHART_FOLDER, path)).text()]),
  );
  expect(Object.fromEntries(committed)).toEqual(chartFiles());
});

describe.skipIf(!Bun.which("helm"))("with helm on the PATH", () => {
  const render = (flags) => $`helm template rouse ${CHART_FOLDER} --namespace rouse-system ${flags}`.quiet().nothrow();
  const byName = (objects) =>
    Object.fromEntries(objects.map((each) => [`${each.kind}/${each.metadata.namespace}/${each.metadata.name}`, each]));

  test.concurrent.each([
    ["by default", {}, []],
    ["narrowed", { namespaces: ["shop", "no", "123"], replicas: 3 }, ["--namespaces=shop,no,123", "--replicas=3"]],
    ["with a longer shutdown", { shutdownTimeoutSeconds: 900 }, ["--shutdown-timeout=15m"]],
    ["with more memory", { memoryMib: 600 }, ["--memory-mib=600"]],
    [
      "for the Gateway API alone",
      { knative: false, gatewayApi: true, servicePerGateway: true },
      ["--no-knative", "--gateway-api", "--service-per-gateway"],
    ],
    ["beside ingress-nginx", { ingressNginx: true, namespaces: ["shop"] }, ["--ingress-nginx", "--namespaces=shop"]],
    ["in its place", { ingressNginx: true, ingressNginxStatus: true }, ["--ingress-nginx", "--ingress-nginx-status"]],
    [
      "with more flags",
      { allowHostAccess: true, domain: "example.com", serveArgs: ["--max-waiting", "10", '--x=a: "b"'] },
      ["--allow-host-access", "--domain=example.com", "--", "--max-waiting", "10", '--x=a: "b"'],
    ],
  ])("the chart renders what rouse install prints, %s", async (_, values, flags) => {
    const sets = Object.entries({ image: "rouse:1", ...values }).map(
      ([key, value]) => `--set-json=${key}=${JSON.stringify(value)}`,
    );
    const [rendered, printed] = await Promise.all([render(sets), install("--image=rouse:1", ...flags)]);
    expect(String(rendered.stderr)).toBe("");
    const [namespace, ...objects] = documents(printed.stdout);
    expect(namespace.kind).toBe("Namespace");
    expect(byName(documents(rendered.stdout))).toEqual(byName(objects));
  });

  test.concurrent("the chart and rouse install merge a team's files alike", async () => {
    using folder = tempFolder({
      "staging.yaml": `resources: {limits: null}
podAnnotations: {example.com/scrape: null}
podSecurityContext: {fsGroup: null, runAsUser: 1000680001}
service: {annotations: {example.com/more: "1"}, externalTrafficPolicy: null}
tolerations: [{operator: Exists}]
knative: false
namespaceOverride: edge
shutdownDelaySeconds: 0`,
    });
    const files = [`--values=${TEAM_VALUES}`, `--values=${folder.pathOf("staging.yaml")}`];
    const [rendered, printed] = await Promise.all([
      render([...files, "--kube-version=v1.30.5-gke.1014001"]),
      install(...files),
    ]);
    expect(`${rendered.stderr}${printed.stderr}`).toBe("");
    const objects = byName(documents(printed.stdout).slice(1));
    expect(byName(documents(rendered.stdout))).toEqual(objects);
    const { containers, securityContext } = objects["Deployment/edge/rouse"].spec.template.spec;
    expect(containers[0].resources).toEqual({ requests: { cpu: 0.5, memory: "128Mi" } });
    expect(containers[0].args).toContain("--shutdown-delay=0s");
    expect(Object.keys(securityContext)).toEqual(["runAsNonRoot", "seccompProfile", "runAsUser"]);
  });

  test.concurrent("as a subchart, each alias follows its condition and its namespace, and accepts global values", async () => {
    const dependency = (alias) => ({ name: "rouse", version: "*", alias, condition: `${alias}.enabled` });
    using parent = tempFolder({
      "Chart.yaml": JSON.stringify({
        apiVersion: "v2",
        name: "platform",
        version: "1.0.0",
        dependencies: ["edge", "inner", "spare"].map(dependency),
      }),
      "values.yaml":
        "global: {team: a}\nspare: {enabled: false}\nedge: {image: rouse:1, knative: false, replicas: 5}\ninner: {image: rouse:1, knative: false, namespaceOverride: inner}",
    });
    await cp(CHART_FOLDER, parent.pathOf("charts/rouse"), { recursive: true });
    const rendered = documents(await $`helm template platform --namespace platform ${parent.path}`.text());
    expect(rendered.filter(({ kind }) => kind === "Deployment")).toMatchObject([
      { metadata: { name: "rouse", namespace: "platform" }, spec: { replicas: 5 } },
      { metadata: { name: "rouse", namespace: "inner" }, spec: { replicas: 2 } },
    ]);
  });

  test.concurrent.each([
    ["an older Kubernetes", ["--set=image=rouse:1", "--kube-version=v1.29.9-eks-a737599"], "kubeVersion"],
    ["no image", [], "set image"],
    ["a misspelt value", ["--set=image=rouse:1,namespace=shop"], "namespace"],
    [
      "a shutdown that the pod would not wait for",
      ["--set=image=rouse:1,serveArgs={--shutdown-timeout=9m}"],
      "serveArgs",
    ],
    ["the status of Ingresses that are not served", ["--set=image=rouse:1,ingressNginxStatus=true"], "ingressNginx"],
    ["namespaces that are not a list", ["--set=image=rouse:1,namespaces=shop"], "array"],
  ])("the chart refuses %s", async (_, flags, message) => {
    const { exitCode, stderr } = await render(flags);
    expect(exitCode).toBe(1);
    expect(String(stderr)).toContain(message);
  });
});
