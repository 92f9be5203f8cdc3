import { expect, test } from "bun:test";
import { Cluster } from "../../src/cli/uninstall/cluster.ts";
import { findInstallations, readDeployed, Target } from "../../src/cli/uninstall/installation.ts";
import { knativeSteps, revisionSteps } from "../../src/cli/uninstall/knative.ts";
import { removalSteps } from "../../src/cli/uninstall/removal.ts";
import { carryOut } from "../../src/cli/uninstall/run.ts";
import { ordinarySpec } from "../../src/cli/uninstall/services.ts";
import { formerSize, isScaledBy } from "../../src/cli/uninstall/workloads.ts";
import { groupPath, PODS } from "../../src/platform/kubernetes/api/paths.ts";
import { installObjects } from "../../src/platform/kubernetes/install/install.ts";
import { INSTALL_DEFAULTS } from "../../src/platform/kubernetes/install/values.ts";
import { APP_LABELS } from "../../src/platform/kubernetes/names.ts";
import { FormerReplicas } from "../../src/serve/former-replicas.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

const OPT_IN = { "rouse.dev/scale": "true" };
const ofClass = (name) => ({ ingressClass: { ...INSTALL_DEFAULTS.ingressClass, name } });
const objectsOf = (options) => installObjects({ ...INSTALL_DEFAULTS, image: "rouse", ...options });
const installation = (options) => readDeployed(objectsOf(options).find(({ kind }) => kind === "Deployment"));
const targetAmong = (others, options) => new Target(installation(options), others.map(installation));

test.each([
  [{}, { namespaces: ["*"], knative: true, className: "rouse", controllerName: "rouse.dev/gateway" }],
  [
    { namespaces: ["a", "b"], knative: false, ...ofClass("inner") },
    { namespaces: ["a", "b"], knative: false, className: "inner", controllerName: "rouse.dev/gateway-inner" },
  ],
  [{ serveArgs: ["--access-log", "--namespaces", "a, b", "--namespaces=c"] }, { namespaces: ["a", "b", "c"] }],
  [{ extraEnv: [{ name: "ROUSE_NAMESPACES", value: "a" }] }, { namespaces: ["a"] }],
  [{ extraEnv: [{ name: "ROUSE_NO_KNATIVE", value: "false" }] }, { knative: true }],
])("an installation is read from its Deployment: %j", (options, expected) => {
  expect(installation(options)).toMatchObject(expected);
});

test("an installation that serves all namespaces is searched with one list", async () => {
  const api = { json: async ({ path }) => ({ items: [path], metadata: {} }) };
  expect(await new Cluster(api, 0).list(PODS, installation().namespaces)).toEqual(["/api/v1/pods"]);
});

test("Helm's release is named with its own namespace", () => {
  const target = targetAmong([]);
  expect(target.helmRelease).toBeUndefined();
  const annotations = { "meta.helm.sh/release-name": "platform", "meta.helm.sh/release-namespace": "ops" };
  target.own.deployment.metadata.annotations = annotations;
  expect(target.helmRelease).toBe("platform -n ops");
});

