import { afterAll, expect, test } from "bun:test";
import { quick, stepsOn } from "../scenarios/stage.ts";
import { becomes } from "../support/reports.ts";
import { steadyLoad } from "../support/request.ts";
import { cleanUp, onCleanUp } from "./support/clean-up.ts";
import { appImage, canRemoveImages, removeImage } from "./support/images.ts";
import { CLUSTER_SH, run } from "./support/shell.ts";
import { ingress, service, workload } from "./support/workloads.ts";
import { clusterStage } from "./truth-stage.ts";

afterAll(cleanUp);
const stage = await clusterStage();
const { namespace, gateway } = stage;
const { hasEvent, release } = stepsOn(stage);
const ASLEEP_AT_FIRST = { scaling: { "initial-scale": 0 } };

test.concurrent.if(canRemoveImages)(
  "a request outlasts one failed pull, and the Service stays Ready (needs cluster.sh)",
  async () => {
    const image = `dev.local/${namespace.name}-late:1`;
    onCleanUp(() => removeImage(image));
    await release(quick("late", stage.app({}, { image }), ASLEEP_AT_FIRST));
    await using watching = steadyLoad(() => stage.service("late"), 1);
    const answer = stage.request("late");
    await hasEvent("late-00001", { reason: "ErrImagePull" });
    // The kubelet looks at the pod again at once, and then not for 10 s.
    await Bun.sleep(6_000);
    await run([CLUSTER_SH, "ctr", "images", "tag", await appImage(), image]);
    expect((await answer).status).toBe(200);
    expect([...new Set((await watching.stop()).map(({ ready }) => ready))]).toEqual(["True"]);
  },
);

test.concurrent("a probe's port that serves only the kubelet keeps no revision from being Ready", async () => {
  // The gateway and the kubelet have the same address here, so the port tells them apart by User-Agent.
  const script = `
    require("node:net").createServer((socket) => socket.on("error", () => {}).once("data", (bytes) =>
      bytes.includes("rouse") ? socket.resetAndDestroy() : socket.end("HTTP/1.1 200 OK\\r\\n\\r\\n"))).listen(9000);
    await import("/app.ts");`;
  const readinessProbe = { httpGet: { port: 9000 }, periodSeconds: 1 };
  await release(quick("closed", stage.app({}, { command: [stage.bun, "-e", script], readinessProbe })));
  expect((await stage.request("closed")).status).toBe(200);
});

test.concurrent.each([
  ["wrong", 3000, "Unreachable", "Connection refused on port 3000"],
  ["unknown", "web", "InvalidEndpoint", 'no TCP port named "http"'],
])("a backend that did not opt in, with a targetPort that is %s, says so", async (name, targetPort, reason, text) => {
  const wrong = service(name);
  wrong.spec.ports[0].targetPort = targetPort;
  await namespace.apply([await workload(name, { replicas: 1 }), wrong, ingress(name, `${name}.test`)]);
  await gateway.routes(`${name}.test`);
  const answer = gateway.request(`${name}.test`);
  const failing = { state: "failing", reason, message: expect.stringContaining(text) };
  await becomes(() => gateway.revision(namespace, name), failing);
  await namespace.apply(service(name));
  expect((await answer).status).toBe(200);
});

test.concurrent("a request that waits for an EndpointSlice whose port turns out invalid is refused", async () => {
  const bare = service("invalid");
  delete bare.spec.selector;
  // kube-proxy skips a headless Service. Otherwise this port would stop it from updating any Service on the cluster.
  bare.spec.clusterIP = "None";
  await namespace.apply([bare, ingress("invalid", "invalid.test")]);
  await gateway.routes("invalid.test");
  const answer = gateway.request("invalid.test");
  await becomes(() => gateway.revision(namespace, "invalid"), { queued: 1 });
  await namespace.apply({
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { name: "invalid", labels: { "kubernetes.io/service-name": "invalid" } },
    addressType: "IPv4",
    ports: [{ name: "http", port: 70_000 }],
    endpoints: [{ addresses: ["10.244.0.1"] }],
  });
  expect(await answer).toMatchObject({ status: 503, headers: { "rouse-error": "revision-failed" } });
  await hasEvent("invalid", { reason: "InvalidEndpoint", message: expect.stringContaining("port 70000") });
});
