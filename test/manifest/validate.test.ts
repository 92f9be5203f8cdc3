import { expect, test } from "bun:test";
import { revisionSpecWithDefaults, servingPort, trafficWithDefaults } from "../../src/manifest/defaults.ts";
import { formatPath } from "../../src/manifest/findings.ts";
import { summarize } from "../../src/manifest/summary.ts";
import { validateDomainMapping, validateRoute, validateService, validateUpdate } from "../../src/manifest/validate.ts";
import { BLANKS, DEMANDING, FOUND_LATER, LENIENT, REFUSED_AT_APPLY, service } from "./mistakes.ts";
import { CONTEXT } from "./support.ts";

const fieldsOf = ({ errors }) => errors.map(({ path }) => formatPath(path));

for (const [what, object, field] of [...REFUSED_AT_APPLY, ...FOUND_LATER]) {
  test(`${what} is one error, at its field`, () => expect(fieldsOf(validateService(object, CONTEXT))).toEqual([field]));
}

test("ordinary pod fields need no flag", () => {
  expect(validateService(DEMANDING, CONTEXT)).toEqual({ errors: [], warnings: [] });
});

test("an empty name means the same as none", () => {
  expect(validateService(BLANKS, CONTEXT)).toEqual({ errors: [], warnings: [] });
  expect(revisionSpecWithDefaults(BLANKS.spec.template.spec)).toEqual(
    revisionSpecWithDefaults(service().spec.template.spec),
  );
  expect(trafficWithDefaults(BLANKS.spec.traffic)).toEqual([
    { latestRevision: true, percent: 100 },
    { revisionName: "app-00001", latestRevision: false, percent: 0 },
  ]);
});

test.each(LENIENT)("%s is accepted, as by Knative", (_, written, meant) => {
  expect(validateService(written, CONTEXT)).toEqual({ errors: [], warnings: [] });
  expect(summarize(written, CONTEXT)).toEqual(summarize(meant, CONTEXT));
});

test("a Service's bad name is not also held against its revision's", () => {
  const object = { ...service({ revisionName: "app-v1" }), metadata: { name: "App" } };
  expect(fieldsOf(validateService(object, CONTEXT))).toEqual(["metadata.name"]);
});

test("host access can be allowed", () => {
  expect(validateService(service({ hostNetwork: true }), { ...CONTEXT, allowHostAccess: true }).errors).toEqual([]);
});

test("a command is enough, except on a cluster", () => {
  const object = service({ containers: [{ command: ["app"] }] });
  expect(fieldsOf(validateService(object, CONTEXT))).toEqual([]);
  const onCluster = validateService(object, { ...CONTEXT, runs: "image" });
  expect(fieldsOf(onCluster)).toEqual(["spec.template.spec.containers[0].image"]);
});

test("no value of any type at any field makes validation throw", () => {
  const object = structuredClone({ ...DEMANDING, spec: { ...DEMANDING.spec, traffic: [{ tag: "a", percent: 100 }] } });
  let refused = 0;
  const visit = (parent) => {
    for (const [key, original] of Object.entries(parent)) {
      for (const wrong of [undefined, null, 7, "text", true, [], [null], [[]], {}]) {
        parent[key] = wrong;
        refused += Math.sign(validateService(object, CONTEXT).errors.length);
      }
      parent[key] = original;
      if (typeof original === "object") visit(original);
    }
  };
  visit(object);
  expect(refused).toBeGreaterThan(500);
});

test.each([
  [[{ configurationName: "a", percent: 100 }], []],
  [[{ percent: 100 }], ["spec.traffic[0]"]],
  [[{ revisionName: "a", configurationName: "a", percent: 100 }], ["spec.traffic[0]"]],
  [[], ["spec.traffic"]],
])("a Route with traffic %j has errors at %j", (traffic, fields) => {
  expect(fieldsOf(validateRoute({ metadata: { name: "a" }, spec: { traffic } }, CONTEXT))).toEqual(fields);
});

test.each([
  ["example.com", "shop", []],
  ["example", "shop", ["metadata.name"]],
  ["a.b.svc.cluster.local", "shop", ["metadata.name"]],
  ["example.com", "other", ["spec.ref.namespace"]],
])("a DomainMapping of %s to namespace %s has errors at %j", (name, namespace, fields) => {
  const object = { metadata: { name, namespace: "shop" }, spec: { ref: { kind: "Service", name: "a", namespace } } };
  expect(fieldsOf(validateDomainMapping(object, CONTEXT))).toEqual(fields);
});

test.each([
  ["a change under the same name", { revisionName: "app-1", timeoutSeconds: 5 }, ["spec.template.metadata.name"]],
  ["a change under a new name", { revisionName: "app-2", timeoutSeconds: 5 }, []],
  ["a default that is spelt out", { revisionName: "app-1", timeoutSeconds: 300 }, []],
])("updating a named template with %s", (_, fields, errors) => {
  expect(fieldsOf(validateUpdate(service({ revisionName: "app-1" }), service(fields)))).toEqual(errors);
});

test("defaults name the containers, and leave the original alone", () => {
  const spec = {
    initContainers: [{}],
    containers: [
      { name: "user-container-0" },
      { ports: [{ name: "h2c" }], livenessProbe: { httpGet: { port: "h2c" } } },
    ],
  };
  const original = structuredClone(spec);
  expect(revisionSpecWithDefaults(spec)).toEqual({
    containerConcurrency: 0,
    timeoutSeconds: 300,
    enableServiceLinks: false,
    initContainers: [{ name: "init-container" }],
    containers: [
      { name: "user-container-0" },
      { name: "user-container-1", ports: [{ name: "h2c", containerPort: 8080 }], livenessProbe: { httpGet: {} } },
    ],
  });
  expect(servingPort(spec)).toEqual({ port: 8080, protocol: "h2c" });
  expect(spec).toEqual(original);
});

test("traffic defaults to the latest revision", () => {
  expect(trafficWithDefaults([])).toEqual([{ latestRevision: true, percent: 100 }]);
  expect(trafficWithDefaults([{ revisionName: "a" }])).toEqual([
    { revisionName: "a", latestRevision: false, percent: 0 },
  ]);
});
