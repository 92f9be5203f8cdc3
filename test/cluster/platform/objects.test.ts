import { afterAll, expect, test } from "bun:test";
import { eventually } from "../../support/eventually.ts";
import { times } from "../../support/request.ts";
import { cleanUp } from "../support/clean-up.ts";
import { createNamespace, isInstalled } from "../support/cluster.ts";
import { startPlatform } from "../support/platform.ts";
import { startRelay } from "../support/relay.ts";
import { ingress, service } from "../support/workloads.ts";

afterAll(cleanUp);

const named = (namespace, object) => ({ ...object, metadata: { ...object.metadata, namespace: namespace.name } });
const failure = (promise) =>
  promise.then(
    () => "succeeded",
    ({ kind }) => kind,
  );

async function relayed(fault) {
  const [namespace, relay] = await Promise.all([createNamespace("objects"), startRelay()]);
  if (fault) relay.fault = fault;
  return { namespace, relay, ...(await startPlatform(namespace, { kubeconfig: relay.kubeconfig })) };
}

test.concurrent("start gives every page of objects, without their bulk, from its own namespaces only", async () => {
  const [namespace, other, home] = await Promise.all(["objects", "other", "home"].map((name) => createNamespace(name)));
  for (let batch = 0; batch < 7; batch++) {
    await times(30, (index) => namespace.create("Ingress", ingress(`i${batch}-${index}`, "a.test")));
  }
  await Promise.all([namespace, other, home].map((each) => each.apply(service("web"), ingress("web", "a.test"))));

  const { seen, history } = await startPlatform(namespace, { ownNamespace: home.name });
  const kindsIn = ({ name }) => history.filter((entry) => entry.namespace === name).map(({ kind }) => kind);
  expect(kindsIn(namespace).filter((kind) => kind === "Ingress")).toHaveLength(211);
  expect(kindsIn(home)).toEqual(["Service"]);
  expect(kindsIn(other)).toEqual([]);
  expect(history.filter(({ kind }) => kind === "Namespace").map(({ name }) => name)).toEqual([namespace.name]);
  const { kind, metadata } = seen("Service", "web");
  expect([kind, metadata.managedFields, metadata.annotations]).toEqual(["Service", undefined, {}]);
  expect(metadata.fieldOwners).toMatchObject([{ manager: "kubectl-client-side-apply", ownsSpec: true }]);
});

test.concurrent("writes show at once, and a lagging watch never takes them back", async () => {
  const { namespace, platform, ref, seen, history } = await relayed(({ watch }) => watch && { lagMs: 1_000 });
  const web = ref("Ingress", "web");
  await platform.write({ op: "create", kind: "Ingress", object: named(namespace, ingress("web", "a.test")) });
  const version = () => seen("Ingress", "web").metadata.resourceVersion;
  await platform.write({
    op: "patch",
    ref: web,
    resourceVersion: version(),
    patch: { metadata: { labels: { a: "b" } } },
  });
  expect(seen("Ingress", "web").metadata.labels).toEqual({ a: "b" });
  for (const address of [{ ip: "192.0.2.1" }, { hostname: "a.test" }]) {
    const status = { loadBalancer: { ingress: [address] } };
    await platform.write({ op: "status", ref: web, resourceVersion: version(), status });
    expect(seen("Ingress", "web").status).toEqual(status);
  }
  await platform.write({ op: "delete", ref: web });
  expect(seen("Ingress", "web")).toBeUndefined();

  await namespace.create("Ingress", ingress("last", "a.test"));
  await eventually(() => expect(seen("Ingress", "last")).toBeDefined());
  const heard = history.filter(({ name }) => name === "web").map(({ object }) => object?.metadata.resourceVersion);
  const versions = heard.slice(0, -1).map(Number);
  expect(heard.at(-1)).toBeUndefined();
  expect(versions).toEqual(versions.filter(Number.isFinite).sort((a, b) => a - b));
});

