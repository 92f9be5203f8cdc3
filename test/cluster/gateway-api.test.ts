import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { promisify } from "node:util";
import { credentials, status as grpcStatus, Metadata } from "@grpc/grpc-js";
import { makeCertificate } from "../support/certificate.ts";
import { summary } from "../support/conditions.ts";
import { eventually } from "../support/eventually.ts";
import { Echo } from "../support/grpc.ts";
import { becomes } from "../support/reports.ts";
import { tally, times } from "../support/request.ts";
import { envOf } from "../support/workload.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace, isInstalled, kubectl } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { appImage } from "./support/images.ts";
import {
  applyClusterWide,
  assignAddress,
  comesToAnswer,
  comesToServe,
  eventAppears,
  gatewayApiObject as object,
  plainApp,
  reachesReplicas,
  tlsSecret,
  whoAnswers,
} from "./support/routes.ts";
import { scaledApp } from "./support/workloads.ts";

const GROUP = "gateway.networking.k8s.io";
const HTTP = { name: "http", port: 80, protocol: "HTTP" };

let team;
let other;
let gateway;

const to = (name, more) => ({ name, port: 80, ...more });
const gatewayOf = (name, listeners) => object("Gateway", name, { gatewayClassName: team.name, listeners });
const route = (name, rules, spec) =>
  object("HTTPRoute", name, { parentRefs: [{ name: "edge" }], hostnames: [`${name}.test`], rules, ...spec });
const grant = (name, fromKind, kind) =>
  object("ReferenceGrant", name, {
    from: [{ group: GROUP, kind: fromKind, namespace: team.name }],
    to: [{ group: "", kind }],
  });

function routeShows(name, want, { namespace = team, kind = "HTTPRoute" } = {}) {
  return becomes(async () => {
    const { metadata, status } = await namespace.get(kind, name);
    const [{ controllerName, conditions }] = status.parents;
    expect([controllerName, conditions[0].observedGeneration]).toEqual(["rouse.dev/gateway", metadata.generation]);
    return summary(conditions);
  }, want);
}

function listenersShow(name, want) {
  return becomes(async () => {
    const { listeners } = (await team.get("Gateway", name)).status;
    return listeners.map(({ attachedRoutes, conditions }) => ({ attachedRoutes, ...summary(conditions) }));
  }, want);
}

/** Stands in for the real CRD, which a cluster may lack, as an older release has it. Returns the API version. */
async function installBackendTlsPolicies() {
  if (await isInstalled("BackendTLSPolicy")) return `${GROUP}/v1`;
  const name = `backendtlspolicies.${GROUP}`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  await applyClusterWide({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name, annotations: { "api-approved.kubernetes.io": "unapproved, for a test" } },
    spec: {
      group: GROUP,
      scope: "Namespaced",
      names: { kind: "BackendTLSPolicy", plural: "backendtlspolicies" },
      versions: [{ name: "v1alpha3", served: true, storage: true, schema, subresources: { status: {} } }],
    },
  });
  await kubectl(["wait", "--for=condition=Established", `customresourcedefinition/${name}`]);
  return `${GROUP}/v1alpha3`;
}

