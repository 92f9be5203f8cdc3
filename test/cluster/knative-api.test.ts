import { afterAll, beforeAll, expect, test } from "bun:test";
import { makeCertificate } from "../support/certificate.ts";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { tally, times } from "../support/request.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace, documents, kubectl } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { appImageByDigest, busyboxImage, canRemoveImages, removeImage } from "./support/images.ts";
import { appService, LIMIT_MS, podsOf, untilPods, untilReady } from "./support/knative.ts";
import { comesToServe, tlsSecret, trusting } from "./support/routes.ts";

const S = "serving.knative.dev";
const ASLEEP = { scaling: { "initial-scale": 0 } };
let ns, other, gateway;

beforeAll(async () => {
  [ns, other] = await Promise.all([createNamespace("knative"), createNamespace("knative-other")]);
  gateway = await installGateway({ namespaces: [ns, other], installFlags: ["--domain", "example.com"] });
}, 300_000);
afterAll(cleanUp);

const hostOf = (name) => `${name}.${ns.name}.example.com`;
const send = (name, path = "/", options = {}) => gateway.request(hostOf(name), path, options);
const object = (kind, name, spec, version = "v1") => ({
  apiVersion: `${S}/${version}`,
  kind,
  metadata: { name },
  spec,
});

async function deploy(name, options) {
  await ns.apply(await appService(name, options));
  return untilReady(ns, "KnativeService", name);
}

test.concurrent("kubectl waits for, lists and describes a Service, and deleting it leaves nothing", async () => {
  await ns.apply(await appService("hello", { scaling: { "min-scale": 1 } }));
  await ns.kubectl("wait", "--for=condition=Ready", "ksvc/hello", `--timeout=${LIMIT_MS}ms`);
  expect(JSON.parse((await send("hello", "/env")).text).env).toMatchObject({
    PORT: "8080",
    K_SERVICE: "hello",
    K_CONFIGURATION: "hello",
    K_REVISION: "hello-00001",
  });

  // The image was loaded onto the node, so it has no digest that `kn service update` could use.
  expect((await ns.get("Revision", "hello-00001")).status.containerStatuses).toEqual([{ name: "user-container" }]);

  const row = (await ns.kubectl("get", "ksvc", "hello", "--no-headers")).trim().split(/\s+/);
  expect(row).toEqual(["hello", `http://${hostOf("hello")}`, "hello-00001", "hello-00001", "True"]);
  await eventually(async () => expect(await ns.kubectl("describe", "ksvc", "hello")).toMatch(/Normal\s+ServiceReady/));
  expect((await ns.get("KnativeService", "hello")).metadata.annotations[`${S}/creator`]).toStartWith("kubectl");
  expect((await podsOf(ns, "hello-00001")).flatMap(({ spec }) => spec.containers.map(({ name }) => name))).toEqual([
    "user-container",
  ]);

  const family = async () =>
    (await ns.kubectl("get", "config,rt,rev,deploy,svc", "-l", `${S}/service=hello`, "-o", "name")).match(/\S+/g);
  expect(await family()).toEqual([
    `configuration.${S}/hello`,
    `route.${S}/hello`,
    `revision.${S}/hello-00001`,
    "deployment.apps/hello-00001-deployment",
    "service/hello",
  ]);
  await ns.delete("KnativeService", "hello");
  await eventually(async () => expect(await family()).toBeNull(), LIMIT_MS);
  expect((await send("hello")).headers["rouse-error"]).toBe("no-route");
});

test.concurrent("an exported manifest is applied again with no conflict, and replaced with no warning", async () => {
  const annotations = { [`${S}/creator`]: "admin", [`${S}/lastModifier`]: "admin" };
  const manifest = documents([await appService("export", { ...ASLEEP, metadata: { annotations } })]);
  const apply = ["apply", "--server-side"];
  for (const command of [apply, apply, ["replace", "--force"]]) {
    await kubectl(["-n", ns.name, ...command, "-f", "-"], manifest);
    expect((await untilReady(ns, "KnativeService", "export")).metadata.annotations).toMatchObject(annotations);
  }
  const { uid } = (await ns.get("KnativeService", "export")).metadata;
  // Events are written in order, so any warning would be there by now.
  await eventually(async () =>
    expect(await ns.events("export")).toContainEqual(
      expect.objectContaining({ reason: "ServiceReady", involvedObject: expect.objectContaining({ uid }) }),
    ),
  );
  expect((await ns.events("export")).filter(({ type }) => type === "Warning")).toEqual([]);
});

