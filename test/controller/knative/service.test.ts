import { describe, expect, test } from "bun:test";
import { childName } from "../../../src/controller/knative-objects/child-name.ts";
import { kubernetesCapabilities, STANDALONE_CAPABILITIES } from "../../../src/model/capabilities.ts";
import { CRASH, template, World } from "./support.ts";

const S = "serving.knative.dev";
const HOUR_MS = 3_600_000;

describe("a new Service", () => {
  test("gets Knative's objects, names, labels and owners", async () => {
    const world = await World.start();
    const fieldOwners = [{ manager: "kubectl", ownsSpec: true }];
    const metadata = { labels: { team: "red" }, annotations: { note: "hi" }, fieldOwners };
    await world.apply(
      "KnativeService",
      "hello",
      { template: template("app:1", { metadata: { labels: { tier: "web" } } }) },
      metadata,
    );

    const chain = [
      ["KnativeService", "hello"],
      ["Configuration", "hello"],
      ["Revision", "hello-00001"],
      ["Deployment", "hello-00001-deployment"],
    ];
    const [service, configuration, revision, deployment] = chain.map((ref) => world.get(...ref).metadata);
    const route = world.get("Route", "hello").metadata;
    const core = world.get("Service", "hello");
    const owners = [configuration, revision, deployment, route, core.metadata].map(
      (child) => child.ownerReferences[0].uid,
    );
    expect(owners).toEqual([service, configuration, revision, service, route].map(({ uid }) => uid));

    const authors = { note: "hi", [`${S}/creator`]: "kubectl", [`${S}/lastModifier`]: "kubectl" };
    for (const { annotations } of [service, configuration, route, core.metadata])
      expect(annotations).toMatchObject(authors);
    const family = { [`${S}/service`]: "hello", [`${S}/serviceUID`]: service.uid };
    expect(configuration.labels).toEqual({ team: "red", ...family });
    expect(revision.labels).toEqual({
      tier: "web",
      ...family,
      [`${S}/configuration`]: "hello",
      [`${S}/configurationUID`]: configuration.uid,
      [`${S}/configurationGeneration`]: "1",
      [`${S}/routingState`]: "active",
    });
    expect(core.metadata.labels).toEqual({ team: "red", [`${S}/service`]: "hello", [`${S}/route`]: "hello" });
    expect(core.spec.externalName).toBe("rouse-internal.rouse-system.svc.cluster.local");
  });

  test("holds requests for its first revision, and is Ready only when that is", async () => {
    const world = await World.start();
    await world.apply("KnativeService", "hello", { template: template() });
    expect(world.split()).toEqual({ "hello-00001": 100 });
    expect(world.says("KnativeService", "hello", "RoutesReady")).toBe("Unknown RevisionMissing");
    expect(world.service.status.traffic).toBeUndefined();

    await world.observe("hello-00001", { wasReady: true });
    expect(world.says("KnativeService", "hello")).toBe("True");
    expect(world.service.status).toMatchObject({
      observedGeneration: 1,
      url: "http://hello.ns.example.com",
      address: { url: "http://hello.ns.svc.cluster.local" },
      latestReadyRevisionName: "hello-00001",
      traffic: [{ revisionName: "hello-00001", latestRevision: true, percent: 100 }],
    });
    expect(world.controller.services()).toMatchObject([{ name: "hello", ready: "True" }]);
    expect(world.notices.map(({ reason }) => reason)).toEqual(["Created", "RevisionReady", "ServiceReady"]);
  });

  test("standalone has no core Service, and its URL has the port", async () => {
    const world = await World.start({ capabilities: STANDALONE_CAPABILITIES, domain: "localhost", publicPort: 8080 });
    await world.release("app:1");
    expect(world.service.status.url).toBe("http://hello.ns.localhost:8080");
    expect(world.names("Service")).toEqual([]);
  });

  test("that is invalid is False, makes nothing and harms no other", async () => {
    const world = await World.start();
    await world.apply("KnativeService", "bad", { template: template("app:1", { hostNetwork: true }) });
    await world.release("app:1");
    expect(world.condition("KnativeService", "bad")).toMatchObject({
      status: "False",
      message: expect.stringContaining("hostNetwork"),
    });
    expect(world.names("Configuration")).toEqual(["hello"]);
    expect(world.says("KnativeService", "hello")).toBe("True");
  });

  test.each([
    ["Configuration", "hello", { template: template("other:1", { metadata: { name: "hello-other" } }) }],
    ["Route", "hello", { traffic: [{ revisionName: "other", percent: 100 }] }],
    ["Service", "hello", { selector: { app: "other" } }],
    ["Deployment", "hello-00001-deployment", { replicas: 3 }],
  ])("leaves a %s that it does not own, and goes on once that is gone", async (kind, name, spec) => {
    const world = await World.start();
    await world.apply(kind, name, spec);
    await world.apply("KnativeService", "hello", { template: template() });
    expect(world.condition("KnativeService", "hello")).toMatchObject({
      status: "False",
      message: expect.stringContaining("do not own"),
    });
    expect(world.get(kind, name).spec).toEqual(spec);
    if (kind === "Deployment") expect(world.specs.size).toBe(0);

    await world.edit("delete", kind, name);
    await world.observe("hello-00001", { wasReady: true });
    expect(world.says("KnativeService", "hello")).toBe("True");
  });

  test.each([
    [
      "Configuration",
      "hello",
      "Service",
      "hello",
      { template: template("old:1", { metadata: { name: "hello-old" } }) },
    ],
    ["Route", "hello", "Service", "hello", { traffic: [{ configurationName: "hello", percent: 100 }] }],
    ["Service", "hello", "Route", "hello", {}],
    ["Revision", "hello-00001", "Configuration", "hello", template("old:1").spec],
    ["Deployment", "hello-00001-deployment", "Revision", "hello-00001", { replicas: 1 }],
  ])(
    "waits, and does not fail, while its predecessor's %s is being collected",
    async (kind, name, ownerKind, ownerName, spec) => {
      const world = await World.start();
      await world.apply("Namespace", "former", {});
      const { uid } = world.get("Namespace", "former").metadata;
      const ownerReferences = [{ apiVersion: `${S}/v1`, kind: ownerKind, name: ownerName, uid, controller: true }];
      await world.apply(kind, name, spec, { ownerReferences });
      await world.apply("KnativeService", "hello", { template: template() });
      expect(world.condition("KnativeService", "hello").status).toBe("Unknown");

      await world.edit("delete", "Namespace", "former");
      await world.observe("hello-00001", { wasReady: true });
      expect(world.says("KnativeService", "hello")).toBe("True");
      expect(world.notices.filter(({ type }) => type === "Warning")).toEqual([]);
    },
  );

  test.each([
    ["keeps a lastModifier that its manifest brought", [], "admin"],
    ["renews a lastModifier that Rouse wrote", [{ manager: "rouse", ownsSpec: false }], "flux"],
  ])("%s", async (_, others, expected) => {
    const world = await World.start();
    const annotations = { [`${S}/creator`]: "admin", [`${S}/lastModifier`]: "admin" };
    await world.release("app:1", { annotations, fieldOwners: [{ manager: "flux", ownsSpec: true }, ...others] });
    expect(world.service.metadata.annotations).toEqual({ ...annotations, [`${S}/lastModifier`]: expected });
  });

  test.each(["Configuration", "Revision"])("whose %s was refused is judged afresh once it is edited", async (kind) => {
    const world = await World.start();
    world.refuse = (write) => {
      const image = write.kind === kind && JSON.stringify(write.object.spec).match(/bad:\d/);
      return image && `${image} is not signed`;
    };
    for (const image of ["bad:1", "bad:2"]) {
      await world.apply("KnativeService", "hello", { template: template(image) });
      expect(world.condition("KnativeService", "hello").message).toBe(`${image} is not signed`);
    }
    const before = world.writes.length;
    await world.release("app:1");
    expect(JSON.stringify(world.writes.slice(before))).not.toContain("WriteRefused");
    expect(world.says("KnativeService", "hello")).toBe("True");
  });

  test("whose Deployment is refused says why, and recovers when it is not", async () => {
    const world = await World.start();
    world.refuse = ({ kind }) => kind === "Deployment" && "exceeded quota";
    await world.release("app:1");
    expect(world.says("Revision", "hello-00001")).toBe("False WriteRefused");
    expect(world.condition("KnativeService", "hello").message).toContain("exceeded quota");
    expect(world.service.status.latestReadyRevisionName).toBeUndefined();
    world.refuse = () => undefined;
    await world.pass(60_000);
    expect(world.says("KnativeService", "hello")).toBe("True");
  });
});

