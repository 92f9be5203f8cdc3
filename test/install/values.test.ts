import { expect, test } from "bun:test";
import { join } from "node:path";
import { $ } from "bun";
import { ALLOCATED_PORTS } from "../../src/model/routing/opened-port.ts";
import { installObjects, toYaml } from "../../src/platform/kubernetes/install/install.ts";
import { DEFAULT_VALUES, INSTALL_DEFAULTS } from "../../src/platform/kubernetes/install/values.ts";
import { loadValues } from "../../src/platform/kubernetes/install/values-files.ts";
import { MAIN } from "../support/standalone.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { documents, install, TEAM_VALUES } from "./support.ts";

async function load(...texts) {
  const names = texts.map((_, index) => `${index + 1}.yaml`);
  using folder = tempFolder(Object.fromEntries(names.map((name, index) => [name, texts[index]])));
  return await loadValues(names.map(folder.pathOf), { image: "rouse:1" });
}

function finder(objects) {
  return (kind, name = "rouse") => objects.find((each) => each.kind === kind && each.metadata.name === name);
}

const installed = (values) => finder(installObjects({ ...INSTALL_DEFAULTS, ...values }));
const podOf = (find) => find("Deployment").spec.template;
const teamText = await Bun.file(TEAM_VALUES).text();
const team = installed(await load(teamText));

test("a team's values reach the pods, and leave the selector alone", () => {
  expect(team("Deployment").spec.selector).toEqual({ matchLabels: { "app.kubernetes.io/name": "rouse" } });
  expect(podOf(team)).toMatchObject({
    metadata: {
      labels: { "app.kubernetes.io/name": "rouse", team: "no" },
      annotations: { "example.com/scrape": "true" },
    },
    spec: {
      imagePullSecrets: [{ name: "registry" }],
      nodeSelector: { "kubernetes.io/os": "linux" },
      tolerations: [{ key: "dedicated" }],
      affinity: { podAntiAffinity: {} },
      priorityClassName: "system-cluster-critical",
      securityContext: { runAsNonRoot: true, fsGroup: 1000680000 },
      terminationGracePeriodSeconds: 120 + 300 + 15,
      volumes: [{ secret: { secretName: "wildcard" } }, { configMap: { defaultMode: 0o444 } }],
    },
  });
  const [{ args, env, resources }] = podOf(team).spec.containers;
  expect(resources).toEqual({ requests: { cpu: 0.5, memory: "128Mi" }, limits: { memory: "1Gi" } });
  expect(env.at(-1).name).toBe("NODE_EXTRA_CA_CERTS");
  expect(args.slice(args.indexOf("--shutdown-timeout=300s") + 1)).toEqual([
    "--ingress-class=internal",
    "--trusted-proxies=10.0.0.0/16,2001:db8::",
    "--proxy-protocol",
    "--health-path=/-/healthy",
    "--client-idle-timeout=1000000s",
    "--shutdown-delay=120s",
    "--tls-cert=/etc/rouse/default-certificate/tls.crt",
    "--tls-key=/etc/rouse/default-certificate/tls.key",
    "--max-waiting",
    "2000000",
  ]);
});

test("by default the pod has no user ID, and no flag that an earlier release's image would refuse", () => {
  const { securityContext, containers } = podOf(installed({})).spec;
  expect(JSON.stringify([securityContext, containers])).not.toMatch(/runAsUser|runAsGroup|fsGroup/);
  expect(containers[0].args.at(-1)).toBe("--shutdown-timeout=300s");
});

test("the classes take their name and controller from the values", async () => {
  expect(team("IngressClass", "internal")).toMatchObject({
    metadata: { annotations: { "ingressclass.kubernetes.io/is-default-class": "true" } },
    spec: { controller: "rouse.dev/gateway-internal" },
  });
  expect(team("GatewayClass", "internal").spec.controllerName).toBe("rouse.dev/gateway-internal");
  const own = installed(await load("ingressClass: {controller: example.com/edge}"));
  expect(own("IngressClass").spec.controller).toBe("example.com/edge");
  expect(podOf(own).spec.containers[0].args).toContain("--controller-name=example.com/edge");
});

test("the ServiceMonitor selects only the metrics Service, and sends the token", () => {
  const { selector, endpoints } = team("ServiceMonitor").spec;
  const isSelected = (name) => Bun.deepMatch(selector.matchLabels, team("Service", name).metadata.labels);
  expect(["rouse", "rouse-internal", "rouse-peers", "rouse-metrics"].filter(isSelected)).toEqual(["rouse-metrics"]);
  const port = team("Service", "rouse-metrics").spec.ports[0].name;
  expect(endpoints).toMatchObject([{ port, authorization: { credentials: { name: "admin", key: "token" } } }]);
});

test("the NetworkPolicy closes the admin and peer ports, and no other", async () => {
  const admits = (rule, port) => rule.ports.some((each) => port >= each.port && port <= (each.endPort ?? each.port));
  const sources = (find, port) =>
    find("NetworkPolicy")
      .spec.ingress.filter((rule) => admits(rule, port))
      .flatMap(({ from }) => from?.map((peer) => peer.podSelector.matchLabels["app.kubernetes.io/name"]) ?? "anyone");
  for (const port of [1, 7069, 7072, 8080, 8081, 8443, 9089, 9091, ALLOCATED_PORTS.first, 65_535])
    expect(sources(team, port)).toEqual(["anyone"]);
  expect([7070, 7071, 9090].map((port) => sources(team, port))).toEqual([
    ["rouse"],
    ["rouse"],
    ["rouse", "prometheus"],
  ]);
  const closed = installed(await load("networkPolicy: {enabled: true, adminFrom: []}"));
  expect(closed("NetworkPolicy").spec.ingress).toHaveLength(2);
  expect(sources(closed, 9090)).toEqual(["rouse"]);
});

