import { describe, expect, test } from "bun:test";
import { keyOf, refOf } from "../../../src/model/object.ts";
import { Router } from "../../../src/router/router.ts";
import { World } from "../knative/support.ts";
import { object, plan, service } from "./support.ts";

const NGINX = "nginx.ingress.kubernetes.io/";
const GROUP = "gateway.networking.k8s.io";
const CHALLENGE = "/.well-known/acme-challenge/LoqXcYV8q5ONbJQxbmR7SCTNo3tiAXDfowyjxAjEuX0";
const SOLVER = "cm-acme-http-solver-x7k2p";

// These have the fields that cert-manager's HTTP-01 solver writes.
const labels = { "acme.cert-manager.io/http01-solver": "true" };
const solverService = service(
  SOLVER,
  { type: "NodePort", selector: labels, ports: [{ name: "http", port: 8089, targetPort: 8089 }] },
  { labels, annotations: { "auth.istio.io/8089": "NONE" } },
);
const solverPath = (pathType) => ({
  path: CHALLENGE,
  pathType,
  backend: { service: { name: SOLVER, port: { number: 8089 } } },
});
function solverIngress(pathType, spec, annotations, host = "shop.test") {
  const rules = [{ host, http: { paths: [solverPath(pathType)] } }];
  const allowAll = { [`${NGINX}whitelist-source-range`]: "0.0.0.0/0,::/0" };
  return object("Ingress", SOLVER, { ...spec, rules }, { labels, annotations: { ...allowAll, ...annotations } });
}
const parentRefs = [{ group: GROUP, kind: "Gateway", name: "public" }];
const solverRoute = object("HTTPRoute", SOLVER, {
  parentRefs,
  hostnames: ["shop.test"],
  rules: [
    {
      matches: [{ path: { type: "Exact", value: CHALLENGE } }],
      backendRefs: [{ group: "", kind: "Service", name: SOLVER, namespace: "team", port: 8089, weight: 1 }],
    },
  ],
});

const appPath = { path: "/", pathType: "Prefix", backend: { service: { name: "web", port: { number: 80 } } } };
function appIngress(paths, annotations = { "rouse.dev/https-redirect": "true" }) {
  const tls = [{ hosts: ["shop.test"], secretName: "not-issued-yet" }];
  const spec = { ingressClassName: "rouse", tls, rules: [{ host: "shop.test", http: { paths } }] };
  return object("Ingress", "web", spec, { annotations });
}
const redirect = { type: "RequestRedirect", requestRedirect: { scheme: "https", statusCode: 301 } };
const appRoute = object("HTTPRoute", "web", { parentRefs, hostnames: ["shop.test"], rules: [{ filters: [redirect] }] });
const certificateRefs = [{ group: "", kind: "Secret", name: "not-issued-yet" }];
const OTHERS = [
  solverService,
  service("web"),
  object("GatewayClass", "ours", { controllerName: "rouse.dev/gateway" }),
  object("Gateway", "public", {
    gatewayClassName: "ours",
    listeners: [
      { name: "http", port: 80, protocol: "HTTP" },
      { name: "https", port: 443, protocol: "HTTPS", hostname: "shop.test", tls: { certificateRefs } },
    ],
  }),
];

/** The first target for the challenge, and for the application's own page, over plain HTTP. */
function targets(...subjects) {
  const router = new Router();
  for (const it of subjects) router.replace(keyOf(refOf(it.kind, it)), plan(it, OTHERS).routes);
  const match = (target) => router.match({ entrance: "http", host: "shop.test", method: "GET", target, header() {} });
  return [CHALLENGE, "/"].map((target) => match(target).targets[0]);
}
const SOLVED = [{ backend: { revision: `Service/team/${SOLVER}` } }, { redirect: { scheme: "https" } }];