describe("an update", () => {
  test("moves traffic only once the new revision is Ready, and lets the old one go only once every replica has", async () => {
    const world = await World.start();
    await world.release("app:1");
    await world.apply("KnativeService", "hello", { template: template("app:2") });
    expect(world.split()).toEqual({ "hello-00001": 100 });
    expect(world.says("KnativeService", "hello")).toBe("Unknown");

    world.peersServe = false;
    await world.observe("hello-00002", { wasReady: true });
    expect(world.split()).toEqual({ "hello-00002": 100 });
    expect(world.says("KnativeService", "hello")).toBe("Unknown IngressNotConfigured");
    expect(world.spec("hello-00001").routed).toBe(true);

    world.peersServe = true;
    world.controller.peersChanged();
    await world.pass(0);
    expect(world.says("KnativeService", "hello")).toBe("True");
    expect(world.spec("hello-00001").routed).toBe(false);
    expect(world.get("Revision", "hello-00001").metadata.labels[`${S}/routingState`]).toBe("reserve");
  });

  test("that comes while another is starting lets that one go", async () => {
    const world = await World.start();
    await world.release("app:1");
    for (const image of ["app:2", "app:3"]) await world.apply("KnativeService", "hello", { template: template(image) });
    expect([1, 2, 3].map((n) => world.spec(`hello-0000${n}`).routed)).toEqual([true, false, true]);
  });

  test("never says anything but Unknown of the new generation before its revision has been tried", async () => {
    for (const first of [{ wasReady: true }, { failure: CRASH }]) {
      const world = await World.start();
      await world.apply("KnativeService", "hello", { template: template("app:1") });
      await world.observe("hello-00001", first);
      world.writes.length = 0;
      await world.apply("KnativeService", "hello", { template: template("app:2") });
      const statuses = world.writes.filter(({ op, ref }) => op === "status" && ref.kind === "KnativeService");
      const said = statuses.map(({ status }) => status.conditions.find(({ type }) => type === "Ready").status);
      expect(new Set(said)).toEqual(new Set(["Unknown"]));
    }
  });

  test("of metadata, of traffic, or that spells out a default makes no revision", async () => {
    const world = await World.start();
    await world.release("app:1", { labels: { team: "red" } });
    await world.edit("patch", "Service", "hello", { patch: { metadata: { annotations: { "cloud/neg": "on" } } } });
    const spelled = { spec: { timeoutSeconds: 300, containers: [{ name: "", image: "app:1", resources: {} }] } };
    await world.apply(
      "KnativeService",
      "hello",
      { template: spelled, traffic: [{ tag: "now", percent: 100 }] },
      { annotations: { a: "b" } },
    );
    expect(world.names("Revision")).toEqual(["hello-00001"]);
    for (const kind of ["Configuration", "Route"]) {
      expect(world.get(kind, "hello").metadata.labels.team).toBeUndefined();
      expect(world.get(kind, "hello").metadata.annotations.a).toBe("b");
    }
    expect(world.get("Service", "hello").metadata.annotations).toEqual({ a: "b", "cloud/neg": "on" });
  });

  test("may go back to a named revision, but not give its name to another template", async () => {
    const world = await World.start();
    const deploy = (name, image) =>
      world.apply("KnativeService", "hello", { template: template(image, { metadata: { name } }) });
    for (const name of ["hello-a", "hello-b"]) {
      await deploy(name, name);
      await world.observe(name, { wasReady: true });
    }
    await deploy("hello-a", "hello-a");
    expect(world.split()).toEqual({ "hello-a": 100 });
    await deploy("hello-b", "changed");
    expect(world.says("KnativeService", "hello")).toBe("False RevisionNameTaken");
    expect(world.split()).toEqual({ "hello-a": 100 });
  });

  test("of a Revision's annotations takes effect in place, and a bad one does not stop it serving", async () => {
    const world = await World.start();
    await world.release("app:1");
    const annotate = (value) =>
      world.edit("patch", "Revision", "hello-00001", {
        patch: { metadata: { annotations: { "autoscaling.knative.dev/min-scale": value } } },
      });
    await annotate("2");
    expect(world.spec("hello-00001").scaling.minScale).toBe(2);
    await annotate("two");
    expect(world.says("Revision", "hello-00001")).toBe("False InvalidSpec");
    expect([world.spec("hello-00001").routed, world.split()]).toEqual([true, { "hello-00001": 100 }]);
  });

  test("that deletes the latest revision has it made again, and traffic does not go back meanwhile", async () => {
    const world = await World.start();
    await world.release("app:1");
    await world.release("app:2");
    await world.edit("delete", "Revision", "hello-00002");
    expect(world.split()).toEqual({ "hello-00002": 100 });
    expect(world.says("KnativeService", "hello")).toBe("Unknown");
  });
});