const sameClass = { namespace: "other" };
const otherClass = { namespace: "other", ...ofClass("inner") };
test.each([
  ["its sleeper", 0, "rouse", OPT_IN, [], true],
  ["its sleeper that opted out while it was down", 0, "rouse", {}, [], true],
  ["one that opted in at zero while it was down", 0, "helm", OPT_IN, [], true],
  ["one that it has scaled down to 1", 1, "rouse", OPT_IN, [], true],
  ["not one that its owner has stopped", 0, "kubectl", {}, [], false],
  ["not one that its owner has scaled since", 1, "kubectl", OPT_IN, [], false],
  ["not one that it has let go", 1, "rouse", {}, [], false],
  ["its sleeper beside another class", 0, "rouse", OPT_IN, [otherClass], true],
  ["not another class's sleeper", 0, "rouse.inner", OPT_IN, [otherClass], false],
  [
    "a sleeper that a stopped one of its class has left to it",
    0,
    "rouse",
    OPT_IN,
    [{ ...sameClass, replicas: 0 }],
    true,
  ],
  ["not a sleeper that another of its class serves", 0, "rouse", OPT_IN, [sameClass], false],
  [
    "its sleeper where another of its class does not serve",
    0,
    "rouse",
    OPT_IN,
    [{ ...sameClass, namespaces: ["blog"] }],
    true,
  ],
])("it restores %s", (_, replicas, manager, annotations, others, expected) => {
  const managedFields = [{ manager, subresource: "scale", fieldsV1: { "f:spec": { "f:replicas": {} } } }];
  const metadata = { namespace: "shop", name: "web", annotations, managedFields };
  expect(isScaledBy(targetAmong(others), { metadata, spec: { replicas } })).toBe(expected);
});

test("after Helm has removed the gateway, a workload that its owner has stopped stays so", () => {
  const gone = new Target({ ...installation(), deployment: undefined }, []);
  expect(isScaledBy(gone, { metadata: { name: "web", annotations: OPT_IN }, spec: { replicas: 0 } })).toBe(false);
});

const applied = (text) => ({ "kubectl.kubernetes.io/last-applied-configuration": text });
test.each([
  [3, applied('{"spec":{"replicas":5}}'), 3],
  [undefined, applied('{"spec":{"replicas":5}}\n'), 5],
  [undefined, applied('{"spec":{"replicas":0}}'), 1],
  [undefined, applied("{"), 1],
  [3, { "autoscaling.knative.dev/min-scale": "4" }, 4],
  [undefined, { "autoscaling.knative.dev/minScale": "2" }, 2],
  [undefined, { "autoscaling.knative.dev/min-scale": "many" }, 1],
])("with the record %p and the annotations %j, the size is %d", (recorded, annotations, replicas) => {
  expect(formerSize({ metadata: { annotations } }, recorded).replicas).toBe(replicas);
});

test("only a size that the owner has set is recorded, and changes that come together are written once, by the leader", async () => {
  const [clock, stored] = [new SimulatedClock(), new Map()];
  let [writes, leading] = [0, false];
  const records = { get: (_, key) => stored.get(key), set: (_, key, to) => stored.set(key, to), flush: () => writes++ };
  const former = new FormerReplicas(records, clock, Promise.resolve(), () => leading);
  const scale = (name, replicas, manager, annotations = OPT_IN) => {
    const metadata = { namespace: "shop", name, annotations, fieldOwners: [{ manager, ownsReplicas: true }] };
    former.changed("Deployment", { metadata, spec: { replicas } });
  };
  scale("web", 3, "helm");
  scale("web", 7, "rouse");
  scale("web", 1, "rouse.inner");
  scale("web", 0, "kubectl");
  scale("shrunk", 4, "helm");
  scale("shrunk", 1, "kubectl");
  scale("single", 1, "helm");
  scale("unscaled", 5, "helm", {});
  await Promise.resolve();
  await clock.advance(60_000);
  expect(Object.fromEntries(stored)).toEqual({
    "Deployment/shop/web": { version: 1, replicas: 3 },
    "Deployment/shop/shrunk": { version: 1, replicas: 1 },
  });
  expect(writes).toBe(0);
  leading = true;
  for (const _ of ["elected", "joined by a peer"]) {
    former.roleChanged();
    await clock.advance(60_000);
  }
  expect(writes).toBe(1);
});

test("a front gets the target port of the same port and protocol, and nothing from a Service with no selector", () => {
  const front = { spec: { ports: [{ name: "dns", port: 53, protocol: "TCP", targetPort: 53, nodePort: 30_053 }] } };
  const ports = [
    { port: 53, protocol: "UDP", targetPort: "udp" },
    { port: 53, protocol: "TCP", targetPort: "tcp" },
  ];
  expect(ordinarySpec(front, { spec: { selector: { app: "dns" }, ports } })).toEqual({
    selector: { app: "dns" },
    ports: [{ ...front.spec.ports[0], targetPort: "tcp" }],
  });
  expect(ordinarySpec(front, { spec: { type: "ExternalName" } })).toBeUndefined();
});