test.each([
  ["an exact path and a class name", solverIngress("Exact", { ingressClassName: "rouse" })],
  [
    "the older path type and class annotation",
    solverIngress("ImplementationSpecific", {}, { "kubernetes.io/ingress.class": "rouse" }),
  ],
  ["an HTTPRoute", solverRoute],
])("a solver with %s is served beside a redirect, with no Warning", (_, solver) => {
  expect(targets(appIngress([appPath]), solver)).toMatchObject(SOLVED);
  expect(targets(appRoute, solver)).toMatchObject(SOLVED);
  expect(plan(solver, OTHERS).reasons).toEqual([]);
});

test.each(["Exact", "ImplementationSpecific"])(
  "a solver's %s path in the application's own Ingress is served",
  (type) => {
    expect(targets(appIngress([solverPath(type), appPath]))).toMatchObject(SOLVED);
  },
);

test.each(["shop.test", "hello.ns.example.com"])("a solver is served beside Knative's route for %s", async (host) => {
  const world = await World.start();
  await world.release("app:1");
  const ref = { apiVersion: "serving.knative.dev/v1", kind: "Service", name: "hello" };
  await world.apply("DomainMapping", "shop.test", { ref, tls: { secretName: "not-issued-yet" } });
  const [solver, backend] = [solverIngress("Exact", { ingressClassName: "rouse" }, {}, host), solverService].map(
    (it) => ({ ...it, metadata: { ...it.metadata, namespace: "ns" } }),
  );
  expect(world.router.replace("solver", plan(solver, [backend]).routes)).toEqual([]);
  const route = world.router.match({ entrance: "http", host, method: "GET", target: CHALLENGE, header() {} });
  expect([route.targets[0].backend.revision, world.split(host)]).toEqual([
    `Service/ns/${SOLVER}`,
    { "hello-00001": 100 },
  ]);
});

describe("an annotation of ingress-nginx", () => {
  function isServed(annotations) {
    const prefixed = Object.fromEntries(Object.entries(annotations).map(([name, value]) => [NGINX + name, value]));
    return plan(appIngress([appPath], prefixed), OTHERS).routes[0]?.targets[0].backend !== undefined;
  }

  test.each([
    { "whitelist-source-range": "0.0.0.0/0" },
    { "allowlist-source-range": " ::/0 ,\n 0.0.0.0/0, " },
    { "allowlist-source-range": "10.0.0.0/8,0.0.0.0/0,0::0/0" },
    { "allowlist-source-range": "128.0.0.0/1,0.0.0.0/2,64.0.0.0/2" },
    { "allowlist-source-range": "192.0.2.1/0" },
    { "allowlist-source-range": " , " },
    { "denylist-source-range": "," },
    { "denylist-source-range": "[]" },
    { "auth-type": "off" },
    { "auth-type": "None" },
    { "auth-url": "false" },
    { "auth-tls-secret": "team/ca", "auth-tls-verify-client": "off" },
    { "ssl-passthrough": "0" },
  ])("that protects nothing does not stop requests: %j", (annotations) => expect(isServed(annotations)).toBe(true));

  test.each([
    { "allowlist-source-range": "0.0.0.0" },
    { "allowlist-source-range": "0.0.0.0/1" },
    { "allowlist-source-range": "0.0.0.0/1,128.0.0.0/2" },
    { "allowlist-source-range": "10.0.0.0/8,::/0" },
    { "allowlist-source-range": "::/0" },
    { "allowlist-source-range": "0.0.0.0/" },
    { "allowlist-source-range": "0.0.0.0/0,office" },
    { "allowlist-source-range": "10.0.0.0/8", "whitelist-source-range": "0.0.0.0/0" },
    { "allowlist-source-range": "0.0.0.0/0", "denylist-source-range": "192.0.2.0/24" },
    { "allowlist-source-range": "0.0.0.0/0", "auth-type": "basic" },
    { "denylist-source-range": "0.0.0.0/0" },
    { "auth-tls-secret": "team/ca", "auth-tls-verify-client": "optional" },
    { "ssl-passthrough": "1" },
    { "backend-protocol": " https " },
    { canary: "True" },
  ])("that does restrict fails closed: %j", (annotations) => expect(isServed(annotations)).toBe(false));
});
