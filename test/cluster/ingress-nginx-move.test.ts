// Follows docs/guides/leaving-ingress-nginx.md, beside a stand-in that writes status as ingress-nginx does.
// The tests run in order.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { KINDS } from "../../src/model/object.ts";
import { resourcePath } from "../../src/platform/kubernetes/api/paths.ts";
import { makeCertificate } from "../support/certificate.ts";
import { eventually } from "../support/eventually.ts";
import { cleanUp } from "./support/clean-up.ts";
import { api, createNamespace, documents, kubectl } from "./support/cluster.ts";
import { installGateway, installObjects, isShared } from "./support/gateway.ts";
import { gatewayImage } from "./support/images.ts";
import {
  applyClusterWide,
  assignAddress,
  comesToAnswer,
  comesToServe,
  eventAppears,
  plainApp,
  tlsSecret,
} from "./support/routes.ts";
import { ROUSE, run } from "./support/shell.ts";

const OLD = [{ ip: "192.0.2.9" }];
const OURS = [{ ip: "203.0.113.7" }];
const FLAGS = ["--no-knative", "--ingress-nginx"];

let team;
let gateway;

function ingress(name, ingressClassName, annotations) {
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name: "web", port: { number: 80 } } } }];
  const spec = { ingressClassName, rules: [{ host: `${name}.example.com`, http: { paths } }] };
  return { apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: { name, annotations }, spec };
}

/** What ingress-nginx does every minute with its address, and with none when its last pod stops. */
async function oldControllerWrites(addresses) {
  const body = { ...(await team.get("Ingress", "web")), status: { loadBalancer: { ingress: addresses } } };
  const path = `${resourcePath(KINDS.Ingress, team.name, "web")}/status`;
  return api.json({ method: "PUT", path, query: { fieldManager: "nginx-ingress-controller" }, body });
}

const addressOf = async (name) => (await team.get("Ingress", name)).status.loadBalancer.ingress;
const comesToName = (name, want) => eventually(async () => expect(await addressOf(name)).toEqual(want));

/** The gateway sees Ingresses change in order, so once it has answered a new one it has seen what came before. */
async function catchUp(name) {
  await team.create("Ingress", ingress(name, "rouse"));
  await comesToName(name, OURS);
}

async function installAgain(...flags) {
  const scope = ["--namespace", gateway.home.name, "--namespaces", team.name, "--replicas", "1"];
  const objects = await installObjects(await gatewayImage(), [...scope, ...FLAGS, ...flags]);
  await kubectl(["apply", "-f", "-"], documents(objects.filter((object) => !isShared(object))));
}

beforeAll(async () => {
  team = await createNamespace("move");
  const spec = { controller: "k8s.io/ingress-nginx" };
  await applyClusterWide({
    apiVersion: "networking.k8s.io/v1",
    kind: "IngressClass",
    metadata: { name: team.name },
    spec,
  });
  await team.apply(
    await plainApp("web"),
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "headers" }, data: { "X-Team": "shop" } },
    ingress("web", team.name, { "nginx.ingress.kubernetes.io/custom-headers": `${team.name}/headers` }),
  );
  await oldControllerWrites(OLD);
  gateway = await installGateway({ namespaces: [team], installFlags: FLAGS });
  await assignAddress(gateway, OURS[0].ip);
}, 400_000);
afterAll(cleanUp);

test("rouse check reads what kubectl exports", async () => {
  const kinds = "ingresses,ingressclasses,services,deployments,statefulsets,configmaps";
  const input = await team.kubectl("get", kinds, "-o", "yaml", "--show-managed-fields");
  const output = await run([...ROUSE, "check", "--ingress-nginx", "-f", "-"], { input });
  expect(output).toStartWith(
    ["Ingress", "Service", "Deployment"].map((kind) => `${kind} ${team.name}/web: works\n`).join(""),
  );
});

test("side by side, Rouse serves the Ingress and leaves the old address in its status", async () => {
  await comesToAnswer("web", gateway, "web.example.com", "/");
  expect((await gateway.request("web.example.com", "/")).headers["x-team"]).toBe("shop");
  await catchUp("own");
  expect(await addressOf("web")).toEqual(OLD);
});

test("an empty status gets Rouse's address, until the old controller writes its own", async () => {
  await oldControllerWrites([]);
  await comesToName("web", OURS);
  const { metadata } = await oldControllerWrites(OLD);
  await catchUp("own-too");
  expect((await team.get("Ingress", "web")).metadata.resourceVersion).toBe(metadata.resourceVersion);
});

test("an Ingress with no host gives the default certificate", async () => {
  const certificate = makeCertificate("web.example.com");
  const spec = { ingressClassName: "rouse", rules: [{}], tls: [{ secretName: "wildcard" }] };
  await team.apply(tlsSecret("wildcard", certificate), { ...ingress("default-certificate"), spec });
  await comesToServe(gateway, "web.example.com", certificate);
});

test("with --ingress-nginx-status, the status comes to name Rouse", async () => {
  await installAgain("--ingress-nginx-status");
  await comesToName("web", OURS);
});

test("if the old controller writes again, Rouse gives way and says so", async () => {
  const { metadata } = await oldControllerWrites(OLD);
  await eventAppears(team, "web", "StatusConflict", "--update-status=false");
  expect((await team.get("Ingress", "web")).metadata.resourceVersion).toBe(metadata.resourceVersion);
});

test("when the old controller's last pod clears the status, Rouse restores it", async () => {
  await oldControllerWrites([]);
  await comesToName("web", OURS);
});

test("going back, the status names Rouse until the old controller writes it", async () => {
  await installAgain();
  await gateway.ready();
  expect(await addressOf("web")).toEqual(OURS);
  await oldControllerWrites(OLD);
  await catchUp("own-again");
  expect(await addressOf("web")).toEqual(OLD);
});
