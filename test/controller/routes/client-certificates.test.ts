import { expect, test } from "bun:test";
import { guardsSection } from "../../../src/cli/text/guards.ts";
import { fingerprint } from "../../../src/peers/protocol.ts";
import { reportGuards } from "../../../src/reports/guards-report.ts";
import { Router } from "../../../src/router/router.ts";
import { makeCertificate } from "../../support/certificate.ts";
import { summary } from "../../support/conditions.ts";
import { CLASS, caConfigMap, GROUP, HTTP, WEB } from "./gateway-support.ts";
import { object, plan, SETTINGS, secret, service } from "./support.ts";

const [ONE, TWO] = ["one.test", "two.test"].map((name) => makeCertificate(name));
const WORLD = [
  CLASS,
  service("web"),
  secret("tls", ONE),
  caConfigMap("one", ONE.cert),
  caConfigMap("two", `\ufeff${TWO.cert.replaceAll("\n", "\r\n")}`),
  caConfigMap("far", TWO.cert, { namespace: "far" }),
  caConfigMap("text", "not a certificate"),
  caConfigMap("large", ONE.cert.repeat(21_000 / ONE.cert.length + 1)),
];
const LISTENERS = [
  HTTP,
  {
    name: "https",
    port: 443,
    protocol: "HTTPS",
    tls: { certificateRefs: [{ group: "", kind: "Secret", name: "tls" }] },
  },
];

/** Each reference is the name of a ConfigMap, or the fields in which it differs from one. */
function verifying(references, mode = "AllowValidOnly") {
  const fields = references.map((it) => (typeof it === "string" ? { name: it } : it));
  return { validation: { mode, caCertificateRefs: fields.map((it) => ({ group: "", kind: "ConfigMap", ...it })) } };
}

const gateway = (frontend, name = "edge") =>
  object("Gateway", name, { gatewayClassName: "ours", listeners: LISTENERS, tls: { frontend } });

function planRoute(gateways, { rule, annotations, view, host = "one.test" } = {}) {
  const parentRefs = gateways.map(({ metadata }) => ({ group: GROUP, kind: "Gateway", name: metadata.name }));
  const rules = [{ backendRefs: [WEB], ...rule }];
  const route = object("HTTPRoute", "web", { parentRefs, hostnames: [host], rules }, { annotations });
  return plan(route, [...WORLD, ...gateways], view);
}

/** The CA that each route trusts, after its entrances. */
const trusted = ({ routes }) => routes.map((it) => [...it.entrances, it.policy?.guards?.[0].clientValidation.ca]);

test.each([
  ["the default", { default: verifying(["one"]) }, ONE.cert],
  ["the port's own", { default: verifying(["one"]), perPort: [{ port: 443, tls: verifying(["two"]) }] }, TWO.cert],
  ["not another port's", { default: verifying(["one"]), perPort: [{ port: 80, tls: verifying(["two"]) }] }, ONE.cert],
  ["every valid reference", { default: verifying(["one", "absent", "two"]) }, ONE.cert + TWO.cert],
])("a route on an HTTPS listener trusts %s", (_, frontend, ca) => {
  expect(trusted(planRoute([gateway(frontend)]))).toEqual([
    ["https", ca],
    ["http", undefined],
  ]);
});

test("a port's entry without validation turns the default off", () => {
  const frontend = { default: verifying(["one"]), perPort: [{ port: 443, tls: {} }] };
  expect(trusted(planRoute([gateway(frontend)]))).toEqual([
    ["http", undefined],
    ["https", undefined],
  ]);
});

test("of a route's Gateways at one address, the one that verifies clients wins in any order, and says so", () => {
  const gateways = [gateway(undefined, "open"), gateway({ default: verifying(["one"]) })];
  for (const parents of [gateways, gateways.toReversed()]) {
    const planned = planRoute(parents);
    expect(trusted(planned)[0]).toEqual(["https", ONE.cert]);
    expect(planned.notices.map(({ message }) => message).join()).toContain("tls.frontend of Gateway team/edge holds");
  }
});

test("a cluster-local host stays open through the HTTP listener", () => {
  const edge = gateway({ default: verifying(["one"]) });
  edge.spec.listeners = LISTENERS.toReversed();
  expect(trusted(planRoute([edge], { host: "web.team.svc" }))[0]).toEqual(["internal", undefined]);
});

test("a route whose host asks for another Gateway's CA is told so, for as long as that lasts", () => {
  const router = new Router();
  const serve = (name, createdAtMs, gatewayName, references) => {
    const { routes } = planRoute([gateway({ default: verifying(references) }, gatewayName)]);
    const source = { kind: "HTTPRoute", namespace: "team", name };
    const own = { source, createdAtMs, path: { type: "prefix", value: `/${name}` } };
    return router.replace(name, [{ ...routes[0], ...own }]);
  };
  const notices = () => planRoute([gateway()], { view: { conflicts: () => router.conflicts("new") } }).notices;
  serve("new", 2, "edge", ["one"]);
  expect(serve("old", 1, "edge", ["two"])).toEqual([]);
  expect(serve("old", 1, "rival", ["two"])).toContain("new");
  expect(router.conflicts("old")).toEqual([]);
  expect(notices()).toMatchObject([
    { reason: "RouteConflict", message: expect.stringContaining("against the CA of HTTPRoute team/old") },
  ]);
  expect(serve("old", 1, "rival", ["one"])).toContain("new");
  expect(notices()).toEqual([]);
});

