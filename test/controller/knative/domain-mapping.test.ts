import { expect, test } from "bun:test";
import { makeCertificate } from "../../support/certificate.ts";
import { template, World } from "./support.ts";

const HELLO = { ref: { apiVersion: "serving.knative.dev/v1", kind: "Service", name: "hello" } };

test.each(["Service", "Route"])("a mapping waits for its %s, then follows its traffic", async (kind) => {
  const world = await World.start();
  await world.apply("DomainMapping", "shop.test", { ref: { ...HELLO.ref, kind } });
  expect(world.says("DomainMapping", "shop.test")).toBe("False ResolveFailed");
  await world.release("app:1");
  await world.release("app:2", { traffic: [{ revisionName: "hello-00001", percent: 20 }, { percent: 80 }] });
  expect(world.says("DomainMapping", "shop.test")).toBe("True");
  expect(world.get("DomainMapping", "shop.test").status.url).toBe("http://shop.test");
  expect(world.split("shop.test")).toEqual({ "hello-00001": 20, "hello-00002": 80 });
});

test("a mapping may lead to port 80 of a core Service", async () => {
  const world = await World.start();
  await world.apply("Service", "plain", { ports: [{ port: 80 }] });
  await world.apply("DomainMapping", "shop.test", { ref: { apiVersion: "v1", kind: "Service", name: "plain" } });
  expect([world.split("shop.test"), [...world.specs.keys()]]).toEqual([{ plain: 100 }, ["Service/ns/plain"]]);
});

test("a mapping to a Route's core Service follows the split or the tag that it stands for", async () => {
  const world = await World.start();
  const map = (host, name) => world.apply("DomainMapping", host, { ref: { apiVersion: "v1", kind: "Service", name } });
  await map("shop.test", "hello");
  await map("beta.shop.test", "beta-hello");
  await world.release("app:1");
  const traffic = [{ revisionName: "hello-00001", percent: 100 }, { tag: "beta" }];
  for (const version of [2, 3]) {
    await world.release(`app:${version}`, { traffic });
    expect(world.split("shop.test")).toEqual({ "hello-00001": 100 });
    expect(world.split("beta.shop.test")).toEqual({ [`hello-0000${version}`]: 100 });
  }
  expect(world.says("DomainMapping", "beta.shop.test")).toBe("True");

  await world.release("app:3");
  expect(world.says("DomainMapping", "beta.shop.test")).toBe("False ResolveFailed");
});

test.each([
  ["shop.test", "False DomainAlreadyClaimed"],
  ["hello.ns.example.com", "False DomainAlreadyClaimed"],
  ["unused.ns.example.com", "False DomainAlreadyClaimed"],
  ["hello.ns.svc", "False DomainAlreadyClaimed"],
  ["hello.ns.svc.cluster.local", "False InvalidSpec"],
])("another namespace cannot take %s", async (host, verdict) => {
  const world = await World.start();
  await world.release("app:1");
  await world.apply("DomainMapping", "shop.test", HELLO);
  await world.pass(1_000);
  const before = [world.split(host), world.split(host, { entrance: "internal" })];
  await world.apply("DomainMapping", host, HELLO, { namespace: "other" });
  expect(world.says("DomainMapping", host, "Ready", "other")).toBe(verdict);
  expect([world.split(host), world.split(host, { entrance: "internal" })]).toEqual(before);
});

test("a Service's short cluster-local name does not take the public host that reads the same", async () => {
  const world = await World.start();
  await world.release("app:1");
  await world.apply("DomainMapping", "shop.dev", HELLO);
  await world.apply("KnativeService", "shop", { template: template() }, { namespace: "dev" });
  expect(world.split("shop.dev")).toEqual({ "hello-00001": 100 });
  expect(world.split("shop.dev", { entrance: "internal" })).toEqual({ "shop-00001": 100 });
});

test.each([
  ["annotations", "networking.knative.dev/http-protocol", "redirected"],
  ["annotations", "rouse.dev/https-redirect", "true"],
  ["labels", "networking.knative.dev/visibility", "cluster-local"],
])("a mapping whose %s have %s says that it has no effect", async (where, name, value) => {
  const world = await World.start();
  await world.release("app:1");
  await world.apply("DomainMapping", "shop.test", HELLO, { [where]: { [name]: value } });
  const warnings = world.notices.filter(({ type }) => type === "Warning");
  expect(warnings).toMatchObject([{ reason: "SettingIgnored", message: expect.stringContaining(name) }]);
  expect(world.says("DomainMapping", "shop.test")).toBe("True");
});

test("a mapping offers its Secret's certificate once that exists", async () => {
  const world = await World.start();
  await world.release("app:1");
  await world.apply("DomainMapping", "shop.test", { ...HELLO, tls: { secretName: "shop" } });
  expect(world.says("DomainMapping", "shop.test")).toBe("False SecretNotFound");

  const { cert, key } = makeCertificate("shop.test");
  await world.apply("Secret", "shop", undefined, {}, { data: { "tls.crt": btoa(cert), "tls.key": btoa(key) } });
  expect(world.says("DomainMapping", "shop.test", "CertificateProvisioned")).toBe("True CertificateExternallyProvided");
  expect(world.get("DomainMapping", "shop.test").status.url).toBe("https://shop.test");
  expect(world.certificates.get("DomainMapping/ns/shop.test")).toMatchObject([{ hosts: ["shop.test"], cert, key }]);
});
