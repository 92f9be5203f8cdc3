import { afterAll, beforeAll, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { steadyLoad, tally, times } from "../support/request.ts";
import { envOf } from "../support/workload.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { startGateway } from "./support/gateway.ts";
import { comesToAnswer, eventAppears, plainApp, reachesReplicas } from "./support/routes.ts";
import { ingress, scaledApp } from "./support/workloads.ts";

/** Stops listening on SIGTERM, and answers what is already on its way over open connections. */
const GRACEFUL = { ON_SIGTERM: "finish", LINGER_MS: 2_000 };

const UNPLACED = expect.objectContaining({ state: "pending", address: "" });

let team;
let gateway;

beforeAll(async () => {
  team = await createNamespace("workloads");
  gateway = await startGateway({ namespaces: [team] });
}, 200_000);
afterAll(cleanUp);

/** Resolves once the gateway has the route and scales the workload, without waking it. */
async function deploy(name, { env, ...options } = {}) {
  await team.apply(await scaledApp(name, { ...options, env: { NAME: name, ...env } }));
  await eventually(async () => {
    const kinds = (await gateway.admin("/v1/revisions")).items.filter((it) => it.name === name).map(({ kind }) => kind);
    expect(kinds).toEqual([options.kind ?? "Deployment"]);
  });
}

const statuses = (answers) => Object.keys(tally(answers.map(({ status }) => status)));
const annotate = (name, annotations) => team.patch("Deployment", name, { metadata: { annotations } });
const setReplicas = (name, replicas) => team.patch("Deployment", name, { spec: { replicas } });

test.concurrent.each(["Deployment", "StatefulSet"])(
  "a %s wakes from zero, keeps its concurrency limit and sleeps again, with only its scale written",
  async (kind) => {
    const name = kind.toLowerCase();
    const annotations = { "rouse.dev/container-concurrency": "2", "autoscaling.knative.dev/max-scale": "2" };
    await deploy(name, { kind, annotations });
    const answers = await times(20, () => gateway.request(`${name}.test`, "/?sleep=300"));
    expect(statuses(answers)).toEqual(["200"]);
    expect(Math.max(...answers.map(({ json }) => json.peak))).toBe(2);
    expect(answers.filter(({ headers }) => /^cold-start;dur=\d/.test(headers["server-timing"]))).not.toBeEmpty();
    expect((await gateway.request(`${name}.test`)).headers["server-timing"]).toBeUndefined();

    const { metadata } = await reachesReplicas(team, name, 0, kind);
    const ours = metadata.managedFields.filter(({ manager }) => manager === "rouse");
    expect(ours.map(({ subresource }) => subresource)).toEqual(["scale"]);
  },
);

test.concurrent("a workload that cannot start fails its requests, and an Event says why", async () => {
  await deploy("broken", { env: { CRASH_AFTER_MS: 0, EXIT_CODE: 7 } });
  const { status, headers } = await gateway.request("broken.test");
  expect([status, headers["rouse-error"]]).toEqual([503, "revision-failed"]);
  await eventAppears(team, "broken", "ExitCode7");
  await team.delete("Deployment", "broken");
});

test.concurrent("a no-wake path is answered while asleep, forwarded while awake, and never counted", async () => {
  await deploy("polled", { annotations: { "rouse.dev/no-wake-paths": "/healthz" } });
  await using polls = steadyLoad(() => gateway.request("polled.test", "/healthz?from=monitor"), 1);
  await eventually(() => expect(polls.answers.length).toBeGreaterThan(30));
  expect(polls.answers.filter(({ json }) => json?.name)).toEqual([]);
  expect(await team.replicas("polled")).toBe(0);

  expect((await gateway.request("polled.test")).json.name).toBe("polled");
  await comesToAnswer("polled", gateway, "polled.test", "/healthz");
  await reachesReplicas(team, "polled", 0);
  await comesToAnswer(200, gateway, "polled.test", "/healthz");
  expect(statuses(await polls.stop())).toEqual(["200"]);
});

test.concurrent.each([
  ["rolled", "Deployment", "true"],
  ["rolled-set", "StatefulSet", "true"],
  ["rolled-plain", "Deployment", "false"],
])("a rolling update under load drops nothing: %s", async (name, kind, scale) => {
  const env = { NAME: "old" };
  const annotations = { "rouse.dev/scale": scale, "autoscaling.knative.dev/min-scale": "2" };
  // The gateway may hear seconds late that a pod is leaving. After this pause the app exits, and fails what it still has.
  const lifecycle = { preStop: { sleep: { seconds: 12 } } };
  const container = { readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 }, lifecycle };
  await team.apply(await scaledApp(name, { kind, replicas: 2, annotations, env, container }));
  await comesToAnswer("old", gateway, `${name}.test`);

  await using load = steadyLoad(() => gateway.request(`${name}.test`, "/?sleep=200", { method: "POST", body: "x" }));
  const containers = [{ name: "app", env: envOf({ ...env, NAME: "new" }) }];
  await team.kubectl("patch", kind, name, "-p", JSON.stringify({ spec: { template: { spec: { containers } } } }));
  await team.kubectl("rollout", "status", kind, name, "--timeout=180s");
  await eventually(async () => expect(await team.list("Pod", `app=${name}`)).toHaveLength(2));
  const answers = await load.stop();
  const warnings = gateway.lines.filter((line) => line.includes('"cause"') && line.includes(`/${name}"`));
  expect(statuses(answers), warnings.join("\n")).toEqual(["200"]);
  expect(answers.at(-1).json.name).toBe("new");
  await team.delete(kind, name);
});

