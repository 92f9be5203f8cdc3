import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { join } from "node:path";
import { TEAM_VALUES } from "../../install/support.ts";
import { makeCertificate } from "../../support/certificate.ts";
import { eventually } from "../../support/eventually.ts";
import { request } from "../../support/request.ts";
import { tempFolder } from "../../support/temp-folder.ts";
import { cleanUp, onCleanUp } from "../support/clean-up.ts";
import { createNamespace, kubectl } from "../support/cluster.ts";
import { gatewayIn } from "../support/gateway.ts";
import { gatewayImage } from "../support/images.ts";
import { comesToServe, tlsSecret } from "../support/routes.ts";
import { ROOT } from "../support/shell.ts";
import { scaledApp } from "../support/workloads.ts";

const TOKEN = "a-teams-token";
/** As OpenShift would assign: a user that the image does not know. */
const USER = 1_000_680_001;

describe.skipIf(!Bun.which("helm"))("installed with a team's values, with helm on the PATH", () => {
  const certificate = makeCertificate("wildcard", ["web.test"]);
  let home;
  let shop;
  let gateway;
  let notes;

  beforeAll(async () => {
    const restricted = { "pod-security.kubernetes.io/enforce": "restricted" };
    [home, shop] = await Promise.all([createNamespace("team", restricted), createNamespace("shop")]);
    const token = { apiVersion: "v1", kind: "Secret", metadata: { name: "admin" }, stringData: { token: TOKEN } };
    const app = await scaledApp("web");
    app.find(({ kind }) => kind === "Ingress").spec.ingressClassName = home.name;
    await Promise.all([home.apply(token, tlsSecret("wildcard", certificate)), shop.apply(app)]);
    // Other tests share the cluster, which has neither a Prometheus Operator nor a cloud.
    const overrides = {
      image: await gatewayImage(),
      replicas: 1,
      namespaces: [shop.name],
      knative: false,
      gatewayApi: false,
      ingressClass: { name: home.name, default: false },
      service: { nodePorts: { https: null }, loadBalancerSourceRanges: ["0.0.0.0/0"] },
      serviceMonitor: { enabled: false },
      shutdownDelaySeconds: 0,
      resources: { requests: { cpu: "50m" } },
      podSecurityContext: { runAsUser: USER },
    };
    onCleanUp(async () => {
      await kubectl(
        ["delete", "--ignore-not-found", "--wait=false", "-f", "-"],
        await home.helm("get", "manifest", "rouse"),
      );
    });
    using folder = tempFolder({ "overrides.yaml": JSON.stringify(overrides) });
    const files = ["--values", TEAM_VALUES, "--values", folder.pathOf("overrides.yaml")];
    notes = await home.helm("install", "rouse", join(ROOT, "chart"), ...files);
    gateway = await gatewayIn(home);
  });
  afterAll(cleanUp);

  test("the notes name the namespace and the class", () => {
    expect(notes).toContain(`kubectl -n ${home.name} rollout status deployment/rouse`);
    expect(notes).toContain(`ingressClassName: ${home.name}`);
  });

  test("the pod has the team's settings, and wakes an app of its class", async () => {
    const [{ pod }] = await gateway.replicas();
    expect(pod).toMatchObject({
      metadata: { labels: { team: "no" } },
      spec: { imagePullSecrets: [{ name: "registry" }], securityContext: { runAsUser: USER } },
    });
    await eventually(async () => expect((await gateway.request("web.test", "/")).status).toBe(200));
  });

  test("a host with no certificate of its own gets the Secret's", () => comesToServe(gateway, "web.test", certificate));

  test("a scraper finds the metrics through their Service, and needs the token", async () => {
    const address = await eventually(async () => {
      const [{ endpoints, ports }] = await home.list("EndpointSlice", "kubernetes.io/service-name=rouse-metrics");
      return `${endpoints[0].addresses[0]}:${ports.find(({ name }) => name === "metrics").port}`;
    });
    const scrape = (headers) => request(address, address, "/metrics", { headers });
    expect((await scrape({})).status).toBe(401);
    expect((await scrape({ authorization: `Bearer ${TOKEN}` })).text).toContain("# TYPE rouse_");
  });
});
