import { expect, test } from "bun:test";
import { SharedParts } from "../../src/model/shared-parts.ts";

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