describe("a restarted gateway", () => {
  test.each([true, false])("serves the same and writes nothing (leader: %p)", async (leader) => {
    const world = await World.start();
    await world.release("app:1");
    await world.release("app:2", {
      traffic: [{ revisionName: "hello-00001", percent: 30, tag: "old" }, { percent: 70 }],
    });
    await world.observe("hello-00002", { failure: CRASH });
    const before = {
      routes: world.router.routes(),
      specs: world.specs,
      writes: world.writes.length,
      notices: world.notices.length,
    };
    await world.restart({ leader });
    await world.pass(100 * HOUR_MS);
    expect({
      routes: world.router.routes(),
      specs: world.specs,
      writes: world.writes.length,
      notices: world.notices.length,
    }).toEqual(before);
    expect(world.spec("hello-00002").memory).toEqual({ wasReady: true, failure: CRASH, probation: { kind: "off" } });
  });
});

describe("beside Knative", () => {
  test("nothing is written or served while its controller runs, and Rouse takes over when it stops", async () => {
    const world = await World.start();
    const controller = (replicas) =>
      world.apply("Deployment", "controller", { replicas }, { namespace: "knative-serving" });
    await controller(1);
    await world.apply("KnativeService", "hello", { template: template() });
    expect([world.writes, world.split()]).toEqual([[], "no-route"]);
    expect(world.notices).toMatchObject([{ reason: "ManagedByKnative", about: { name: "hello" } }]);
    await controller(0);
    expect(world.split()).toEqual({ "hello-00001": 100 });
  });

  test("its finalizer is removed from an object that is being deleted, unless its controller runs", async () => {
    const world = await World.start();
    const controller = (replicas) =>
      world.apply("Deployment", "controller", { replicas }, { namespace: "knative-serving" });
    const finalizers = ["domainmappings.serving.knative.dev", "example.com/backup"];
    const left = () => world.get("DomainMapping", "shop.test").metadata.finalizers;
    await world.apply("DomainMapping", "shop.test", { ref: { kind: "Service", name: "hello" } }, { finalizers });
    await controller(1);
    const patch = { metadata: { deletionTimestamp: "2030-01-01T00:00:00Z" } };
    await world.edit("patch", "DomainMapping", "shop.test", { patch });
    expect(left()).toEqual(finalizers);
    await controller(0);
    expect(left()).toEqual(["example.com/backup"]);
  });

  test("a gateway that cannot see the controller leaves the objects that it has written", async () => {
    const world = await World.start({ capabilities: kubernetesCapabilities("rouse-system", ["ns"]) });
    await world.apply(
      "KnativeService",
      "theirs",
      { template: template() },
      { fieldOwners: [{ manager: "controller", subresource: "status" }] },
    );
    await world.release("app:1");
    expect(world.get("KnativeService", "theirs").status).toBeUndefined();
    expect(world.names("Configuration")).toEqual(["hello"]);
  });
});

test("unused revisions are collected after 48 hours, but for the last 20 and those that are protected", async () => {
  const world = await World.start();
  const traffic = [{ percent: 100 }, { revisionName: "hello-00001", tag: "first" }];
  for (let n = 1; n <= 25; n++) {
    await world.release(`app:${n}`, { traffic });
    await world.pass(1_000);
  }
  await world.edit("patch", "Revision", "hello-00002", {
    patch: { metadata: { annotations: { [`${S}/no-gc`]: "true" } } },
  });
  await world.pass(47 * HOUR_MS);
  expect(world.names("Revision")).toHaveLength(25);
  await world.pass(2 * HOUR_MS);
  expect(world.names("Revision").slice(0, 3)).toEqual(["hello-00001", "hello-00002", "hello-00005"]);
  expect([world.names("Deployment").length, world.specs.size, world.clock.pendingTimers]).toEqual([23, 23, 0]);
});

test("a long name is shortened as Knative shortens it", () => {
  expect(childName("a".repeat(60), "-00001")).toBe("aaaaaaaaaaaaaaaaaaaaaaaaacc7ed669cf88f201c3297c6a91e1d18d-00001");
  expect(childName("a".repeat(57), "-00001")).toBe(`${"a".repeat(57)}-00001`);
});
