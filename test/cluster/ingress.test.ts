import { afterAll, beforeAll, expect, test } from "bun:test";
import { makeCertificate } from "../support/certificate.ts";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { tally, times } from "../support/request.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import {
  applyClusterWide,
  assignAddress,
  comesToAnswer,
  comesToServe,
  eventAppears,
  plainApp,
  tlsSecret,
  trusting,
  whoAnswers,
} from "./support/routes.ts";
import { scaledApp } from "./support/workloads.ts";

let team;
let other;
let gateway;

beforeAll(async () => {
  [team, other] = await Promise.all([createNamespace("ingress"), createNamespace("ingress-other")]);
  await team.apply(await plainApp("red"), await plainApp("blue"));
  await other.apply(await plainApp("green"));
  gateway = await installGateway({ namespaces: [team, other], replicas: 2, installFlags: ["--domain", "example.com"] });
}, 400_000);
afterAll(cleanUp);

const backend = (name, port = { number: 80 }) => ({ service: { name, port } });

/** Each path is `[path, backend, pathType]`. */
function ingress(name, host, paths, { annotations, ...spec } = {}) {
  const http = { paths: paths.map(([path, backend, pathType = "Prefix"]) => ({ path, pathType, backend })) };
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { name, annotations },
    spec: { ingressClassName: "rouse", rules: [{ host, http }], ...spec },
  };
}

/** Waits for each replica, since the Service may pick either. */
async function everywhere(check) {
  const replicas = await gateway.replicas();
  expect(replicas).toHaveLength(2);
  await Promise.all(replicas.map(check));
}
const allAnswer = (want, ...question) => everywhere((replica) => comesToAnswer(want, replica, ...question));

test.concurrent("the three path types, named and numbered ports, and paths that could escape", async () => {
  await team.apply(
    ingress("paths", "paths.test", [
      ["/a", backend("red")],
      ["/a/exact", backend("blue", { name: "http" }), "Exact"],
      ["/specific", backend("blue"), "ImplementationSpecific"],
    ]),
  );
  await allAnswer("red", "paths.test", "/a");
  const want = {
    "/a/b": "red",
    "/ab": 404,
    "/a/exact": "blue",
    "/a/exact/": "red",
    "/specific/x": "blue",
    "/a/..%2fadmin": 400,
    "/a/%65xact": 400,
  };
  for (const [path, who] of Object.entries(want)) {
    expect([path, await whoAnswers(gateway, "paths.test", path)]).toEqual([path, who]);
  }
  const target = "/a/refs%2fheads%2fmain?x=%2B";
  const { json } = await gateway.request("Paths.TEST:80", target);
  expect(json).toMatchObject({ url: target, headers: { host: "Paths.TEST:80" } });
});

test.concurrent("a wildcard covers one label, and yields to a name", async () => {
  await team.apply(
    ingress("wild", "*.wild.test", [["/", backend("red")]]),
    ingress("named", "b.wild.test", [["/", backend("blue")]]),
  );
  await allAnswer("red", "a.wild.test");
  await allAnswer("blue", "b.wild.test");
  expect([await whoAnswers(gateway, "a.b.wild.test"), await whoAnswers(gateway, "wild.test")]).toEqual([404, 404]);
});

test.concurrent("an Ingress is served while its class is ours, and shows our address", async () => {
  const classed = (ingressClassName) =>
    ingress("classed", "classed.test", [["/", backend("red")]], { ingressClassName });
  const addresses = async () => (await team.get("Ingress", "classed")).status.loadBalancer.ingress;
  await assignAddress(gateway, "192.0.2.10");
  await team.apply(classed("rouse"));
  await allAnswer("red", "classed.test");
  await becomes(addresses, [{ ip: "192.0.2.10" }]);
  await team.apply(classed("someone-else"));
  await allAnswer(404, "classed.test");
  await eventually(async () => expect(await addresses()).toBeUndefined());
});

