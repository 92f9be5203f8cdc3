// What docs/reference/gitops.md says of an app that Rouse scales, with real Helm and kubectl.
import { afterAll, describe, expect, test } from "bun:test";
import { join } from "node:path";
import { stringify } from "yaml";
import { envOf } from "../support/workload.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace, documents, KUBECONFIG, kubectl } from "./support/cluster.ts";
import { startGateway } from "./support/gateway.ts";
import { comesToAnswer, eventAppears, reachesReplicas } from "./support/routes.ts";
import { ROUSE, run } from "./support/shell.ts";
import { scaledApp } from "./support/workloads.ts";

afterAll(cleanUp);
const team = await createNamespace("deploys");
const gateway = await startGateway({ namespaces: [team] });

const CONFLICT = 'conflict with "rouse" with subresource "scale": .spec.replicas';
const minScale = (count) => ({ annotations: { "autoscaling.knative.dev/min-scale": String(count) } });
const failure = (command) => command.then(() => "it succeeded", String);

/** Installs or upgrades an app that answers with its `version`. `replicas: undefined` leaves that line out. */
async function release(name, { version, replicas, ...options }, ...flags) {
  const objects = await scaledApp(name, { ...options, env: { NAME: version } });
  objects[0].spec.replicas = replicas;
  const chart = join(process.env.TEST_SCRATCH, team.name, name);
  await Bun.write(join(chart, "Chart.yaml"), stringify({ apiVersion: "v2", name, version: "1.0.0" }));
  await Bun.write(join(chart, "templates/app.yaml"), documents(objects.map((object) => stringify(object))));
  return team.helm("upgrade", "--install", name, chart, ...flags);
}

describe.skipIf(!Bun.which("helm"))("with Helm 4 on the PATH", () => {
  test.concurrent("a sleeper whose chart sets replicas is told the remedies, and forcing works", async () => {
    await release("forced", { version: "one", replicas: 1 });
    await eventAppears(team, "forced", "ReplicasInManifest", "--force-conflicts");
    await reachesReplicas(team, "forced", 0);
    await eventAppears(team, "forced", "ScaledUnderHelm", "--force-conflicts");
    const next = { version: "two", replicas: 1 };
    expect(await failure(release("forced", next))).toContain(CONFLICT);
    expect(await failure(team.helm("rollback", "forced", "1"))).toContain(CONFLICT);

    await release("forced", next, "--force-conflicts", "--wait");
    await comesToAnswer("two", gateway, "forced.test");
    await reachesReplicas(team, "forced", 0);
    await team.helm("rollback", "forced", "1", "--force-conflicts", "--wait");
    await comesToAnswer("one", gateway, "forced.test");
  });

  test.concurrent("once the line is removed, upgrades and rollbacks leave a sleeper asleep", async () => {
    const kind = "StatefulSet";
    await release("omitted", { kind, version: "one", replicas: 1 });
    await reachesReplicas(team, "omitted", 0, kind);
    await release("omitted", { kind, version: "two" }, "--wait");
    await release("omitted", { kind, version: "three" }, "--wait");
    await team.helm("rollback", "omitted", "2", "--wait");
    expect(await team.replicas("omitted", kind)).toBe(0);
    await comesToAnswer("two", gateway, "omitted.test");
  });

  test.concurrent("a broken release passes --wait by falling asleep, and fails rouse wake --wait", async () => {
    const container = { readinessProbe: { tcpSocket: { port: 1 } }, env: envOf({ CRASH_AFTER_MS: 0 }) };
    await release("broken", { version: "one", container }, "--wait");
    const wake = [...ROUSE, "wake", "broken", "--wait", "--kubeconfig", KUBECONFIG, "--namespace", team.name];
    expect(await failure(run(wake))).toContain("deployment/broken failed to start");
  });

  test.concurrent("an app that Rouse has grown conflicts too, and keeps its size without the line", async () => {
    const app = { version: "one", replicas: 1, ...minScale(2) };
    await release("awake", app);
    await reachesReplicas(team, "awake", 2);
    await eventAppears(team, "awake", "ScaledUnderHelm");
    expect(await failure(release("awake", app))).toContain(CONFLICT);
    const before = await team.get("Deployment", "awake");
    await release("awake", { ...app, replicas: undefined });
    expect((await team.get("Deployment", "awake")).metadata.generation).toBe(before.metadata.generation);
  });

  test.concurrent("a client-side upgrade, as Helm 3 makes, wakes a sleeper, and later ones stay client-side", async () => {
    await release("client", { version: "one", replicas: 1 });
    await reachesReplicas(team, "client", 0);
    await release("client", { version: "two", replicas: 1 }, "--server-side=false");
    await eventAppears(team, "client", "ScaleConflict", "helm set replicas to 1");
    await reachesReplicas(team, "client", 0);
    await release("client", { version: "three", replicas: 1 });
    await comesToAnswer("three", gateway, "client.test");
  });
});

const belowItsMinimum = (name) => scaledApp(name, { replicas: 0, ...minScale(1) });

function applyServerSide(objects, ...flags) {
  return kubectl(["--namespace", team.name, "apply", "--server-side", ...flags, "-f", "-"], documents(objects));
}

test.concurrent("kubectl apply --server-side is told its remedy, which works", async () => {
  const app = await belowItsMinimum("applied");
  // The route comes later. Once Rouse has scaled the workload, nothing shows that the manifest sets replicas.
  await applyServerSide(app.slice(0, 1));
  await eventAppears(team, "applied", "ReplicasInManifest", "kubectl does with --force-conflicts");
  await applyServerSide(app);
  await reachesReplicas(team, "applied", 1);
  expect(await failure(applyServerSide(app))).toContain(CONFLICT);
  await applyServerSide(app, "--force-conflicts");
  await eventAppears(team, "applied", "ScaleConflict", "kubectl set replicas to 0");
});

test.concurrent.each([
  ["argocd-controller", "RespectIgnoreDifferences=true"],
  ["kustomize-controller", "spec.ignore"],
  ["helm-controller", "spec.driftDetection.ignore"],
])("when %s sets the scale back, the Event names its setting", async (manager, setting) => {
  const app = await belowItsMinimum(manager);
  const sync = () => applyServerSide(app, "--force-conflicts", `--field-manager=${manager}`);
  await sync();
  await reachesReplicas(team, manager, 1);
  await sync();
  await eventAppears(team, manager, "ScaleConflict", setting);
});