test.concurrent("a failed write says whether it is stale, refused or unavailable", async () => {
  const { namespace, relay, platform, ref, seen } = await relayed();
  const create = (object) => platform.write({ op: "create", kind: "Ingress", object });
  const web = ref("Ingress", "web");
  await create(named(namespace, ingress("web", "a.test")));
  const { resourceVersion } = seen("Ingress", "web").metadata;
  await namespace.patch("Ingress", "web", { metadata: { labels: { a: "b" } } });

  expect(await failure(create(named(namespace, ingress("web", "a.test"))))).toBe("stale");
  expect(await failure(platform.write({ op: "patch", ref: web, resourceVersion, patch: {} }))).toBe("stale");
  expect(await failure(platform.write({ op: "status", ref: web, resourceVersion, status: {} }))).toBe("stale");
  expect(await failure(platform.write({ op: "delete", ref: web, uid: "another" }))).toBe("stale");
  expect(await failure(create(named(namespace, ingress("bad", "not a host"))))).toBe("refused");
  expect(await failure(create(named({ name: "no-such-namespace" }, ingress("web", "a.test"))))).toBe("refused");
  platform.writeOnlyIf(() => false);
  expect(await failure(platform.write({ op: "delete", ref: web }))).toBe("unavailable");
  platform.writeOnlyIf(() => true);
  relay.cut();
  expect(await failure(platform.write({ op: "delete", ref: web }))).toBe("unavailable");
  expect(platform.api.errors).toBeGreaterThan(0);
  expect(await namespace.get("Ingress", "web")).toBeDefined();
});

test.concurrent("a throttled call is made again, and a call with no answer ends", async () => {
  const { namespace, relay, platform } = await relayed();
  const faults = [{ status: 429, headers: { "retry-after": "1" } }, undefined, "hang"];
  relay.fault = ({ method }) => (method === "POST" ? faults.shift() : undefined);
  const create = (name) => platform.write({ op: "create", kind: "Service", object: named(namespace, service(name)) });
  expect(await failure(create("a"))).toBe("succeeded");
  expect(await failure(create("b"))).toBe("unavailable");
  expect(await failure(create("b"))).toBe("succeeded");
});

test.concurrent.each([
  ["resumes", undefined],
  ["is too old to resume", { status: 410 }],
])("what changed during an outage is found when the watch %s", async (_, fault) => {
  const { namespace, relay, seen, history } = await relayed();
  await namespace.apply(ingress("kept", "a.test"), ingress("deleted", "a.test"));
  await eventually(() => expect(seen("Ingress", "deleted")).toBeDefined());
  relay.cut();
  await namespace.delete("Ingress", "deleted");
  await namespace.create("Ingress", ingress("added", "a.test"));
  const faults = [{ status: 500 }, { status: 403 }, fault];
  relay.fault = ({ path }) => (path.endsWith("/ingresses") ? faults.shift() : undefined);
  relay.restore();

  await eventually(() => expect(seen("Ingress", "added")).toBeDefined());
  await eventually(() => expect(seen("Ingress", "deleted")).toBeUndefined());
  expect(history.filter(({ name }) => name === "kept")).toHaveLength(1);
});

test.concurrent("a forbidden kind is reported and does not stop the rest, but forbidden pods do", async () => {
  const forbid = (plural) => (call) => call.path.endsWith(plural) && { status: 403 };
  const { warnings } = await relayed(forbid("/ingressclasses"));
  expect(warnings).toMatchObject([{ path: "/apis/networking.k8s.io/v1/ingressclasses" }]);
  const error = await relayed(forbid("/pods")).catch((thrown) => thrown);
  expect(error.message).toMatch(/refuses to list pods.*--namespaces/);
});

test.concurrent("a watch that keeps failing is reported once, and recovers", async () => {
  const { namespace, relay, seen, warnings } = await relayed();
  const faults = [...Array(6).fill({ status: 500 }), { status: 403 }];
  relay.fault = ({ path }) => path.endsWith("/ingresses") && faults.shift();
  relay.cut();
  relay.restore();
  await namespace.create("Ingress", ingress("added", "a.test"));
  await eventually(() => expect(faults).toEqual([]));
  await eventually(() => expect(seen("Ingress", "added")).toBeDefined());
  expect(warnings.filter(({ message }) => message.includes("keeps failing"))).toHaveLength(1);
});