test.concurrent("a missing backend gives 500 and an Event until it appears", async () => {
  await team.apply(ingress("early", "early.test", [["/", backend("late")]]));
  await allAnswer(500, "early.test");
  await eventAppears(team, "early", "BackendNotFound", "late");
  const spec = { selector: { app: "red" }, ports: [{ port: 80, targetPort: 8080 }] };
  await team.create("Service", { metadata: { name: "late" }, spec });
  await allAnswer("red", "early.test");
});

test.concurrent("a Service with no selector is routed by its EndpointSlices", async () => {
  await team.create("Service", { metadata: { name: "manual" }, spec: { ports: [{ name: "web", port: 80 }] } });
  const [pod] = await becomes(() => team.pods("app=blue"), [{ status: { phase: "Running" } }]);
  await team.create("EndpointSlice", {
    metadata: { name: "manual", labels: { "kubernetes.io/service-name": "manual" } },
    addressType: "IPv4",
    ports: [{ name: "web", port: 8080 }],
    endpoints: [{ addresses: [pod.status.podIP] }],
  });
  await team.apply(ingress("manual", "manual.test", [["/", backend("manual")]]));
  await allAnswer("blue", "manual.test");
});

test.concurrent("a headless Service's port that never opens holds only its own requests", async () => {
  const ports = [8080, 8081].map((port) => ({ name: `port-${port}`, port }));
  const spec = { clusterIP: "None", selector: { app: "red" }, ports };
  await team.create("Service", { metadata: { name: "headless" }, spec });
  const paths = ports.map(({ name }) => [`/${name}`, backend("headless", { name })]);
  await team.apply(ingress("headless", "headless.test", paths));
  await allAnswer("red", "headless.test", "/port-8080");
  const held = whoAnswers(gateway, "headless.test", "/port-8081");
  await eventually(async () => {
    const revisions = await Promise.all((await gateway.replicas()).map((it) => it.revision(team, "headless")));
    expect(revisions.map(({ queued }) => queued)).toContain(1);
  });
  await allAnswer("red", "headless.test", "/port-8080");
  await team.patch("Service", "headless", { spec: { ports: [ports[0], { ...ports[1], targetPort: 8080 }] } });
  expect(await held).toBe("red");
});

test.concurrent("an Ingress that relies on ingress-nginx for authentication is not served without it", async () => {
  const guarded = (annotations) => ingress("guarded", "guarded.test", [["/admin", backend("red")]], { annotations });
  await team.apply(
    guarded({ "nginx.ingress.kubernetes.io/auth-type": "basic" }),
    ingress("unguarded", "guarded.test", [["/", backend("red")]]),
  );
  await allAnswer("red", "guarded.test");
  await allAnswer(500, "guarded.test", "/admin");
  await eventAppears(team, "guarded", "UnsupportedAnnotation", "auth-type");
  await team.apply(guarded({}));
  await allAnswer("red", "guarded.test", "/admin");
});

test.concurrent("certificates are chosen by SNI, renewed live, and survive a broken renewal", async () => {
  const [first, second, wild] = [["tls.test"], ["tls.test"], ["*.tls.test"]].map((hosts, index) =>
    makeCertificate(`certificate-${index}`, hosts),
  );
  const secured = (name, host) =>
    ingress(name, host, [["/", backend("red")]], { tls: [{ hosts: [host], secretName: name }] });
  await team.apply(secured("tls", "tls.test"), secured("tls-wild", "*.tls.test"), tlsSecret("tls-wild", wild));
  await eventAppears(team, "tls", "SecretNotFound");
  await team.apply(tlsSecret("tls", first));
  await everywhere((replica) => comesToServe(replica, "tls.test", first));
  await everywhere((replica) => comesToServe(replica, "a.tls.test", wild));

  using open = await trusting(gateway, "tls.test", first);
  expect(await open.head()).toBe(200);
  await team.apply(tlsSecret("tls", second));
  await everywhere((replica) => comesToServe(replica, "tls.test", second));
  expect(await open.head()).toBe(200);

  await team.apply(tlsSecret("tls", { cert: first.cert, key: second.key }));
  await eventAppears(team, "tls", "InvalidCertificate", "not the certificate's key");
  await everywhere((replica) => comesToServe(replica, "tls.test", second));
});

