import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { podSpecOf } from "../../../src/controller/knative/pod-spec.ts";
import { kubernetesCapabilities } from "../../../src/model/capabilities.ts";
import { BLANKS, DEMANDING, LENIENT, REFUSED_AT_APPLY, service } from "../../manifest/mistakes.ts";
import { hasPublishedManifests, publishedManifests } from "../../manifest/published.ts";
import { eventually } from "../../support/eventually.ts";
import { cleanUp, onCleanUp } from "../support/clean-up.ts";
import { api, createNamespace, documents, kubectl } from "../support/cluster.ts";
import { installObjects } from "../support/gateway.ts";

const capabilities = kubernetesCapabilities("rouse-system");
const named = (name, object) => ({ ...object, metadata: { ...object.metadata, name } });
const knative = (kind, name, spec, version = "v1") => ({
  apiVersion: `serving.knative.dev/${version}`,
  kind,
  metadata: { name },
  spec,
});

/** Creates it as `kubectl apply --dry-run=server` would, without the cost of starting kubectl. */
function dryRun(namespace, body) {
  const path = `/apis/${body.apiVersion}/namespaces/${namespace.name}/${body.kind.toLowerCase()}s`;
  return api.json({ method: "POST", path, query: { dryRun: "All", fieldValidation: "Strict" }, body });
}

/** A namespace under the admission policy, with no gateway. */
async function guardedNamespace(...flags) {
  const namespace = await createNamespace("admission");
  const objects = await installObjects("unused", [
    "--namespace",
    namespace.name,
    "--namespaces",
    namespace.name,
    ...flags,
  ]);
  const policy = documents(objects.filter(({ kind }) => kind.startsWith("ValidatingAdmissionPolicy")));
  onCleanUp(() => kubectl(["delete", "-f", "-"], policy));
  await kubectl(["apply", "-f", "-"], policy);
  await eventually(() => expect(dryRun(namespace, service({ scaling: { window: "x" } }))).rejects.toThrow("window"));
  return namespace;
}

let ns;
beforeAll(async () => {
  ns = await guardedNamespace();
});
afterAll(cleanUp);

for (const [what, object, , refusal] of REFUSED_AT_APPLY) {
  test(`${what} is refused`, () => expect(dryRun(ns, object)).rejects.toThrow(refusal));
}

test.each([
  [
    "a Route's entry that names nothing",
    knative("Route", "a", { traffic: [{ percent: 100 }] }),
    /exactly one of revisionName/,
  ],
  ["a Route with no entries", knative("Route", "a", { traffic: [] }), /sum to 100/],
  [
    "a DomainMapping into another namespace",
    knative("DomainMapping", "example.com", { ref: { kind: "Service", name: "a", namespace: "other" } }, "v1beta1"),
    /own namespace/,
  ],
])("%s is refused", (_, object, refusal) => expect(dryRun(ns, object)).rejects.toThrow(refusal));

test.each(LENIENT)("%s is accepted, and makes a Deployment that is too", async (_, object) => {
  const { spec } = await dryRun(ns, object);
  const revision = {
    kind: "Revision",
    metadata: { name: "app", namespace: ns.name, uid: "1" },
    spec: spec.template.spec,
  };
  const labels = { app: "app" };
  const template = { metadata: { labels }, spec: podSpecOf(revision, { capabilities }) };
  const deployment = {
    ...knative("Deployment", "app", { selector: { matchLabels: labels }, template }),
    apiVersion: "apps/v1",
  };
  expect(await dryRun(ns, deployment)).toMatchObject({ kind: "Deployment" });
});

test("ordinary pod fields and any status are kept", async () => {
  await ns.apply(DEMANDING);
  const status = { annotations: { a: "b" }, conditions: [{ type: "Ready", status: "False", reason: "Testing" }] };
  await ns.patch("KnativeService", "app", { status }, "status");
  expect(await ns.get("KnativeService", "app")).toMatchObject({ spec: { template: DEMANDING.spec.template }, status });
  expect(await ns.kubectl("get", "ksvc", "app")).toMatch(
    /^NAME +URL +LATESTCREATED +LATESTREADY +READY +REASON\napp +False +Testing/,
  );
});