const pluralOf = ({ kind }) => `${kind.toLowerCase()}s`;

/** Answers discovery and lists from these objects, all of which count as having Rouse's label. */
function clusterOf(objects) {
  const list = async ({ apiVersion, kind, plural }, namespaces, { fieldSelector } = {}, keep = () => true) =>
    objects.filter(
      (object) =>
        object.apiVersion === apiVersion &&
        (kind ? object.kind === kind : pluralOf(object) === plural) &&
        namespaces.some((namespace) => ["*", object.metadata.namespace ?? ""].includes(namespace)) &&
        [undefined, `metadata.name=${object.metadata.name}`].includes(fieldSelector) &&
        keep(object),
    );
  const json = async ({ path }) => ({
    items: [],
    groups: [{ versions: objects.map(({ apiVersion }) => ({ groupVersion: apiVersion })) }],
    resources: objects
      .filter(({ apiVersion }) => groupPath(apiVersion) === path)
      .map((object) => ({ name: pluralOf(object), namespaced: true, verbs: ["list", "delete"] })),
  });
  return {
    api: { json },
    list,
    named: (kind, namespace, name) => list(kind, [namespace], { fieldSelector: `metadata.name=${name}` }),
    deletion: ({ kind }, { metadata }) => ({ text: `delete ${kind} ${metadata.name}` }),
  };
}

test.each([
  ["v1", "Secret", "certificate", {}],
  ["v1", "ConfigMap", "rouse-dashboard", APP_LABELS],
  ["v1", "Service", "second-balancer", APP_LABELS],
  ["cert-manager.io/v1", "Certificate", "rouse", {}],
])("someone else's %s %s stays, and so does the namespace", async (apiVersion, kind, name, labels) => {
  const [foreign, notes] = [{ apiVersion, kind, metadata: { namespace: "rouse-system", name, labels } }, []];
  const steps = await removalSteps(clusterOf([...objectsOf(), foreign]), targetAmong([]), notes);
  expect(steps.flat().filter(({ text }) => RegExp(`^delete (Namespace|${kind} ${name})`).test(text))).toEqual([]);
  expect(notes).toEqual([`Namespace rouse-system stays, because it also holds ${pluralOf(foreign)}/${name}.`]);
});

const lease = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { namespace: "edge", name: "rouse" } };
const rolesOf = (ending) =>
  objectsOf({ namespace: "edge", namespaces: ["shop"] }).filter(({ metadata }) => metadata.name === `edge-${ending}`);
test.each([
  ["nothing", [], undefined],
  ["what Helm keeps", rolesOf("resize"), ["shop"]],
  ["only the Lease of an earlier release", [lease], ["*"]],
  ["the Lease and roles of an earlier release", [lease, ...rolesOf("gateway")], ["shop"]],
])("where a gateway served that has left %s", async (_, left, namespaces) => {
  const { target } = await findInstallations(clusterOf(left), "edge", {});
  expect(target?.own.namespaces).toEqual(namespaces);
});

test("a namespace stays if some kind in it cannot be listed", async () => {
  const [api, notes] = [{ json: () => Promise.reject(new Error("unavailable")) }, []];
  const steps = await removalSteps({ ...clusterOf(objectsOf()), api }, targetAmong([]), notes);
  expect(steps.at(-1)).toEqual([]);
  expect(notes.join()).toMatch(/stays.*unavailable/);
});

