// A request waits for a backend that cannot serve it, and the configuration is then put right.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { startGateway } from "./support/gateway.ts";
import { scaledApp } from "./support/workloads.ts";

let team;
let gateway;

beforeAll(async () => {
  team = await createNamespace("held");
  gateway = await startGateway({ namespaces: [team] });
}, 200_000);
afterAll(cleanUp);

const PORT = { name: "http", port: 80, targetPort: 8080 };
const setPort = (name) => team.patch("Service", name, { spec: { ports: [PORT] } });
const setScale = (name, scale) =>
  team.patch("Deployment", name, { metadata: { annotations: { "rouse.dev/scale": scale } } });

async function optOutAndSetPort(name) {
  await eventually(async () => expect(await team.replicas(name)).toBe(1));
  await setScale(name, "false");
  await setPort(name);
}

test.concurrent.each([
  ["target-port", "true", { targetPort: 8081 }, setPort],
  ["app-protocol", "true", { appProtocol: "kubernetes.io/h2c" }, setPort],
  ["opt-in", "false", {}, (name) => setScale(name, "true")],
  ["opt-out", "true", { targetPort: 8081 }, optOutAndSetPort],
])("a held request is served after a change of %s", async (name, scale, wrong, putRight) => {
  const annotations = { "rouse.dev/scale": scale, "rouse.dev/timeout": "60s" };
  const [deployment, service, ingress] = await scaledApp(name, { annotations, env: { NAME: name } });
  service.spec.ports = [{ ...PORT, ...wrong }];
  await team.apply([deployment, service, ingress]);
  await becomes(() => gateway.revision(team, name), { kind: scale === "true" ? "Deployment" : "Service" });
  const answer = gateway.request(`${name}.test`);
  await becomes(() => gateway.revision(team, name), { queued: 1 });
  await putRight(name);
  expect(await answer).toMatchObject({ status: 200, json: { name } });
});