test("defaults are stored, so a Go client's zero values change nothing", async () => {
  const container = { image: "app", readinessProbe: { httpGet: {} } };
  const stored = await ns.create("KnativeService", named("plain", service({ containers: [container] })));
  expect(stored.spec).toMatchObject({
    traffic: [{ latestRevision: true, percent: 100 }],
    template: { spec: { containerConcurrency: 0, timeoutSeconds: 300, enableServiceLinks: false } },
  });
  const containers = [{ ...container, name: "", resources: {}, readinessProbe: { httpGet: { port: 0 } } }];
  const patched = await ns.patch("KnativeService", "plain", { spec: { template: { spec: { containers } } } });
  expect(patched.metadata.generation).toBe(1);
});

test("an empty name counts as none, so its template can change", async () => {
  await ns.create("KnativeService", named("blanks", BLANKS));
  const patched = await ns.patch("KnativeService", "blanks", { spec: { template: { spec: { timeoutSeconds: 5 } } } });
  expect(patched.metadata.generation).toBe(2);
});

test("a named template can change only together with its name", async () => {
  const version = (revisionName, dnsConfig, traffic) => named("byo", service({ revisionName, dnsConfig, traffic }));
  await ns.apply(version("byo-1", { searches: ["a"] }));
  await expect(ns.apply(version("byo-1", { searches: ["b"] }))).rejects.toThrow(
    "the template changed but its name did not",
  );
  await ns.apply(version("byo-1", { searches: ["a"] }, [{ tag: "new", percent: 100 }]));
  await ns.apply(version("byo-2", { searches: ["b"] }));
  expect((await ns.get("KnativeService", "byo")).metadata.generation).toBe(3);
});

test("a Revision's annotations can change, within their ranges, and its spec cannot", async () => {
  await ns.apply(knative("Revision", "bare", { containers: [{ image: "app" }] }));
  const annotate = (value) =>
    ns.kubectl("annotate", "--overwrite", "rev/bare", `autoscaling.knative.dev/min-scale=${value}`);
  await annotate(2);
  await expect(annotate("two")).rejects.toThrow("min-scale must be a whole number");
  await expect(ns.patch("Revision", "bare", { spec: { timeoutSeconds: 1 } })).rejects.toThrow("spec cannot change");
});

test("the other kinds and generated names are accepted", async () => {
  const generated = { ...service(), metadata: { generateName: "made-" } };
  expect((await ns.create("KnativeService", generated)).metadata.name).toStartWith("made-");
  await ns.apply(
    knative("Configuration", "alone", service().spec),
    knative("Route", "alone", { traffic: [{ configurationName: "alone", percent: 100 }] }),
    knative(
      "DomainMapping",
      "example.com",
      { ref: { apiVersion: "serving.knative.dev/v1", kind: "Route", name: "alone" } },
      "v1beta1",
    ),
  );
  expect((await ns.kubectl("get", "cfg,rt,dm", "-o", "name")).trim().split("\n")).toHaveLength(3);
});

test("--allow-host-access lifts that rule, for its own namespaces only", async () => {
  const open = await guardedNamespace("--allow-host-access");
  expect(await dryRun(open, service({ hostNetwork: true }))).toMatchObject({ kind: "Service" });
  await expect(dryRun(ns, service({ hostNetwork: true }))).rejects.toThrow("--allow-host-access");
});

describe.skipIf(!hasPublishedManifests)("with the published manifests in TEST_MANIFESTS", () => {
  test("every Service in them applies", async () => {
    const texts = publishedManifests().map(([, text]) => text.replace(/^ {2}namespace: .*$/gm, ""));
    const applied = (await ns.apply(texts)).trim().split("\n");
    expect(applied).toHaveLength(texts.join("\n").match(/^kind: Service/gm).length);
  });
});