test.concurrent("a request is held while the first revision starts", async () => {
  await ns.apply(await appService("first", { env: { START_DELAY_MS: 3_000 } }));
  await gateway.routes(hostOf("first"));
  expect(await send("first")).toMatchObject({ status: 200, json: { revision: "first-00001" } });
});

test.concurrent("traffic is split, and tags answer by host and by header", async () => {
  await deploy("split", ASLEEP);
  const traffic = [
    { revisionName: "split-00001", percent: 50, tag: "old" },
    { percent: 50, tag: "new" },
  ];
  const { status } = await deploy("split", { ...ASLEEP, env: { NAME: "two" }, traffic });
  expect(status.traffic.map(({ url }) => url)).toEqual([
    `http://${hostOf("old-split")}`,
    `http://${hostOf("new-split")}`,
  ]);

  const revisions = async (count, ...request) =>
    tally((await times(count, () => send(...request))).map(({ json }) => json.revision));
  expect(await revisions(60, "split")).toContainAllKeys(["split-00001", "split-00002"]);
  expect(await revisions(20, "old-split")).toEqual({ "split-00001": 20 });
  expect(await revisions(20, "split", "/", { headers: { "Knative-Serving-Tag": "new" } })).toEqual({
    "split-00002": 20,
  });
});

test.concurrent("a cluster-local Service answers only on the internal listener, where its core Service leads", async () => {
  const metadata = { labels: { "networking.knative.dev/visibility": "cluster-local" } };
  const { status } = await deploy("private", { ...ASLEEP, metadata });
  const host = `private.${ns.name}.svc.cluster.local`;
  expect(status.url).toBe(`http://${host}`);
  expect((await gateway.request(host, "/", { via: "internal" })).status).toBe(200);
  expect([(await gateway.request(host, "/")).status, (await send("private")).status]).toEqual([404, 404]);
  expect((await ns.get("Service", "private")).spec.externalName).toBe(
    `rouse-internal.${gateway.home.name}.svc.cluster.local`,
  );
});

test.concurrent("several containers, a volume and probes without ports make a pod that turns Ready", async () => {
  await ns.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "flag" }, data: { up: "yes" } });
  const service = await appService("rich", {
    container: {
      ports: [{ name: "http1", containerPort: 3000 }],
      startupProbe: { tcpSocket: {}, periodSeconds: 1, failureThreshold: 120 },
      readinessProbe: { httpGet: { path: "/health/ready" } },
      livenessProbe: { httpGet: { path: "/health/live" }, timeoutSeconds: 10 },
    },
    volumes: [{ name: "flag", configMap: { name: "flag" } }],
  });
  service.spec.template.spec.containers.push({
    image: await busyboxImage(),
    args: ["sh", "-c", "trap exit TERM; /busybox sleep 600 & wait"],
    volumeMounts: [{ name: "flag", mountPath: "/flag" }],
    readinessProbe: { exec: { command: ["/busybox", "cat", "/flag/up"] }, periodSeconds: 1, timeoutSeconds: 10 },
  });
  await ns.apply(service);
  await untilReady(ns, "KnativeService", "rich");
  expect(JSON.parse((await send("rich", "/env")).text).env.PORT).toBe("3000");
});

test.concurrent("a Configuration and a Route work on their own, and a Revision's annotations can be edited", async () => {
  const { template } = (await appService("unused", ASLEEP)).spec;
  await ns.apply(
    object("Configuration", "bare", { template }),
    object("Route", "front", { traffic: [{ configurationName: "bare", percent: 100 }] }),
  );
  await untilReady(ns, "Route", "front");
  expect((await send("front")).json.revision).toBe("bare-00001");

  await ns.kubectl("annotate", "revision", "bare-00001", "autoscaling.knative.dev/min-scale=2");
  await becomes(
    () => ns.get("Revision", "bare-00001"),
    { status: { actualReplicas: 2, desiredReplicas: 2 } },
    LIMIT_MS,
  );
  await ns.kubectl("annotate", "revision", "bare-00001", "autoscaling.knative.dev/min-scale-");
  await untilPods(ns, "bare-00001", 0);
  expect(await ns.list("Revision", `${S}/configuration=bare`)).toHaveLength(1);
});