test("it deletes all that rouse install prints but the CRDs, and nothing of an installation with a similar name", async () => {
  const on = { enabled: true, labels: {}, adminFrom: [] };
  const options = { namespace: "edge", namespaces: ["shop"], gatewayApi: true, serviceMonitor: on, networkPolicy: on };
  const other = { ...options, namespace: "edge-knative", ...ofClass("inner") };
  const cluster = clusterOf([...objectsOf(options), ...objectsOf(other)]);
  const steps = (await removalSteps(cluster, targetAmong([other], options), [])).flat();
  const expected = objectsOf(options).filter(({ kind }) => kind !== "CustomResourceDefinition");
  expect(steps.map(({ text }) => text.split(",")[0]).sort()).toEqual(
    expected.map(({ kind, metadata }) => `delete ${kind} ${metadata.name}`).sort(),
  );
});

test("a class that another installation has too stays", async () => {
  const steps = await removalSteps(clusterOf(objectsOf()), targetAmong([{ ...sameClass, namespaces: ["blog"] }]), []);
  expect(steps.flat().map(({ text }) => text)).not.toContain("delete IngressClass rouse");
});

test.each([
  ["alone", {}, [], ["shop", "blog"], 5],
  ["beside one without Knative", {}, [{ ...otherClass, knative: false }], ["shop", "blog"], 5],
  ["beside one that serves blog", {}, [{ ...otherClass, namespaces: ["blog"] }], ["shop"], 0],
  ["beside one that serves all", {}, [otherClass], [], 0],
  ["when it serves only shop", { namespaces: ["shop"] }, [], ["shop"], 0],
])("--delete-knative %s", async (_, options, others, deleted, crdCount) => {
  const services = ["shop", "blog"].map((namespace) => ({
    apiVersion: "serving.knative.dev/v1",
    kind: "Service",
    metadata: { namespace, name: "hello" },
  }));
  const [objects, , crds] = await knativeSteps(
    clusterOf([...objectsOf(), ...services]),
    targetAmong(others, options),
    [],
  );
  expect(objects.map(({ text }) => /(\w+)\/hello/.exec(text)[1])).toEqual(deleted);
  expect(crds).toHaveLength(crdCount);
});

test.each([
  ["alone", "rouse", [], ["serving"]],
  ["beside a stopped installation", "rouse", [{ ...otherClass, replicas: 0 }], ["serving"]],
  ["beside one that takes it over", "rouse", [otherClass], []],
  ["that Knative has made", "controller", [], []],
])("of a kept Knative Service %s, the revisions to wake", async (_, manager, others, woken) => {
  const traffic = Object.entries({ serving: 90, awake: 10, tagged: 0 }).map(([revisionName, percent]) => ({
    revisionName,
    percent,
  }));
  const route = {
    apiVersion: "serving.knative.dev/v1",
    kind: "Route",
    metadata: { namespace: "shop" },
    status: { traffic },
  };
  const deployments = Object.entries({ serving: 0, awake: 2, tagged: 0, old: 0 }).map(([name, replicas]) => ({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: {
      namespace: "shop",
      name,
      labels: { "serving.knative.dev/revision": name },
      managedFields: [{ manager }],
    },
    spec: { replicas },
  }));
  const steps = await revisionSteps(clusterOf([route, ...deployments]), targetAmong(others));
  expect(steps.map(({ text }) => /shop\/(\w+)/.exec(text)[1])).toEqual(woken);
});

test("--delete-knative is refused where Knative itself is installed", async () => {
  const metadata = { namespace: "knative-serving", name: "controller" };
  const cluster = clusterOf([{ apiVersion: "apps/v1", kind: "Deployment", metadata }]);
  await expect(knativeSteps(cluster, targetAmong([]), [])).rejects.toThrow("Knative is installed in knative-serving");
});

test("a step that fails does not keep the others from being tried, and each failure is named", async () => {
  const steps = Array.from({ length: 20 }, (_, index) => ({
    text: `step ${index}`,
    run: () => Promise.reject(new Error("forbidden")),
  }));
  await expect(carryOut(steps)).rejects.toThrow(/run the command again.*step 0: forbidden.*step 19: forbidden/s);
});