test.concurrent.each(["Deployment", "StatefulSet"])(
  "a bad deploy keeps a %s awake until it is undone",
  async (kind) => {
    const name = `bad-${kind.toLowerCase()}`;
    await deploy(name, { kind, replicas: 2, annotations: { "autoscaling.knative.dev/min-scale": "2" } });
    await becomes(() => team.get(kind, name), { status: { readyReplicas: 2 } });
    await team.patch(kind, name, { spec: { template: { spec: { nodeSelector: { no: "such" } } } } });
    await becomes(() => gateway.revision(team, name), { instances: expect.arrayContaining([UNPLACED]) });
    await team.patch(kind, name, { metadata: { annotations: { "autoscaling.knative.dev/min-scale": null } } });
    await eventAppears(team, name, "RolloutUnfinished");
    expect((await gateway.request(`${name}.test`)).json.name).toBe(name);
    expect((await team.get(kind, name)).spec.replicas).toBe(2);
    await team.patch(kind, name, { spec: { template: { spec: { nodeSelector: null } } } });
    await reachesReplicas(team, name, 0, kind);
  },
);

test.concurrent("a second route to another port of a busy workload disturbs no request", async () => {
  await deploy("two-ports");
  await comesToAnswer("two-ports", gateway, "two-ports.test");
  await using load = steadyLoad(() => gateway.request("two-ports.test", "/?sleep=100", { method: "POST" }));
  const spec = { selector: { app: "two-ports" }, ports: [{ port: 80, targetPort: 8080 }] };
  await team.create("Service", { metadata: { name: "second" }, spec });
  await team.apply(ingress("second", "second.test"));
  await comesToAnswer("two-ports", gateway, "second.test");
  await team.delete("Ingress", "second");
  await comesToAnswer(404, gateway, "second.test");
  await comesToAnswer("two-ports", gateway, "two-ports.test");
  expect(statuses(await load.stop())).toEqual(["200"]);
});

test.concurrent("a route to a port that never opens leaves a workload's other port able to wake it", async () => {
  await deploy("wrong-port", { annotations: { "rouse.dev/timeout": "10s" } });
  const spec = { selector: { app: "wrong-port" }, ports: [{ port: 80, targetPort: 8081 }] };
  await team.create("Service", { metadata: { name: "closed" }, spec });
  await team.apply(ingress("closed", "closed.test"));
  await comesToAnswer(504, gateway, "closed.test");
  await reachesReplicas(team, "wrong-port", 0);
  await comesToAnswer("wrong-port", gateway, "wrong-port.test");
});

test.concurrent("a workload that opted in with no route is told so, and is left alone", async () => {
  const [deployment] = await scaledApp("routeless");
  await team.apply(deployment);
  await eventAppears(team, "routeless", "NoRoute");
  expect((await team.get("Deployment", "routeless")).metadata.generation).toBe(1);
});