test("the listener's guard comes first, and stays beside the rule's and the route's own policy", () => {
  const more = { rule: { timeouts: { request: "5s" } }, annotations: { "rouse.dev/allow-sources": "192.0.2.1" } };
  const [secure, plain] = planRoute([gateway({ default: verifying(["one"]) })], more).routes;
  expect({ ...secure.policy, guards: secure.policy.guards.slice(1) }).toEqual(plain.policy);
  const guards = secure.policy.guards.map(reportGuards);
  expect(guardsSection([{ guards, targets: [] }]).join("\n")).toMatch(
    /client certificate +required, CA in ConfigMap team\/one +Gateway team\/edge\n +allow sources/,
  );
});

test.each([
  ["absent", "InvalidCACertificateRef", "ConfigMap team/absent does not exist"],
  ["text", "InvalidCACertificateRef", "not in PEM form"],
  [{ kind: "Service", name: "web" }, "InvalidCACertificateKind", "Service web"],
  [{ name: "far", namespace: "far" }, "RefNotPermitted", "No ReferenceGrant in far"],
  [Array(4).fill("large"), "InvalidCACertificateRef", "more than 80 KiB"],
])("with an unusable CA, case %#, the HTTPS listener serves nothing and says why", (references, reason, text) => {
  const edge = gateway({ default: verifying([references].flat(), "AllowInsecureFallback") });
  const { status, certificates } = plan(edge, WORLD);
  const [http, https] = status.listeners.map(({ conditions }) => conditions);
  expect(summary(http)).toMatchObject({ Accepted: "True Accepted", ResolvedRefs: "True ResolvedRefs" });
  expect(summary(https)).toMatchObject({
    Accepted: "False NoValidCACertificate",
    Programmed: "False Invalid",
    ResolvedRefs: `False ${reason}`,
  });
  expect(https.find(({ type }) => type === "ResolvedRefs").message).toContain(text);
  expect([certificates, trusted(planRoute([edge]))]).toEqual([[], [["http", undefined]]]);
});

test("one bad reference among good ones is reported, and the listener serves", () => {
  const { status } = plan(gateway({ default: verifying(["one", "absent"]) }), WORLD);
  expect(summary(status.listeners[1].conditions)).toMatchObject({
    Accepted: "True Accepted",
    Programmed: "True Programmed",
    ResolvedRefs: "False InvalidCACertificateRef",
  });
});

test("the Gateway has InsecureFrontendValidationMode for as long as any port is insecure", () => {
  const insecure = gateway({ default: {}, perPort: [{ port: 443, tls: verifying(["one"], "AllowInsecureFallback") }] });
  const { status } = plan(insecure, WORLD);
  expect(summary(status.conditions).InsecureFrontendValidationMode).toBe("True ConfigurationChanged");
  expect(planRoute([insecure]).routes[0].policy.guards[0].clientValidation.optional).toBe(true);
  const after = plan({ ...gateway({ default: verifying(["one"]) }), status }, WORLD);
  expect(Object.keys(summary(after.status.conditions))).not.toContain("InsecureFrontendValidationMode");
});

test("on a Gateway's own Service, the HTTPS port verifies clients and so do its routes", () => {
  const pods = [{ name: "rouse-a", uid: "a", addresses: ["10.0.0.1"] }];
  const servers = { reachable: true, pods: () => pods, serving: () => pods, problem() {}, leaderMissing() {} };
  const view = { settings: { ...SETTINGS, servicePerGateway: true }, portServers: () => servers, refusedWrite() {} };
  const edge = gateway({ default: verifying(["one"]) });
  const stored = [];
  // The Service is made first and then its slices, which give the ports.
  for (let round = 0; round < 2; round++) {
    const made = plan(edge, [...WORLD, ...stored], view).writes.flatMap((write) => write.object ?? []);
    stored.push(...made.map((it) => ({ ...it, metadata: { ...it.metadata, uid: "made" } })));
  }
  const { ports } = plan(edge, [...WORLD, ...stored], view);
  expect(ports.map(({ clientValidation }) => clientValidation?.ca)).toEqual([undefined, ONE.cert]);
  expect(trusted(planRoute([edge], { view }))).toEqual([
    ["listener:team/edge:443:", ONE.cert],
    ["listener:team/edge:80:", undefined],
  ]);
});

test("replicas compare the CA and the mode, and the route is not accepted while one differs", () => {
  const settings = [{}, verifying(["one"]), verifying(["two"]), verifying(["one"], "AllowInsecureFallback")];
  const prints = settings.map((tls) => fingerprint(planRoute([gateway({ default: tls })]).routes));
  expect(new Set(prints).size).toBe(settings.length);
  const { status } = planRoute([gateway({ default: settings[1] })], { view: { servedByPeers: () => false } });
  expect(summary(status.parents[0].conditions).Accepted).toBe("Unknown Pending");
});
