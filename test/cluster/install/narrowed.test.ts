import { afterAll, beforeAll, expect, test } from "bun:test";
import { cleanUp } from "../support/clean-up.ts";
import { api, createNamespace } from "../support/cluster.ts";
import { installGateway } from "../support/gateway.ts";
import { ingress, scaledApp } from "../support/workloads.ts";

let served;
let other;
let gateway;

beforeAll(async () => {
  [served, other] = await Promise.all([createNamespace("served"), createNamespace("other")]);
  await other.apply(ingress("web", "other.test"));
  gateway = await installGateway({ namespaces: [served], installFlags: ["--no-knative"] });
});
afterAll(cleanUp);

test("it wakes a workload in its own namespaces, and knows nothing of others", async () => {
  await served.apply(await scaledApp("web"));
  await gateway.routes("web.test");
  expect((await gateway.request("web.test", "/")).status).toBe(200);
  expect((await gateway.request("other.test", "/")).status).toBe(404);
  expect((await gateway.logs()).filter((line) => /forbidden/i.test(line))).toEqual([]);
});

test.each([
  ["patch", "apps", "deployments/scale", "served", true],
  ["list", "", "secrets", "served", true],
  ["patch", "apps", "deployments", "served", false],
  ["create", "apps", "deployments", "served", false],
  ["create", "", "pods", "served", false],
  ["create", "", "services", "served", false],
  ["list", "serving.knative.dev", "services", "served", false],
  ["patch", "apps", "deployments/scale", "other", false],
  ["list", "", "secrets", "other", false],
  ["list", "", "secrets", "all", false],
  ["list", "", "pods", "all", false],
  ["list", "", "namespaces", "all", false],
])("may it %s %s %s in %s namespaces: %j", async (verb, group, name, where, allowed) => {
  const [resource, subresource] = name.split("/");
  const resourceAttributes = { verb, group, resource, subresource, namespace: { served, other }[where]?.name };
  const body = { spec: { user: `system:serviceaccount:${gateway.home.name}:rouse`, resourceAttributes } };
  const review = await api.json({ method: "POST", path: "/apis/authorization.k8s.io/v1/subjectaccessreviews", body });
  expect(review.status.allowed).toBe(allowed);
});