test.concurrent("an HTTP-01 solver works beside a sleeping application that redirects to HTTPS", async () => {
  const challenge = "/.well-known/acme-challenge/token";
  const certificate = makeCertificate("shop.test");
  const [deployment, service] = await scaledApp("shop");
  await team.apply(
    deployment,
    service,
    ingress("shop", "shop.test", [["/", backend("shop")]], {
      annotations: { "rouse.dev/https-redirect": "true" },
      tls: [{ hosts: ["shop.test"], secretName: "shop" }],
    }),
    ingress("cm-acme-http-solver", "shop.test", [[challenge, backend("blue"), "ImplementationSpecific"]], {
      ingressClassName: undefined,
      annotations: {
        "kubernetes.io/ingress.class": "rouse",
        "nginx.ingress.kubernetes.io/whitelist-source-range": "0.0.0.0/0,::/0",
      },
    }),
  );
  await allAnswer("blue", "shop.test", challenge);
  await allAnswer(308, "shop.test");
  expect((await gateway.request("shop.test:80", "/cart?a=%2B")).headers.location).toBe("https://shop.test/cart?a=%2B");
  expect(await team.replicas("shop")).toBe(0);
  await team.apply(tlsSecret("shop", certificate));
  await comesToServe(gateway, "shop.test", certificate);
});

test.concurrent("every replica gives a contested route to the oldest object, and the loser is told", async () => {
  await other.apply(ingress("z-older", "contested.test", [["/", backend("green")]]));
  await allAnswer("green", "contested.test");
  // Ages are in whole seconds.
  await Bun.sleep(1_100);
  const paths = ["/", "/own"].map((path) => [path, backend("red")]);
  await team.apply(ingress("a-newer", "contested.test", paths));
  await eventAppears(team, "a-newer", "RouteConflict", `${other.name}/z-older`);
  await allAnswer("red", "contested.test", "/own");
  expect(tally(await times(20, () => whoAnswers(gateway, "contested.test")))).toEqual({ green: 20 });
  await other.delete("Ingress", "z-older");
  await allAnswer("red", "contested.test");
});

test.concurrent("a namespace's own hosts are its own, however late it comes", async () => {
  const host = `app.${team.name}.example.com`;
  await other.apply(
    ingress("thief", host, [["/", backend("green")]]),
    ingress("net", "*.example.com", [["/", backend("green")]]),
  );
  await eventAppears(other, "thief", "HostReserved", team.name);
  await team.apply(ingress("owner", host, [["/app", backend("red")]]));
  await allAnswer("red", host, "/app");
  await allAnswer("green", "free.example.com");
  expect(await whoAnswers(gateway, host, "/")).toBe(404);
});

test("an Ingress with no class is served once our class is the default, and its default backend takes the rest", async () => {
  const spec = { ingressClassName: undefined, defaultBackend: backend("blue") };
  await team.apply(ingress("classless", "classless.test", [["/a", backend("red")]], spec));
  expect(await whoAnswers(gateway, "classless.test", "/a")).toBe(404);
  await applyClusterWide({
    apiVersion: "networking.k8s.io/v1",
    kind: "IngressClass",
    metadata: { name: team.name, annotations: { "ingressclass.kubernetes.io/is-default-class": "true" } },
    spec: { controller: "rouse.dev/gateway" },
  });
  await allAnswer("red", "classless.test", "/a");
  await allAnswer("blue", "classless.test", "/b");
  await allAnswer("blue", "unknown.test");
});

test("a backend that did not opt in has never been written to", async () => {
  const objects = [
    await team.get("Deployment", "red"),
    await team.get("Service", "red"),
    ...(await team.pods("app=red")),
  ];
  expect(objects).toHaveLength(3);
  expect(objects.flatMap(({ metadata }) => metadata.managedFields.map(({ manager }) => manager))).not.toContain(
    "rouse",
  );
});