describe.skipIf(!(await isInstalled("HTTPRoute")))("Gateway API (needs its CRDs)", () => {
  beforeAll(async () => {
    [team, other] = await Promise.all([createNamespace("gateway-api"), createNamespace("gateway-api-other")]);
    await applyClusterWide(object("GatewayClass", team.name, { controllerName: "rouse.dev/gateway" }));
    await team.apply(await plainApp("red"), await plainApp("blue"), gatewayOf("edge", [HTTP]));
    await other.apply(await plainApp("green"));
    gateway = await installGateway({ namespaces: [team, other] });
  }, 400_000);
  afterAll(cleanUp);

  test.concurrent("the class and the Gateway are accepted, with the Service's address", async () => {
    await kubectl(["wait", "--for=condition=Accepted", `gatewayclass/${team.name}`]);
    const features = "jsonpath={.status.supportedFeatures[*].name}";
    expect(await kubectl(["get", `gatewayclass/${team.name}`, "-o", features])).toContain("ListenerSet");
    await assignAddress(gateway, "192.0.2.20");
    const addresses = [{ type: "IPAddress", value: "192.0.2.20" }];
    const { status } = await becomes(() => team.get("Gateway", "edge"), { status: { addresses } });
    expect(summary(status.conditions)).toEqual({
      Accepted: "True Accepted",
      Programmed: "True Programmed",
      ResolvedRefs: "True ResolvedRefs",
    });
    expect(status.listeners[0].supportedKinds.map(({ kind }) => kind)).toEqual(["HTTPRoute", "GRPCRoute"]);
  });

  test.concurrent("a ListenerSet's listener takes its host from the Gateway's, until it is no longer allowed", async () => {
    const allowing = (from) => {
      const parent = gatewayOf("sets", [{ ...HTTP, hostname: "*.sets.test" }]);
      return { ...parent, spec: { ...parent.spec, allowedListeners: { namespaces: { from } } } };
    };
    const listeners = [{ ...HTTP, hostname: "green.sets.test" }];
    const attached = (name, parent) =>
      route("sets", [{ backendRefs: [to(name)] }], { parentRefs: [parent], hostnames: [] });
    await team.apply(allowing("All"), attached("red", { name: "sets" }));
    await other.apply(object("ListenerSet", "green", { parentRef: { name: "sets", namespace: team.name }, listeners }));
    await comesToAnswer("red", gateway, "red.sets.test");
    await comesToAnswer(404, gateway, "green.sets.test");
    await other.apply(attached("green", { kind: "ListenerSet", name: "green" }));
    await comesToAnswer("green", gateway, "green.sets.test");
    const setShows = (want) =>
      becomes(async () => {
        const { conditions, listeners } = (await other.get("ListenerSet", "green")).status;
        return { ...summary(conditions), attached: listeners?.[0].attachedRoutes ?? 0 };
      }, want);
    await setShows({ Accepted: "True Accepted", Programmed: "True Programmed", attached: 1 });
    await becomes(() => team.get("Gateway", "sets"), { status: { attachedListenerSets: 1 } });

    await team.apply(allowing("Same"));
    await comesToAnswer("red", gateway, "green.sets.test");
    await setShows({ Accepted: "False NotAllowed", attached: 0 });
    await becomes(() => team.get("Gateway", "sets"), { status: { attachedListenerSets: 0 } });
  });

  test.concurrent("path, method, header and query matches take their precedence", async () => {
    const when = (name, match) => ({ matches: [match], backendRefs: [to(name)] });
    const path = { value: "/a" };
    await team.apply(
      route("matches", [
        when("red", { path }),
        when("blue", { path, queryParams: [{ name: "q", value: "1" }] }),
        when("red", { path, headers: [{ name: "X-Version", value: "2" }] }),
        when("blue", { path, method: "POST" }),
        when("red", { path: { value: "/a/b" } }),
        when("blue", { path: { type: "Exact", value: "/a/b" } }),
      ]),
    );
    await routeShows("matches", { Accepted: "True Accepted", ResolvedRefs: "True ResolvedRefs" });
    const headers = { "x-VERSION": "2" };
    const cases = [
      ["red", "/a"],
      ["blue", "/a?q=1"],
      ["red", "/a?q=1", { headers }],
      ["blue", "/a", { headers, method: "POST" }],
      ["red", "/a/b/c", { method: "POST" }],
      ["blue", "/a/b"],
      [404, "/b"],
    ];
    const answers = await Promise.all(cases.map(([, ...question]) => whoAnswers(gateway, "matches.test", ...question)));
    expect(answers).toEqual(cases.map(([want]) => want));
  });

  test.concurrent("weights split the traffic, and a missing backend's share gets 500", async () => {
    const weighted = Object.entries({ red: 3, absent: 1, blue: 0 }).map(([name, weight]) => to(name, { weight }));
    await team.apply(route("weights", [{ backendRefs: weighted }]));
    await routeShows("weights", { Accepted: "True Accepted", ResolvedRefs: "False BackendNotFound" });
    const counts = tally(await times(400, () => whoAnswers(gateway, "weights.test")));
    expect(Object.keys(counts).sort()).toEqual(["500", "red"]);
    // Six standard deviations each way.
    expect(counts.red).toBeWithin(248, 353);
  });

  test.concurrent("headers are edited, URLs rewritten and requests redirected", async () => {
    const pair = (name, value) => [{ name, value }];
    const prefix = (replacePrefixMatch) => ({ type: "ReplacePrefixMatch", replacePrefixMatch });
    const requestHeaderModifier = { set: pair("X-Set", "new"), add: pair("X-Add", "b"), remove: ["X-Remove"] };
    const responseHeaderModifier = { set: pair("X-Served-By", "red"), remove: ["X-Instance"] };
    const requestRedirect = { scheme: "https", hostname: "new.test", statusCode: 301, path: prefix("/new") };
    await team.apply(
      route("filters", [
        {
          matches: [{ path: { value: "/api" } }],
          filters: [
            { type: "RequestHeaderModifier", requestHeaderModifier },
            { type: "URLRewrite", urlRewrite: { hostname: "inner.test", path: prefix("/v2") } },
          ],
          backendRefs: [to("red", { filters: [{ type: "ResponseHeaderModifier", responseHeaderModifier }] })],
        },
        { matches: [{ path: { value: "/old" } }], filters: [{ type: "RequestRedirect", requestRedirect }] },
      ]),
    );
    await comesToAnswer("red", gateway, "filters.test", "/api");
    const sent = { "x-set": "old", "x-add": "a", "x-remove": "gone" };
    const { json, headers } = await gateway.request("filters.test", "/api/a%2fb?c", { headers: sent });
    expect(json).toMatchObject({ url: "/v2/a%2fb?c", headers: { host: "inner.test", "x-set": "new" } });
    expect([json.headers["x-add"].split(/, ?/), json.headers["x-remove"]]).toEqual([["a", "b"], undefined]);
    expect([headers["x-served-by"], headers["x-instance"]]).toEqual(["red", undefined]);
    expect(await gateway.request("filters.test", "/old/a?b")).toMatchObject({
      status: 301,
      headers: { location: "https://new.test/new/a?b" },
    });
  });

  test.concurrent("an unsupported filter shows in status, and its requests reach no backend", async () => {
    const extensionRef = { group: "example.com", kind: "Authentication", name: "sso" };
    const guarded = {
      matches: [{ path: { value: "/admin" } }],
      filters: [{ type: "ExtensionRef", extensionRef }],
      backendRefs: [to("red")],
    };
    await team.apply(route("guarded", [guarded, { backendRefs: [to("red")] }]));
    await routeShows("guarded", { Accepted: "True Accepted", PartiallyInvalid: "True UnsupportedValue" });
    expect(await whoAnswers(gateway, "guarded.test", "/admin")).toBe(500);
    expect(await whoAnswers(gateway, "guarded.test", "/")).toBe("red");
    await team.apply(route("guarded", [guarded]));
    await routeShows("guarded", { Accepted: "False UnsupportedValue" });
  });

  test.concurrent("a backend in another namespace is reached only while a ReferenceGrant allows it", async () => {
    await team.apply(route("far", [{ backendRefs: [to("green", { namespace: other.name })] }]));
    await routeShows("far", { ResolvedRefs: "False RefNotPermitted" });
    expect(await whoAnswers(gateway, "far.test")).toBe(500);
    await other.apply(grant("services", "HTTPRoute", "Service"));
    await comesToAnswer("green", gateway, "far.test");
    await other.delete("ReferenceGrant", "services");
    await comesToAnswer(500, gateway, "far.test");
  });

  test.concurrent("a backend gets no plain text while a BackendTLSPolicy covers it", async () => {
    const apiVersion = await installBackendTlsPolicies();
    const spec = { selector: { app: "red" }, ports: [{ port: 80, targetPort: 8080 }] };
    await team.create("Service", { metadata: { name: "private" }, spec });
    const policy = object("BackendTLSPolicy", "private", {
      targetRefs: [{ group: "", kind: "Service", name: "private" }],
      validation: { hostname: "private.test", wellKnownCACertificates: "System" },
    });
    await team.apply({ ...policy, apiVersion }, route("private", [{ backendRefs: [to("private")] }]));
    await comesToAnswer(502, gateway, "private.test");
    const conditions = async () =>
      summary((await team.get("BackendTLSPolicy", "private")).status.ancestors[0].conditions);
    await becomes(conditions, { Accepted: "True Accepted" });
    await team.kubectl("delete", "backendtlspolicy", "private");
    await comesToAnswer("red", gateway, "private.test");
    await team.delete("HTTPRoute", "private");
  });

  test.concurrent("a Gateway that moves to a class of nobody's stops saying Programmed", async () => {
    await team.apply(gatewayOf("moved", [{ ...HTTP, hostname: "moved.test" }]));
    const conditions = async () => summary((await team.get("Gateway", "moved")).status.conditions);
    await becomes(conditions, { Programmed: "True Programmed" });
    await team.patch("Gateway", "moved", { spec: { gatewayClassName: "nobody" } });
    await becomes(conditions, { Programmed: "Unknown Pending" });
  });

  test.concurrent("allowedRoutes follows the labels of namespaces", async () => {
    const allowedRoutes = { namespaces: { from: "Selector", selector: { matchLabels: { exposed: "yes" } } } };
    await team.apply(gatewayOf("picky", [{ ...HTTP, hostname: "*.picky.test", allowedRoutes }]));
    const parentRefs = [{ name: "picky", namespace: team.name }];
    await other.apply(route("guest", [{ backendRefs: [to("green")] }], { parentRefs, hostnames: undefined }));
    await routeShows("guest", { Accepted: "False NotAllowedByListeners" }, { namespace: other });
    await listenersShow("picky", [{ attachedRoutes: 0 }]);
    expect(await whoAnswers(gateway, "a.b.picky.test")).toBe(404);

    await kubectl(["label", "namespace", other.name, "exposed=yes"]);
    await comesToAnswer("green", gateway, "a.b.picky.test");
    await listenersShow("picky", [{ attachedRoutes: 1 }]);
    await team.delete("Gateway", "picky");
    await comesToAnswer(404, gateway, "a.b.picky.test");
    await becomes(() => other.get("HTTPRoute", "guest"), { status: { parents: [] } });
  });

  test.concurrent("an HTTPS listener serves a granted Secret, beside listeners that cannot work", async () => {
    const certificate = makeCertificate("secure.test");
    const tls = { certificateRefs: [{ name: "secure", namespace: other.name }] };
    await other.apply(tlsSecret("secure", certificate));
    await team.apply(
      gatewayOf("secure", [
        { name: "https", port: 443, protocol: "HTTPS", tls },
        { name: "tcp", port: 5432, protocol: "TCP" },
        { ...HTTP, port: 8000 },
      ]),
      route("secure", [{ backendRefs: [to("red")] }], { parentRefs: [{ name: "secure", sectionName: "https" }] }),
    );
    const others = [{ Accepted: "False UnsupportedProtocol" }, { Accepted: "False PortUnavailable" }];
    await listenersShow("secure", [{ ResolvedRefs: "False RefNotPermitted", attachedRoutes: 1 }, ...others]);
    await other.apply(grant("secrets", "Gateway", "Secret"));
    await listenersShow("secure", [{ ResolvedRefs: "True ResolvedRefs", Programmed: "True Programmed" }, ...others]);
    await comesToServe(gateway, "secure.test", certificate);
    expect(await whoAnswers(gateway, "secure.test")).toBe(404);
  });

  test.concurrent("a GRPCRoute matches by method and metadata, and wakes its workload", async () => {
    const [deployment, service] = await scaledApp("echo", { env: { PROTOCOL: "h2c" } });
    const matches = [{ method: { service: "Echo", method: "Say" }, headers: [{ name: "tenant", value: "a" }] }];
    await team.apply(deployment, service, {
      ...route("echo", [{ matches, backendRefs: [to("echo")] }]),
      kind: "GRPCRoute",
    });
    await routeShows("echo", { Accepted: "True Accepted", ResolvedRefs: "True ResolvedRefs" }, { kind: "GRPCRoute" });

    const options = { "grpc.default_authority": "echo.test", "grpc.enable_http_proxy": 0 };
    const client = new Echo(gateway.addresses.http, credentials.createInsecure(), options);
    const say = (tenant) => promisify(client.Say.bind(client))({ text: "hi" }, Metadata.fromHttp2Headers({ tenant }));
    try {
      expect(await say("a")).toEqual({ text: "hi" });
      expect(await say("b").catch(({ code }) => code)).toBe(grpcStatus.UNIMPLEMENTED);
      await reachesReplicas(team, "echo", 0);
    } finally {
      client.close();
    }
  });

  test.concurrent("a request that times out in a cold start leaves the workload starting", async () => {
    const [deployment, service] = await scaledApp("slow", { replicas: 0, env: { START_DELAY_MS: 1000 } });
    const matches = [{ path: { type: "RegularExpression", value: "/[0-9]+" } }];
    const filters = [{ type: "CORS", cors: { allowOrigins: ["https://*.test"] } }];
    const rule = { matches, filters, timeouts: { request: "1ms" }, backendRefs: [to("slow")] };
    await team.apply(deployment, service, route("slow", [rule]));
    await routeShows("slow", { Accepted: "True Accepted", ResolvedRefs: "True ResolvedRefs" });
    const { status, headers } = await gateway.request("slow.test", "/1", { headers: { origin: "https://a.test" } });
    expect([status, headers["access-control-allow-origin"]]).toEqual([504, "https://a.test"]);
    await becomes(() => team.get("Deployment", "slow"), { status: { readyReplicas: 1 } });
  });

  test.concurrent("a path can lead to a Knative Service, and follows its revisions", async () => {
    const knative = async (NAME) => ({
      apiVersion: "serving.knative.dev/v1",
      kind: "Service",
      metadata: { name: "api" },
      spec: { template: { spec: { containers: [{ image: await appImage(), env: envOf({ NAME }) }] } } },
    });
    const backendRefs = [{ group: "serving.knative.dev", kind: "Service", name: "api" }];
    const rules = [{ matches: [{ path: { value: "/api" } }], backendRefs }, { backendRefs: [to("red")] }];
    await team.apply(route("site", rules), await knative("first"));
    await comesToAnswer("first", gateway, "site.test", "/api/a");
    expect(await whoAnswers(gateway, "site.test", "/")).toBe("red");
    await team.apply(await knative("second"));
    await comesToAnswer("second", gateway, "site.test", "/api/a");
    await routeShows("site", { ResolvedRefs: "True ResolvedRefs" });
  });

  test.concurrent("an older Ingress keeps its route against an HTTPRoute", async () => {
    await team.kubectl("create", "ingress", "older", "--class=rouse", "--rule=contested.test/*=blue:80");
    // Ages are in whole seconds.
    await Bun.sleep(1_100);
    await team.apply(route("contested", [{ backendRefs: [to("red")] }]));
    await eventAppears(team, "contested", "RouteConflict", "Ingress");
    expect(await whoAnswers(gateway, "contested.test")).toBe("blue");
  });

  test("a restart rewrites no status", async () => {
    const versions = async () => {
      const objects = await Promise.all(["Gateway", "HTTPRoute", "GRPCRoute"].map((kind) => team.list(kind)));
      return objects.flat().map(({ metadata }) => `${metadata.name} ${metadata.resourceVersion}`);
    };
    await listenersShow("edge", [{ attachedRoutes: 8 }]);
    const before = await versions();
    await gateway.restart();
    await eventually(async () => expect(await gateway.admin("/healthz")).toMatchObject({ leader: true }));
    await other.apply(route("after", [{}], { parentRefs: [{ name: "edge", namespace: team.name }] }));
    await routeShows("after", { Accepted: "False NotAllowedByListeners" }, { namespace: other });
    expect(await versions()).toEqual(before);
  });
});