test.concurrent("the guide's commands take a running Deployment to zero and back", async () => {
  await team.apply(await plainApp("web"));
  await team.kubectl("create", "ingress", "web", "--class=rouse", "--rule=web.example.com/*=web:80");
  await team.kubectl("annotate", "deployment", "web", "rouse.dev/scale=true");
  await becomes(() => team.get("Deployment", "web"), { spec: { replicas: 0 } }, 150_000);
  expect((await gateway.request("web.example.com")).json.name).toBe("web");
  expect((await team.events("web")).filter(({ type }) => type === "Warning")).toEqual([]);
});

test.concurrent("a HorizontalPodAutoscaler on the same target is reported", async () => {
  await deploy("shared");
  await team.kubectl("autoscale", "deployment", "shared", "--name=by-cpu", "--max=2");
  await eventAppears(team, "shared", "AutoscalerConflict", "by-cpu");
});

test.concurrent("a tool that keeps resetting an idle workload to 1 gets an Event, and no fight", async () => {
  await deploy("reset-up");
  let undone = 0;
  for (let round = 0; round < 10; round++) {
    await setReplicas("reset-up", 1);
    await Bun.sleep(5_000);
    if ((await team.replicas("reset-up")) === 0) undone++;
  }
  await eventAppears(team, "reset-up", "ScaleConflict");
  expect(undone).toBeLessThanOrEqual(4);
});

test.concurrent("a tool that keeps resetting a busy workload to 0 loses no request", async () => {
  await deploy("reset-down", { env: GRACEFUL });
  await using load = steadyLoad(() => gateway.request("reset-down.test", "/?sleep=100"));
  for (let round = 0; round < 3; round++) {
    const served = load.answers.length;
    await eventually(() => expect(load.answers.length).toBeGreaterThan(served + 20));
    await setReplicas("reset-down", 0);
    await reachesReplicas(team, "reset-down", 1);
  }
  expect(statuses(await load.stop())).toEqual(["200"]);
  await eventAppears(team, "reset-down", "ScaleConflict");
});

/** Deploys a running workload, and waits until the gateway has put it to sleep. */
async function sleeper(name) {
  await deploy(name, { replicas: 1 });
  await reachesReplicas(team, name, 0);
}

test.concurrent("opting out wakes a sleeper, which stays routed and is its owner's again", async () => {
  await sleeper("leaving");
  await annotate("leaving", { "rouse.dev/scale": null });
  await reachesReplicas(team, "leaving", 1);
  await comesToAnswer("leaving", gateway, "leaving.test");
  await eventAppears(team, "leaving", "Released");

  await team.kubectl("scale", "deployment", "leaving", "--replicas=0");
  await eventually(async () => expect(await team.list("Pod", "app=leaving")).toEqual([]));
  expect(await team.replicas("leaving")).toBe(0);
});

test.concurrent("opting out wakes a workload that was created asleep", async () => {
  await deploy("born-asleep");
  await eventually(async () => {
    const { metadata } = await team.get("Deployment", "born-asleep");
    expect(metadata.managedFields.map(({ manager }) => manager)).toContain("rouse");
  });
  await annotate("born-asleep", { "rouse.dev/scale": "false" });
  await reachesReplicas(team, "born-asleep", 1);
});

test.concurrent("opting in and out under load, and with requests held, drops nothing", async () => {
  await deploy("undecided", { env: { START_DELAY_MS: 3_000 } });
  await using load = steadyLoad(() => gateway.request("undecided.test", "/?sleep=100"));
  await becomes(() => gateway.revision(team, "undecided"), { queued: 4 });
  for (const scale of ["false", "true", "false"]) {
    const served = load.answers.length;
    await annotate("undecided", { "rouse.dev/scale": scale });
    await eventually(() => expect(load.answers.length).toBeGreaterThan(served + 20));
  }
  expect(statuses(await load.stop())).toEqual(["200"]);
});

test.concurrent("deleting its route wakes a sleeper", async () => {
  await sleeper("unrouted");
  await team.delete("Ingress", "unrouted");
  await reachesReplicas(team, "unrouted", 1);
});

test("a restarted gateway wakes those that left while it was down, and no other", async () => {
  await Promise.all(["opted-out", "route-gone", "staying"].map(sleeper));
  const before = await team.get("Deployment", "staying");
  await gateway.stop();
  await annotate("opted-out", { "rouse.dev/scale": null });
  await team.delete("Ingress", "route-gone");
  await gateway.start();
  await reachesReplicas(team, "opted-out", 1);
  await reachesReplicas(team, "route-gone", 1);
  expect((await team.get("Deployment", "staying")).metadata.generation).toBe(before.metadata.generation);
});