test("a file means the same however it was saved, and an empty one changes nothing", async () => {
  const clean = await load(teamText);
  const windows = `\uFEFF---\n\n${teamText}\n\n`.replaceAll("\n", "\r\n");
  expect(await load(windows, "", "# nothing yet\n")).toEqual(clean);
  expect(await load(Buffer.from(windows, "utf16le"))).toEqual(clean);
});

test.each(["no", "0o17", "0644", "1e3", "1:30", "null"])("the text %s is printed in quotes, to stay text", (text) => {
  expect(toYaml({ text })).toBe(`---\ntext: "${text}"\n`);
});

test("the chart's own values.yaml holds the defaults", async () => {
  const values = await load(await Bun.file(join(import.meta.dir, "../../chart/values.yaml")).text());
  expect(values).toEqual({ ...DEFAULT_VALUES, image: "rouse:1" });
});

test.each([
  ["replica: 3", '2.yaml:1:1: replica: unknown value; did you mean "replicas"?'],
  ["constructor: 3", "2.yaml:1:1: constructor: unknown value"],
  ["namespace: edge", "namespace: unknown value; give --namespace"],
  ["service:\n  anotations: {}", '2.yaml:2:3: service.anotations: unknown field; did you mean "annotations"?'],
  ['replicas: "3"', '2.yaml:1:1: replicas: "3" is not valid; write a number without quotes'],
  ["image: {repository: rouse}", "2.yaml:1:1: image: a mapping is not valid; write text"],
  ["podAnnotations: {scrape: yes}", "2.yaml:1:18: podAnnotations.scrape: true is not valid; write text in quotes"],
  ["extraEnv: [{name: PORT, value: 80}]", "extraEnv[0].value: 80 is not valid; write text in quotes"],
  ["imagePullSecrets: [registry]", "2.yaml:1:20: imagePullSecrets[0]"],
  ["extraEnv:\n  - value: a", "2.yaml:2:5: extraEnv[0].name: is missing"],
  ["podLabels: {app.kubernetes.io/name: edge}", "the Deployment selects its pods by this label"],
  ["trustedProxies: [10.0.0.0/33]", "trustedProxies[0]"],
  ["trustedProxies: []", "1.yaml:21:1: proxyProtocol: needs trustedProxies"],
  ["service: {loadBalancerSourceRanges: [192.0.2.1]}", "write a CIDR range"],
  ["service: {type: ClusterIP}", "service.loadBalancerClass: needs service.type LoadBalancer"],
  ["serveArgs: [--shutdown-delay=2m]", "set the value shutdownDelaySeconds instead"],
  [`ingressClass: {name: ${"x".repeat(233)}}`, "write at most 232 characters"],
  ["enabled: false", "2.yaml:1:1: enabled: is false"],
  ["replicas: 1\nreplicas: 2", "2.yaml:2:1: "],
  ["service: {type: ", "2.yaml:1:"],
  ["- replicas: 1", "2.yaml:1:1: write a mapping"],
])("%j after a team's values is refused, with its place", async (text, message) => {
  await expect(load(teamText, text)).rejects.toThrow(message);
});

test("a missing file and a flag's mistake are named", async () => {
  await expect(loadValues(["/no/values.yaml"], {})).rejects.toThrow("/no/values.yaml: no such file");
  await expect(loadValues([], { ingressClass: { name: "My Class" } })).rejects.toThrow('--ingress-class: "My Class"');
});

test("every value is in the reference", async () => {
  const reference = await Bun.file(join(import.meta.dir, "../../docs/reference/values.md")).text();
  const names = Object.entries(DEFAULT_VALUES).flatMap(([name, value]) => {
    const keys = value?.constructor === Object ? Object.keys(value) : [];
    return keys.length > 0 ? keys.map((key) => `${name}.${key}`) : [name];
  });
  expect(names.filter((name) => !reference.includes(`\`${name}\``))).toEqual([]);
});

test.concurrent("flags win over files, and their defaults do not", async () => {
  using folder = tempFolder({ "more.yaml": "knative: false\nresources: {requests: {memory: 1Gi}}" });
  const flags = ["--image=rouse:2", "--ingress-class=edge", "--memory-mib=300", "--shutdown-delay=1m"];
  const { stdout } = await install(...flags, "-f", TEAM_VALUES, "-f", folder.pathOf("more.yaml"), "--", "--access-log");
  const find = finder(documents(stdout));
  const [{ image, args, resources }] = podOf(find).spec.containers;
  expect([image, resources.requests.memory, find("Deployment").spec.replicas]).toEqual(["rouse:2", "300Mi", 3]);
  expect(args).toContainValues(["--domain=apps.example.com", "--no-knative", "--shutdown-delay=60s"]);
  expect(args.slice(-3)).toEqual(["--max-waiting", "2000000", "--access-log"]);
  expect(find("IngressClass", "edge").metadata.annotations).toBeDefined();
});

test.concurrent("a pod whose Secret holds an empty token does not start", async () => {
  const variables = podOf(team).spec.containers[0].env.filter(({ name }) => name.startsWith("ROUSE_"));
  const env = Object.fromEntries(variables.map(({ name, value = "" }) => [name, value]));
  const { exitCode, stderr } = await $`${process.execPath} ${MAIN} serve --kubernetes`.env(env).quiet().nothrow();
  expect([exitCode, String(stderr)]).toEqual([2, expect.stringContaining("ROUSE_ADMIN_TOKEN is empty")]);
});
