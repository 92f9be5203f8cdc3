import { afterAll, beforeAll, expect, test } from "bun:test";
import { once } from "node:events";
import WebSocket from "ws";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { steadyLoad, tally, times } from "../support/request.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace, isReady } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { appService, LIMIT_MS, podsOf, untilPods, untilReady } from "./support/knative.ts";

const MIN_SCALE = "autoscaling.knative.dev/min-scale";
let ns, gateway;

beforeAll(async () => {
  ns = await createNamespace("guarantees");
  gateway = await installGateway({ namespaces: [ns], installFlags: ["--domain", "example.com"] });
}, 300_000);
afterAll(cleanUp);

const hostOf = (name) => `${name}.${ns.name}.example.com`;
const send = (name, path = "/") => gateway.request(hostOf(name), path);
const setMinScale = (revision, value) =>
  ns.patch("Revision", revision, { metadata: { annotations: { [MIN_SCALE]: value } } });
const failures = (answers) => answers.filter(({ status }) => status !== 200);

async function deploy(name, options) {
  await ns.apply(await appService(name, options));
  return untilReady(ns, "KnativeService", name);
}

test.concurrent("no request fails through an update, a scale-down and an eviction, though the workload exits at once", async () => {
  await deploy("steady", { scaling: { "min-scale": 1 } });
  await using load = steadyLoad(() => send("steady", "/?sleep=200"));
  await deploy("steady", { scaling: { "min-scale": 3 }, env: { NAME: "two" } });
  expect((await send("steady")).json.name).toBe("two");
  await untilPods(ns, "steady-00001", 0);

  await setMinScale("steady-00002", "1");
  const [{ metadata }] = await untilPods(ns, "steady-00002", 1);
  await ns.delete("Pod", metadata.name);
  await eventually(async () => expect(await ns.get("Pod", metadata.name)).toBeUndefined(), LIMIT_MS);
  const answers = await load.stop();
  expect(failures(answers)).toEqual([]);
  expect(tally(answers.map(({ json }) => json.revision))).toContainAllKeys(["steady-00001", "steady-00002"]);
});

test.concurrent("a gradual rollout serves both revisions, and is Ready when the new one has everything", async () => {
  const metadata = { annotations: { "serving.knative.dev/rollout-duration": "15s" } };
  await deploy("gradual", { metadata });
  await using load = steadyLoad(() => send("gradual"));
  await ns.apply(await appService("gradual", { metadata, env: { NAME: "two" } }));
  await untilReady(ns, "KnativeService", "gradual", { status: "Unknown", reason: "RolloutInProgress" });
  const from = load.answers.length;
  const { status } = await untilReady(ns, "KnativeService", "gradual");
  expect(status.traffic).toEqual([{ revisionName: "gradual-00002", latestRevision: true, percent: 100 }]);
  const answers = await load.stop();
  expect(failures(answers)).toEqual([]);
  expect(tally(answers.slice(from).map(({ json }) => json.revision))).toContainAllKeys([
    "gradual-00001",
    "gradual-00002",
  ]);
  expect(tally((await times(20, () => send("gradual"))).map(({ json }) => json.revision))).toEqual({
    "gradual-00002": 20,
  });
});

test.concurrent("idle pods go and the busy one stays; deleted from outside, it finishes and gets no more", async () => {
  await deploy("busy", { scaling: { "min-scale": 3 }, env: { ON_SIGTERM: "finish" } });
  await eventually(async () => expect((await podsOf(ns, "busy-00001")).filter(isReady)).toHaveLength(3), LIMIT_MS);
  const long = send("busy", "/?sleep=60000");
  const report = () => gateway.revision(ns, "busy-00001");
  const { name } = (await becomes(report, { inFlight: 1 })).instances.find(({ inFlight }) => inFlight === 1);
  await setMinScale("busy-00001", null);
  expect(await untilPods(ns, "busy-00001", 1)).toMatchObject([{ metadata: { name } }]);

  await ns.delete("Pod", name);
  await eventually(async () =>
    expect((await report()).instances.find((other) => other.name === name)?.state).not.toBe("ready"),
  );
  const later = await times(10, () => send("busy"));
  expect(failures(later)).toEqual([]);
  expect(later.map(({ json }) => json.instance)).not.toContain(name);
  expect(await long).toMatchObject({ status: 200, json: { instance: name } });
});

test.concurrent("a socket outlives its revision's traffic by the timeout, and then that revision reaches zero", async () => {
  const options = { scaling: { "min-scale": 1 }, timeoutSeconds: 30 };
  await deploy("socket", options);
  const socket = new WebSocket(`ws://${gateway.addresses.http}/`, { headers: { host: hostOf("socket") } });
  const closed = new Promise((resolve) => socket.on("close", resolve).on("error", () => {}));
  await once(socket, "open");

  await deploy("socket", { ...options, env: { NAME: "two" } });
  expect((await send("socket")).json.revision).toBe("socket-00002");
  socket.send("still here");
  expect(String((await once(socket, "message"))[0])).toBe("still here");
  await closed;
  await untilPods(ns, "socket-00001", 0);
});

test("a restarted gateway recovers everything, and changes no object and no pod", async () => {
  for (const name of ["steady", "gradual", "busy"]) await ns.delete("KnativeService", name).catch(() => {});
  await deploy("warm", { scaling: { "min-scale": 1 } });
  await deploy("cold", { scaling: { "initial-scale": 0 } });
  const versions = async () => {
    const kinds = ["KnativeService", "Configuration", "Route", "Deployment", "Service", "Pod"];
    const objects = (await Promise.all(kinds.map((kind) => ns.list(kind)))).flat();
    return objects
      .filter(({ metadata }) => /^(warm|cold)/.test(metadata.name))
      .map(({ metadata }) => `${metadata.name} ${metadata.resourceVersion}`);
  };
  await becomes(() => ns.get("Deployment", "warm-00001-deployment"), { status: { availableReplicas: 1 } }, LIMIT_MS);
  const before = await versions();

  await gateway.restart();
  await becomes(() => gateway.admin("/healthz"), { leader: true }, LIMIT_MS);
  expect((await send("warm")).status).toBe(200);
  // Longer than the window, after which a new leader may shrink what it found.
  await Bun.sleep(8_000);
  expect(await versions()).toEqual(before);
  expect((await send("cold")).status).toBe(200);
});
