// One gateway for the whole of a cluster that starts with no CRDs. The tests follow on from each other.
import { afterAll, expect, test } from "bun:test";
import { customResourceDefinitions } from "../../../src/platform/kubernetes/install/crds.ts";
import { ASLEEP, becomes } from "../../support/reports.ts";
import { cleanUp } from "../support/clean-up.ts";
import { createNamespace, documents, isInstalled, KUBECONFIG, kubectl, Namespace } from "../support/cluster.ts";
import { installObjects, startGateway } from "../support/gateway.ts";
import { appImage } from "../support/images.ts";
import { CLUSTER_SH, ROOT, run } from "../support/shell.ts";
import { scaledApp } from "../support/workloads.ts";

afterAll(cleanUp);

const namespace = await createNamespace("bare");
await namespace.apply((await installObjects("unused")).filter(({ kind }) => kind === "IngressClass"));
const gateway = await startGateway({ namespaces: [], home: namespace });

async function expectWakes(name) {
  await namespace.apply(await scaledApp(name));
  await gateway.routes(`${name}.test`);
  expect((await gateway.request(`${name}.test`)).status).toBe(200);
}

test("it serves an Ingress with no custom resource installed, and complains of nothing", async () => {
  expect([await isInstalled("KnativeService"), await isInstalled("HTTPRoute")]).toEqual([false, false]);
  await expectWakes("first");
  expect(gateway.lines.filter((line) => /"level":"(warn|error)"/.test(line))).toEqual([]);
});

test("its watches survive a restart of the API server", async () => {
  await run([CLUSTER_SH, "stop-api"]);
  await becomes(
    () => gateway.logs(),
    expect.arrayContaining([expect.stringContaining("cannot reach the Kubernetes API")]),
  );
  await run([CLUSTER_SH, "start-api"]);
  await expectWakes("second");
  await becomes(() => gateway.revision(namespace, "first"), ASLEEP, 90_000);
  expect(await namespace.replicas("first")).toBe(0);
});

test("it takes up custom resources that are installed while it runs", async () => {
  await kubectl(["apply", "-f", "-"], documents(customResourceDefinitions()));
  await kubectl(["wait", "--for=condition=Established", "customresourcedefinitions", "--all"]);
  const spec = { template: { spec: { containers: [{ image: await appImage() }] } } };
  await namespace.apply({ apiVersion: "serving.knative.dev/v1", kind: "Service", metadata: { name: "hello" }, spec });
  await namespace.kubectl("wait", "--for=condition=Ready", "--timeout=90s", "ksvc/hello");
  expect((await gateway.request(`hello.${namespace.name}.localhost`)).status).toBe(200);
});

test.skipIf(!Bun.which("helm"))("with helm on the PATH, a second release leaves the CRDs to the first", async () => {
  const [system, internal] = [new Namespace("rouse-system"), new Namespace("rouse-internal")];
  const release = (home, ...flags) =>
    home.helm("upgrade", "--install", "rouse", `${ROOT}/chart`, "--create-namespace", "--set=image=unused", ...flags);
  const hasCrds = async (home) => (await home.helm("get", "manifest", "rouse")).includes("CustomResourceDefinition");
  const second = () => release(internal, "--set=ingressClass.name=internal");
  await release(system, "--take-ownership");
  await second();
  expect([await hasCrds(system), await hasCrds(internal)]).toEqual([true, false]);

  await system.helm("uninstall", "rouse", "--no-hooks");
  const manual = await Bun.file(`${ROOT}/docs/reference/installation.md`).text();
  const [, handOver] = /^### Knative's CRDs.*?^```sh\n(.*?)^```/ms.exec(manual);
  await run(["sh", "-ec", handOver], { env: { KUBECONFIG } });
  await second();
  expect(await hasCrds(internal)).toBe(true);
  expect(await namespace.get("KnativeService", "hello")).toBeDefined();
});
