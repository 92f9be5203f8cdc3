import { afterAll, beforeAll, expect, test } from "bun:test";
import { makeCertificate } from "../support/certificate.ts";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { times } from "../support/request.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { startGateway } from "./support/gateway.ts";
import { comesToAnswer, eventAppears, reachesReplicas, tlsSecret } from "./support/routes.ts";
import { ingress, scaledApp, workload } from "./support/workloads.ts";

let team;
let gateway;

beforeAll(async () => {
  team = await createNamespace("objects");
  gateway = await startGateway({ namespaces: [team] });
}, 200_000);
afterAll(cleanUp);

const whenScaled = (policy) => ({ persistentVolumeClaimRetentionPolicy: { whenScaled: policy } });

test.concurrent("a StatefulSet that would lose its volumes wakes once, and sleeps only when they are safe", async () => {
  const annotations = { "rouse.dev/container-concurrency": "2" };
  const [statefulSet, ...rest] = await scaledApp("db", { kind: "StatefulSet", annotations });
  Object.assign(statefulSet.spec, whenScaled("Delete"));
  await team.apply(statefulSet, rest);
  await eventAppears(team, "db", "VolumesAtRisk", "whenScaled");
  await becomes(() => gateway.revision(team, "db"), { kind: "StatefulSet" });
  expect((await gateway.request("db.test")).status).toBe(200);
  await becomes(() => gateway.revision(team, "db"), { kind: "Service" });
  const answers = await times(10, () => gateway.request("db.test", "/?sleep=100"));
  expect(Math.max(...answers.map(({ json }) => json.peak))).toBe(2);

  // This one has the same window and is used later, so the StatefulSet would be asleep before it.
  await team.apply(await scaledApp("later"));
  await gateway.routes("later.test");
  expect((await gateway.request("later.test")).status).toBe(200);
  await reachesReplicas(team, "later", 0);
  expect(await team.replicas("db", "StatefulSet")).toBe(1);
  await team.patch("StatefulSet", "db", { spec: whenScaled("Retain") });
  await reachesReplicas(team, "db", 0, "StatefulSet");
});

test.concurrent("a server sleeps and wakes beside a worker that its Service also selects", async () => {
  const env = { NAME: "worker" };
  const annotations = { "rouse.dev/timeout": "5s" };
  const worker = await workload("shop", { replicas: 1, env, annotations, container: { ports: [] } });
  worker.metadata.name = "worker";
  await team.apply(await scaledApp("shop", { env: { NAME: "server" } }), worker);
  await comesToAnswer("server", gateway, "shop.test");
  await reachesReplicas(team, "shop", 0);
  expect(await team.replicas("worker")).toBe(1);
  await eventAppears(team, "worker", "SettingIgnored", "rouse.dev/timeout");
});

test.concurrent("an Event with no message does not hide why a pod is not ready", async () => {
  const readinessProbe = { exec: { command: ["/bun", "absent.ts"] }, periodSeconds: 60 };
  const annotations = { "autoscaling.knative.dev/min-scale": "1" };
  await team.apply(await scaledApp("unready", { replicas: 1, annotations, container: { readinessProbe } }));
  const { metadata } = await eventually(async () => {
    const [pod] = await team.pods("app=unready");
    expect(pod).toBeDefined();
    return pod;
  });
  const involvedObject = { kind: "Pod", namespace: team.name, name: metadata.name, uid: metadata.uid };
  const bare = { involvedObject, type: "Warning", reason: "Unhealthy" };
  await team.create("Event", { ...bare, metadata: { name: "bare" }, lastTimestamp: "2100-01-02T00:00:00Z" });
  const message = "Readiness probe failed: not yet";
  await team.create("Event", { ...bare, metadata: { name: "whole" }, message, lastTimestamp: "2100-01-01T00:00:00Z" });
  await eventually(async () => expect(JSON.stringify(await gateway.revision(team, "unready"))).toContain(message));
});

test.concurrent("an Ingress says when its certificate is damaged, and when another's takes its host", async () => {
  const [first, second] = ["first", "second"].map((name) => makeCertificate(name, ["tls.test"]));
  function secured(name) {
    const { spec, ...rest } = ingress(name, "tls.test");
    return { ...rest, spec: { ...spec, tls: [{ secretName: name }] } };
  }
  const damaged = { ...first, cert: first.cert + second.cert.split("\n").toSpliced(2, 1).join("\n") };
  await team.apply(tlsSecret("tls-a", damaged), tlsSecret("tls-b", second), secured("tls-a"), secured("tls-b"));
  await eventAppears(team, "tls-a", "InvalidCertificate", "intermediate");
  expect((await team.events("tls-b")).map(({ reason }) => reason)).not.toContain("CertificateConflict");
  await team.apply(tlsSecret("tls-a", first));
  await eventAppears(team, "tls-b", "CertificateConflict", `${team.name}/tls-a`);
});