test.concurrent("a custom resource that cannot be listed is reported and does not stop the start", async () => {
  const { warnings } = await relayed(({ path }) => path.endsWith("/domainmappings") && { status: 500 });
  await eventually(() => expect(warnings).toMatchObject([{ path: expect.stringContaining("domainmappings") }]));
});

test.concurrent("a custom resource's objects outlast a passing 404, but not a lasting one", async () => {
  const { namespace, relay, seen, history } = await relayed();
  const spec = { ref: { apiVersion: "serving.knative.dev/v1", kind: "Service", name: "web" } };
  const create = async (name) => {
    await namespace.apply({
      apiVersion: "serving.knative.dev/v1beta1",
      kind: "DomainMapping",
      metadata: { name },
      spec,
    });
    await eventually(() => expect(seen("DomainMapping", name)).toBeDefined());
  };
  const refuse = (count) => {
    let left = count;
    relay.fault = ({ path }) => path.endsWith("/domainmappings") && left-- > 0 && { status: 404 };
    relay.cut();
    relay.restore();
  };
  await create("kept.test");
  refuse(2);
  await create("added.test");
  expect(history.filter(({ name }) => name === "kept.test")).toHaveLength(1);
  refuse(Number.POSITIVE_INFINITY);
  await eventually(() => expect(seen("DomainMapping", "kept.test")).toBeUndefined());
});

test.concurrent.if(await isInstalled("ReferenceGrant"))(
  "ReferenceGrants are found where only v1beta1 is served (needs their CRD)",
  async () => {
    const { namespace, seen } = await relayed(({ path }) => /\/v1\/.*referencegrants$/.test(path) && { status: 404 });
    const spec = { from: [{ group: "", kind: "Service", namespace: "other" }], to: [{ group: "", kind: "Service" }] };
    await namespace.apply({
      apiVersion: "gateway.networking.k8s.io/v1beta1",
      kind: "ReferenceGrant",
      metadata: { name: "grant" },
      spec,
    });
    await eventually(() => expect(seen("ReferenceGrant", "grant")?.spec).toEqual(spec));
  },
);

test.concurrent("a Secret is known only while it is followed", async () => {
  const { namespace, platform, seen, history } = await relayed();
  const secret = (name, key) => ({ apiVersion: "v1", kind: "Secret", metadata: { name }, stringData: { key } });
  await namespace.apply(secret("other", "x"));
  const stop = platform.follow({ kind: "Secret", namespace: namespace.name, name: "tls" });
  await eventually(() =>
    expect(history.filter(({ kind }) => kind === "Secret")).toMatchObject([{ object: undefined }]),
  );
  for (const value of ["first", "renewed"]) {
    await namespace.apply(secret("tls", value));
    await eventually(() => expect(seen("Secret", "tls").data.key).toBe(btoa(value)));
  }
  stop();
  expect([seen("Secret", "tls"), seen("Secret", "other")]).toEqual([undefined, undefined]);
});

test.concurrent("repeats of a notice are counted in one Event that kubectl describe shows", async () => {
  const { namespace, relay, platform, ref, seen } = await relayed();
  await namespace.apply(service("web"));
  await eventually(() => expect(seen("Service", "web")).toBeDefined());
  const record = () =>
    platform.record({ about: ref("Service", "web"), type: "Warning", reason: "Odd", message: "Very" });
  record();
  await eventually(async () => expect(await namespace.events("web")).toMatchObject([{ reason: "Odd", count: 1 }]));
  for (let repeat = 0; repeat < 99; repeat++) record();
  await eventually(async () => expect(await namespace.events("web")).toMatchObject([{ count: 100 }]));
  expect(relay.writes).toHaveLength(2);
  expect(await namespace.kubectl("describe", "service/web")).toMatch(/Warning\s+Odd.*rouse\s+Very/);
});
