import { expect, test } from "bun:test";
import { availableParallelism, hostname, networkInterfaces } from "node:os";
import { declaredVariables, inheritable } from "../../../src/platform/local/environment.ts";
import { eventually } from "../../support/eventually.ts";
import { startPlatform } from "./rig.ts";

const hasIpv6 = Object.values(networkInterfaces()).some((addresses) =>
  addresses.some(({ address }) => address === "::1"),
);

/** Listens as Next.js's server does, on the address that the expression gives. */
function serverOn(address, fields) {
  const script = `require("node:http").createServer((_, out) => out.end(process.env.HOSTNAME)).listen(process.env.PORT, ${address})`;
  return { command: [process.execPath, "-e", script], ...fields };
}

async function expectToBeFound(address) {
  await using rig = await startPlatform();
  const startupProbe = { httpGet: { path: "/" }, periodSeconds: 1, failureThreshold: 60 };
  const app = await rig.deploy({ containers: [serverOn(address, { startupProbe })] });
  await eventually(() => expect(app.seen.at(-1)).toMatchObject({ ownerReady: true, restarts: 0 }));
  const { host, ports } = app.seen.at(-1);
  expect((await fetch(`http://${host.includes(":") ? `[${host}]` : host}:${ports.http}`)).status).toBe(200);
}

test.concurrent.each(["process.env.HOSTNAME", '"localhost"', '"0.0.0.0"'])(
  "a server on %s is found and probed",
  expectToBeFound,
);

test.concurrent.skipIf(!hasIpv6)("a server on ::1 is found and probed (needs IPv6)", () => expectToBeFound('"::1"'));

test.concurrent.skipIf(process.platform !== "linux")("HOSTNAME tells instances apart (needs Linux)", async () => {
  await using rig = await startPlatform();
  const app = await rig.deploy({ containers: [serverOn("process.env.HOSTNAME")] }, 2);
  const [one, other] = await Promise.all([0, 1].map(async (index) => (await app.call("/", index)).text()));
  expect(one).not.toBe(other);
});

test("what describes the gateway's own process is not inherited", () => {
  const own = { HOST: "laptop", LISTEN_FDS: "1", LISTEN_PID: "7", NOTIFY_SOCKET: "/run/notify", SERVING_PORT: "1" };
  expect(inheritable({ ...own, DB_HOST: "db", LISTEN_ADDRESS: ":1" })).toEqual({ DB_HOST: "db", LISTEN_ADDRESS: ":1" });
});

const field = (fieldPath) => ({ fieldRef: { fieldPath } });
const resource = (name, fields) => ({ resourceFieldRef: { resource: name, ...fields } });

test.each([
  [field("status.podIPs"), "127.0.0.1"],
  [field("spec.nodeName"), hostname()],
  [field("spec.serviceAccountName"), "default"],
  [field("metadata.labels['app']"), "shop"],
  [field("metadata.labels['absent']"), ""],
  [resource("limits.cpu"), "1"],
  [resource("limits.cpu", { divisor: "1m" }), "300"],
  [resource("limits.memory", { divisor: "0" }), "1610612736"],
  [resource("limits.memory", { divisor: "1Mi" }), "1536"],
  [resource("requests.memory", { divisor: "1M" }), "100"],
  [resource("requests.cpu", { divisor: "1m" }), "300"],
  [resource("requests.cpu", { containerName: "side" }), "0"],
  [resource("limits.cpu", { containerName: "side" }), String(availableParallelism())],
])("%j is %j, as in a pod", (valueFrom, value) => {
  const resources = { limits: { cpu: "300m", memory: "1.5Gi" }, requests: { memory: 1e8 } };
  const container = { resources, env: [{ name: "VALUE", valueFrom }] };
  const template = { metadata: { labels: { app: "shop" } }, spec: { containers: [container, { name: "side" }] } };
  expect(declaredVariables(container, {}, { template }).get("VALUE")).toBe(value);
});

test("a limit that only a node could supply is refused by name", () => {
  const container = { env: [{ name: "DISK", valueFrom: resource("limits.ephemeral-storage") }] };
  expect(() => declaredVariables(container, {}, { template: { spec: { containers: [container] } } })).toThrow(
    "env DISK comes from a resourceFieldRef, which needs a cluster",
  );
});
