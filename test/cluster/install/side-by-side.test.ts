// Two Helm releases with classes of their own, which both serve one namespace.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { eventually } from "../../support/eventually.ts";
import { becomes } from "../../support/reports.ts";
import { cleanUp, onCleanUp } from "../support/clean-up.ts";
import { createNamespace, isInstalled, kubectl } from "../support/cluster.ts";
import { gatewayIn } from "../support/gateway.ts";
import { gatewayImage } from "../support/images.ts";
import { LIMIT_MS } from "../support/replicas.ts";
import { assignAddress, comesToAnswer, gatewayApiObject, reachesReplicas, whoAnswers } from "../support/routes.ts";
import { ROOT } from "../support/shell.ts";
import { ingress, scaledApp } from "../support/workloads.ts";

const hasHelm = Boolean(Bun.which("helm"));
const gatewayApi = await isInstalled("Gateway");
const withHelm = test.skipIf(!hasHelm);

let apps;
let first;
let second;

/** An installation whose class has the name of its namespace, with one app that only it routes to. */
async function install(app, ip) {
  const home = await createNamespace("rouse");
  onCleanUp(async () => {
    await home.helm("uninstall", "rouse", "--ignore-not-found", "--no-hooks");
    await kubectl(["delete", "--ignore-not-found", "clusterrole,clusterrolebinding", `${home.name}-resize`]);
  });
  const values = {
    image: await gatewayImage(),
    replicas: 1,
    namespaces: [apps.name],
    crds: false,
    gatewayApi,
    servicePerGateway: true,
    ingressClass: { name: home.name },
  };
  await home.helm("install", "rouse", join(ROOT, "chart"), `--set-json=${JSON.stringify(values)}`);
  const [workload, service, route] = await scaledApp(app, { env: { NAME: app } });
  await apps.apply(workload, service, inClass(route, home.name));
  if (gatewayApi) {
    const listeners = [{ name: "http", port: 80, protocol: "HTTP" }];
    await apps.apply(gatewayApiObject("Gateway", app, { gatewayClassName: home.name, listeners }));
  }
  const gateway = await gatewayIn(home);
  await assignAddress(gateway, ip);
  return Object.assign(gateway, { app, ip, controller: `rouse.dev/gateway-${home.name}` });
}

function inClass(route, ingressClassName) {
  return { ...route, spec: { ...route.spec, ingressClassName } };
}

function comesToAddress(name, { ip }) {
  return becomes(() => apps.get("Ingress", name), { status: { loadBalancer: { ingress: [{ ip }] } } }, LIMIT_MS);
}

function managers({ metadata }, subresource) {
  return metadata.managedFields.filter((it) => it.subresource === subresource).map(({ manager }) => manager);
}

beforeAll(async () => {
  if (!hasHelm) return;
  apps = await createNamespace("apps");
  [first, second] = await Promise.all([install("shop", "192.0.2.1"), install("wiki", "192.0.2.2")]);
});
afterAll(cleanUp);

withHelm("with helm on the PATH, each serves only the Ingresses of its class, and gives them its address", async () => {
  for (const own of [first, second]) {
    await own.routes(`${own.app}.test`);
    await comesToAddress(own.app, own);
    expect(managers(await apps.get("Ingress", own.app), "status")).toEqual([`rouse.${own.home.name}`]);
  }
  expect(await whoAnswers(first, "wiki.test", "/")).toBe(404);
  expect(await whoAnswers(second, "shop.test", "/")).toBe(404);
});

withHelm("with helm on the PATH, an Ingress moves when its class changes", async () => {
  const route = { ...ingress("nothing", "moving.test"), metadata: { name: "moving" } };
  await apps.apply(inClass(route, first.home.name));
  await comesToAddress("moving", first);
  await apps.apply(inClass(route, second.home.name));
  await comesToAddress("moving", second);
  await second.routes("moving.test");
  await comesToAnswer(404, first, "moving.test", "/");
});

test.skipIf(!hasHelm || !gatewayApi)("with helm and the Gateway API, both report on one route", async () => {
  const parentRefs = [first, second].map(({ app }) => ({ name: app }));
  await apps.apply(gatewayApiObject("HTTPRoute", "both", { parentRefs, hostnames: ["both.test"] }));
  await eventually(async () => {
    const { parents } = (await apps.get("HTTPRoute", "both")).status;
    const controllers = Object.fromEntries(parents.map((it) => [it.parentRef.name, it.controllerName]));
    expect(controllers).toEqual({ shop: first.controller, wiki: second.controller });
    for (const { app, home } of [first, second]) {
      expect((await apps.get("Gateway", app)).status.listeners).toMatchObject([{ attachedRoutes: 1 }]);
      const slices = await apps.list("EndpointSlice", `kubernetes.io/service-name=${app}-rouse`);
      expect(slices).toMatchObject([{ endpoints: [{ targetRef: { namespace: home.name } }] }]);
    }
  }, LIMIT_MS);
});

withHelm("with helm on the PATH, uninstalling one leaves the other whole", async () => {
  await Promise.all([reachesReplicas(apps, "shop", 0), reachesReplicas(apps, "wiki", 0)]);
  const kinds = ["Ingress", ...(gatewayApi ? ["Gateway"] : [])];
  const state = async () => ({
    statuses: await Promise.all(kinds.map(async (kind) => (await apps.get(kind, "wiki")).status)),
    generation: (await apps.get("Deployment", "wiki")).metadata.generation,
    service: (await apps.get("Service", "wiki-rouse"))?.metadata.uid,
  });
  const before = await state();

  await first.home.helm("uninstall", "rouse");
  expect(await apps.replicas("shop")).toBe(1);
  expect(await state()).toEqual(before);
  expect(managers(await apps.get("Deployment", "wiki"), "scale")).toEqual([`rouse.${second.home.name}`]);
  const classes = await kubectl(["get", "ingressclasses", "-o", "name"]);
  expect([first, second].map(({ home }) => classes.includes(home.name))).toEqual([false, true]);
  expect(await whoAnswers(second, "wiki.test", "/")).toBe("wiki");
  expect((await second.logs()).filter((line) => /forbidden/i.test(line))).toEqual([]);
});
