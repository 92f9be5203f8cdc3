import { fullGC } from "bun:jsc";
import { expect, test } from "bun:test";
import { SharedParts } from "../../src/serve/shared-parts.ts";

/** Parses the specs as a platform would, and checks that sharing changes none of them. */
function shared(kind, ...specs) {
  const parts = new SharedParts();
  const texts = specs.map((spec) => `{"metadata":{"name":"app"},"spec":${spec}}`);
  const objects = texts.map((text) => JSON.parse(text));
  for (const object of objects) parts.share(kind, object);
  expect(objects.map((object) => JSON.stringify(object))).toEqual(texts);
  return objects.map(({ spec }) => spec);
}

test("like objects keep one copy of what they have in common, however deep it lies", () => {
  const specs = shared(
    "Deployment",
    ...[1, 2, 3].map((n) => `{"containers":[{"image":"${n}","ports":[{"port":80}]}]}`),
  );
  expect(new Set(specs.map(({ containers }) => containers[0].ports)).size).toBe(1);
});

test("equal specs stay two objects, since caches know an object by its spec", () => {
  const [one, other] = shared("Revision", '{"a":{}}', '{"a":{}}');
  expect([one === other, one.a === other.a]).toEqual([false, true]);
});

test("Gateways share nothing, since what is remembered of a part depends on its namespace", () => {
  const [one, other] = shared("Gateway", '{"tls":{}}', '{"tls":{}}');
  expect(one.tls).not.toBe(other.tls);
});

test.each([
  ["fields in another order", '{"x":1,"y":2}', '{"y":2,"x":1}'],
  ["a field fewer", '{"x":1,"y":2}', '{"x":1}'],
  ["a field more", '{"x":1}', '{"x":1,"y":2}'],
  ["an empty list and an empty mapping", "[]", "{}"],
  ["null and an empty mapping", "null", "{}"],
  ["very deep nesting", `${"[".repeat(500)}${"]".repeat(500)}`, `${"[".repeat(500)}${"]".repeat(500)}`],
])("parts with %s are not taken for equal", (_, first, second) => {
  const [one, other] = shared("Service", `{"a":${first}}`, `{"a":${second}}`);
  expect(one.a).not.toBe(other.a);
});

test("a field named __proto__ is only a field", () => {
  const [, other] = shared("Service", '{"x":{}}', '{"__proto__":{}}');
  expect(Object.values(other)[0]).not.toBe(Object.prototype);
});

function ofService(service, wrap) {
  const podSpec = { containers: [{ image: service, env: [{ name: "NAME", value: service }] }] };
  return {
    metadata: { name: `${service}-1`, labels: { "serving.knative.dev/service": service } },
    spec: wrap(podSpec),
  };
}
const deploymentOf = (service) => ofService(service, (spec) => ({ template: { spec } }));

test("a Service's objects share their containers, whatever comes between them", () => {
  const parts = new SharedParts();
  const [deployment, revision] = [deploymentOf("a"), ofService("a", (spec) => spec)];
  for (const object of [deployment, deploymentOf("b")]) parts.share("Deployment", object);
  parts.share("Revision", revision);
  expect(revision.spec.containers).toBe(deployment.spec.template.spec.containers);
});

test("a new version of an object keeps the parts of the previous one", () => {
  const parts = new SharedParts();
  const [previous, next] = [deploymentOf("a"), deploymentOf("a")];
  for (const object of [previous, deploymentOf("b")]) parts.share("Deployment", object);
  parts.share("Deployment", next, previous);
  expect(next.spec.template).toBe(previous.spec.template);
});

test("Services that come and go are not kept", async () => {
  const parts = new SharedParts();
  const gone = Array.from({ length: 100 }, (_, index) => {
    const object = deploymentOf(`app-${index}`);
    parts.share("Deployment", object);
    parts.forget(object);
    return new WeakRef(object);
  });
  await Bun.sleep(0);
  fullGC();
  // The collector takes whatever looks like a pointer on the stack for one, so a few may stay.
  expect(gone.filter((object) => object.deref()).length).toBeLessThan(10);
  parts.forget(undefined);
});
