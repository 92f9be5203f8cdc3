import { expect, test } from "bun:test";
import { ObjectStore } from "../../../src/platform/local/object-store.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

function storeWithRoute() {
  const heard = [];
  const store = new ObjectStore(new SimulatedClock(), {
    changed: (_, { metadata }) => heard.push(`changed ${metadata.name}`),
    removed: ({ name }) => heard.push(`removed ${name}`),
  });
  const refTo = (name) => ({ kind: "Route", namespace: "default", name });
  function create(name, owner) {
    const ownerReferences = owner && [{ kind: "Route", name: owner.metadata.name, uid: owner.metadata.uid }];
    const object = {
      metadata: { name, namespace: "default", ownerReferences },
      spec: { a: { b: 1, c: 2 }, list: [1, 2] },
    };
    store.write({ op: "create", kind: "Route", object });
    return store.get(refTo(name));
  }
  return { store, heard, create, ref: refTo("root"), root: create("root") };
}

test("a merge patch merges mappings, replaces lists, removes with null, and leaves the old value alone", () => {
  const { store, ref, root } = storeWithRoute();
  store.write({ op: "patch", ref, patch: { spec: { a: { b: null, d: { e: null } }, list: [3] } } });
  expect(store.get(ref).spec).toEqual({ a: { c: 2, d: {} }, list: [3] });
  expect(root.spec).toEqual({ a: { b: 1, c: 2 }, list: [1, 2] });
});

test.each([
  ["a spec", { op: "patch", patch: { spec: { a: 1 } } }, 2, "2"],
  ["the scale", { op: "scale", replicas: 0 }, 2, "2"],
  ["a label", { op: "patch", patch: { metadata: { labels: { a: "b" } } } }, 1, "2"],
  ["the status", { op: "status", status: { url: "x" } }, 1, "2"],
  ["nothing", { op: "patch", patch: { spec: { a: { b: 1 } }, status: { url: "x" } } }, 1, "1"],
])("a change of %s", (_, write, generation, resourceVersion) => {
  const { store, ref, root, heard } = storeWithRoute();
  store.write({ ...write, ref });
  expect(store.get(ref).metadata).toMatchObject({ generation, resourceVersion, uid: root.metadata.uid });
  expect(heard).toHaveLength(Number(resourceVersion));
});

test.each([
  ["an old version", ({ store, ref }) => store.write({ op: "status", ref, resourceVersion: "0", status: {} })],
  ["another object of that name", ({ store, ref }) => store.write({ op: "delete", ref, uid: "other" })],
  ["an absent object", ({ store, ref }) => store.write({ op: "patch", ref: { ...ref, name: "x" }, patch: {} })],
  ["a name that is taken", ({ create }) => create("root")],
  ["the child of an absent owner", ({ create }) => create("orphan", { metadata: { name: "x", uid: "gone" } })],
])("a write to %s is stale", (_, write) => {
  const setup = storeWithRoute();
  expect(() => write(setup)).toThrow(expect.objectContaining({ kind: "stale" }));
  expect(setup.heard).toEqual(["changed root"]);
});

test("deleting an object removes what it owns, and nothing else", () => {
  const { store, ref, root, create, heard } = storeWithRoute();
  create("grandchild", create("child", root));
  create("stranger");
  store.write({ op: "delete", ref });
  expect(heard.slice(4)).toEqual(["removed root", "removed child", "removed grandchild"]);
});