test.concurrent("a DomainMapping serves its host, and another namespace can take neither that nor the Service's", async () => {
  const mapping = (host) =>
    object("DomainMapping", host, { ref: { apiVersion: `${S}/v1`, kind: "Service", name: "shop" } }, "v1beta1");
  await other.apply(await appService("shop", { ...ASLEEP, env: { NAME: "theirs" } }), mapping(hostOf("shop")));
  await deploy("shop", { ...ASLEEP, env: { NAME: "ours" } });
  await ns.apply(mapping("shop.test"));
  await untilReady(ns, "DomainMapping", "shop.test");
  expect((await gateway.request("shop.test", "/")).json.name).toBe("ours");
  await other.apply(mapping("shop.test"));
  for (const host of ["shop.test", hostOf("shop")]) {
    await untilReady(other, "DomainMapping", host, { status: "False", reason: "DomainAlreadyClaimed" });
    expect((await gateway.request(host, "/")).json.name).toBe("ours");
  }
});

test.concurrent("a DomainMapping is Ready once its Secret exists, and then wakes its Service over TLS", async () => {
  const certificate = makeCertificate("bank.test");
  const spec = { ref: { apiVersion: `${S}/v1`, kind: "Service", name: "bank" }, tls: { secretName: "bank" } };
  await deploy("bank", ASLEEP);
  await ns.apply(object("DomainMapping", "bank.test", spec, "v1beta1"));
  await untilReady(ns, "DomainMapping", "bank.test", { status: "False", reason: "SecretNotFound" });
  await ns.apply(tlsSecret("bank", certificate));
  expect((await untilReady(ns, "DomainMapping", "bank.test")).status.url).toBe("https://bank.test");
  await comesToServe(gateway, "bank.test", certificate);
  using open = await trusting(gateway, "bank.test", certificate);
  expect(await open.head()).toBe(200);
});

test.concurrent.if(canRemoveImages)(
  "a revision is pinned to its digest at zero, and outlives its tag (needs cluster.sh)",
  async () => {
    const tag = `registry.test/${ns.name}:1`;
    const byDigest = await appImageByDigest(tag);
    await deploy("pinned", { container: { image: tag } });
    await becomes(
      () => ns.get("Deployment", "pinned-00001-deployment"),
      { spec: { replicas: 0, template: { spec: { containers: [{ image: byDigest }] } } } },
      LIMIT_MS,
    );
    expect((await ns.get("Revision", "pinned-00001")).status.containerStatuses[0].imageDigest).toBe(byDigest);
    await removeImage(tag);
    expect((await send("pinned")).status).toBe(200);
    await removeImage(byDigest);
  },
);

test.concurrent.each([
  ["a bad annotation", "typo", { scaling: { metric: "rsp" } }, "metric"],
  [
    "a pod that Kubernetes refuses",
    "greedy",
    { container: { resources: { requests: { cpu: 2 }, limits: { cpu: 1 } } } },
    "cpu limit",
  ],
])("past admission, %s is a False condition, until it is mended", async (_, name, options, cause) => {
  await ns.apply(await appService(name, options));
  await untilReady(ns, "KnativeService", name, { status: "False", message: expect.stringContaining(cause) });
  await eventually(async () => expect((await ns.events(name)).map(({ message }) => message).join()).toContain(cause));
  await deploy(name, ASLEEP);
});

test.concurrent("an object that Knative's controller has written is left alone, with an Event", async () => {
  await deploy("theirs", ASLEEP);
  const status = { observedGeneration: 1, conditions: [{ type: "Ready", status: "Unknown", reason: "Theirs" }] };
  const asKnative = [
    "--subresource=status",
    "--field-manager=controller",
    "--type=merge",
    "-p",
    JSON.stringify({ status }),
  ];
  await kubectl(["-n", ns.name, "patch", "ksvc", "theirs", ...asKnative]);
  await eventually(async () =>
    expect((await ns.events("theirs")).map(({ reason }) => reason)).toContain("ManagedByKnative"),
  );
  expect((await ns.get("KnativeService", "theirs")).status).toMatchObject(status);
});
