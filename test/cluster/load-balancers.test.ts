import { afterAll, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { installObjects } from "../../src/platform/kubernetes/install/install.ts";
import { loadValues } from "../../src/platform/kubernetes/install/values-files.ts";
import { makeCertificate } from "../support/certificate.ts";
import { eventually } from "../support/eventually.ts";
import { http2Request, http2Session } from "../support/http2.ts";
import { request, steadyLoad, tally } from "../support/request.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { cleanUp, onCleanUp } from "./support/clean-up.ts";
import { createNamespace, documents, isInstalled, kubectl } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { HAPROXY, startHaproxy } from "./support/haproxy.ts";
import { deploy, LIMIT_MS } from "./support/replicas.ts";
import { applyClusterWide, comesToServe, gatewayApiObject, tlsSecret } from "./support/routes.ts";
import { ROOT } from "./support/shell.ts";

const VALUES = join(ROOT, "values");
const hasGatewayApi = await isInstalled("Gateway");

async function conditionsIn(namespace, service, pod) {
  const [slice] = await namespace.list("EndpointSlice", `kubernetes.io/service-name=${service}`);
  return slice.endpoints.find(({ targetRef }) => targetRef.uid === pod.metadata.uid)?.conditions;
}

afterAll(cleanUp);

test.concurrent("the API server accepts the Service and Deployment of each file in values/", async () => {
  const home = await createNamespace("values");
  const files = readdirSync(VALUES);
  const made = await Promise.all(files.map((file) => loadValues([join(VALUES, file)], { image: "rouse:1" })));
  const changed = made
    .flatMap((values) => installObjects({ ...values, namespace: home.name }))
    .filter(({ kind, metadata }) => metadata.name === "rouse" && /^(Service|Deployment)$/.test(kind));
  const answer = await kubectl(["create", "--dry-run=server", "-o", "name", "-f", "-"], documents(changed));
  expect(answer.trim().split("\n")).toEqual(files.flatMap(() => ["service/rouse", "deployment.apps/rouse"]));
});

if (!HAPROXY) console.warn("skipping the rolling restart behind a load balancer: haproxy is not installed");

test.concurrent.skipIf(!HAPROXY)(
  "a rolling restart behind HAProxy with the PROXY protocol fails no request",
  async () => {
    // The balancer is slower to give a pod up than the 5 s for which one accepts by default.
    const balancer = await startHaproxy({ healthPath: "/rouse-health", noticeSeconds: 7 });
    using folder = tempFolder();
    const trustedProxies = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];
    folder.write("own.yaml", JSON.stringify({ trustedProxies, servicePerGateway: hasGatewayApi }));
    const apps = await createNamespace("balanced");
    const installFlags = ["--values", join(VALUES, "aws.yaml"), "--values", join(folder.path, "own.yaml")];
    const gateway = await installGateway({ namespaces: [apps], installFlags });
    // The pods would otherwise wait out the three minutes of their delay.
    onCleanUp(() =>
      gateway.home.kubectl("delete", "deployments,replicasets,pods", "--all", "--grace-period=1", "--wait=false"),
    );
    if (hasGatewayApi) {
      await applyClusterWide(gatewayApiObject("GatewayClass", apps.name, { controllerName: "rouse.dev/gateway" }));
      const listeners = [{ name: "http", port: 80, protocol: "HTTP" }];
      await apps.apply(gatewayApiObject("Gateway", "edge", { gatewayClassName: apps.name, listeners }));
    }
    const certificate = makeCertificate("web.test");
    await apps.apply(tlsSecret("web", certificate));
    await deploy(gateway, apps, "web", { scaling: { "min-scale": 1 } });
    await apps.patch("Ingress", "web", { spec: { tls: [{ hosts: ["web.test"], secretName: "web" }] } });
    const [old] = await gateway.replicas();
    await comesToServe(old, "web.test", certificate);
    async function registerReady() {
      for (const { pod } of await gateway.replicas()) await balancer.register(pod.status.podIP);
    }
    await registerReady();

    const headers = { "x-forwarded-for": "192.0.2.66" };
    const outcome = ({ status, text }) => ({
      status: status === 200 ? JSON.parse(text).headers["x-forwarded-for"] : status,
    });
    await using plain = steadyLoad(
      () => request(`${balancer.host}:8080`, "web.test", "/", { headers }).then(outcome),
      2,
    );
    await using secure = steadyLoad(async () => {
      using session = http2Session(`https://${balancer.host}:8443`, { servername: "web.test", ca: certificate.cert });
      return outcome(await http2Request(session, { ":path": "/", ":authority": "web.test", ...headers }));
    }, 2);

    await gateway.home.kubectl("rollout", "restart", "deployment/rouse");
    await eventually(async () => {
      await registerReady();
      expect(await balancer.health()).toEqual(["DOWN", "UP"]);
    }, LIMIT_MS);

    // With `externalTrafficPolicy: Local`, a node sends to a terminating pod only for as long as that is serving.
    const stopping = { ready: false, serving: true, terminating: true };
    expect(await conditionsIn(gateway.home, "rouse", old.pod)).toEqual(stopping);
    if (hasGatewayApi)
      await eventually(async () => expect(await conditionsIn(apps, "edge-rouse", old.pod)).toEqual(stopping));
    for (const load of [plain, secure]) {
      const answers = await load.stop();
      expect(tally(answers.map(({ status }) => status))).toEqual({ "127.0.0.1": answers.length });
    }
  },
);
