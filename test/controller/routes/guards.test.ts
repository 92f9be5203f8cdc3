import { describe, expect, test } from "bun:test";
import { guardsSection } from "../../../src/cli/text/guards.ts";
import { fingerprint } from "../../../src/peers/protocol.ts";
import { reportRoute } from "../../../src/reports/route-report.ts";
import { ALICE, BOB } from "../../support/htpasswd.ts";
import { deployment, object, plan, SETTINGS, service } from "./support.ts";

const USERS = [ALICE.split(":"), BOB.split(":")];
const secretOf = (data) => {
  const encoded = Object.entries(data).map(([key, value]) => [key, Buffer.from(value).toString("base64")]);
  return object("Secret", "staff", undefined, { data: Object.fromEntries(encoded) });
};
const STAFF = secretOf({ auth: `${ALICE}\n${BOB}\n` });
const prefixed = (prefix, names) =>
  Object.fromEntries(Object.entries(names).map(([name, value]) => [prefix + name, value]));
const backend = { service: { name: "web", port: { number: 80 } } };
const ingress = (annotations, paths = ["/"]) => {
  const rules = [{ host: "web.test", http: { paths: paths.map((path) => ({ path, backend })) } }];
  return object("Ingress", "web", { ingressClassName: "rouse", rules }, { annotations });
};
const own = (names, secret = STAFF, paths = undefined) =>
  plan(ingress(prefixed("rouse.dev/", names), paths), [service("web"), secret]);
const nginx = (names, secret = STAFF, paths = undefined) =>
  plan(ingress(prefixed("nginx.ingress.kubernetes.io/", names), paths), [service("web"), secret], {
    settings: { ...SETTINGS, ingressNginx: true },
  });
const guardsOf = ({ routes }) => routes[0].policy?.guards?.[0];
const messageOf = ({ notices }) => notices.map(({ message }) => message).join("\n");
const BASIC = { "auth-type": "basic", "auth-secret": "staff" };
const GATEWAY_CLASS = object("GatewayClass", "ours", { controllerName: "rouse.dev/gateway" });
const EDGE = object("Gateway", "edge", {
  gatewayClassName: "ours",
  listeners: [{ name: "http", port: 80, protocol: "HTTP" }],
});
const TO_WEB = {
  parentRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }],
  rules: [{ backendRefs: [{ group: "", kind: "Service", name: "web", port: 80, weight: 1 }] }],
};

function expectRefused(result, text) {
  expect([result.routes.map(({ targets }) => targets[0].backend), result.revisions]).toEqual([[undefined], []]);
  expect(messageOf(result)).toContain(text);
}

describe("Rouse's annotations", () => {
  test.each([
    [{ "allow-sources": " 10.0.0.0/8,\n2001:db8::/32, " }, { allowSources: ["10.0.0.0/8", "2001:db8::/32"] }],
    [{ "deny-sources": "192.0.2.7" }, { denySources: ["192.0.2.7"] }],
    [{ "rate-limit": "600/m" }, { limits: { rates: [{ requests: 600, periodMs: 60_000, burst: 600 }] } }],
    [{ "max-body-size": "1.5Mi" }, { maxBodyBytes: 1_572_864 }],
    [{ "basic-auth-secret": "staff" }, { basicAuth: { users: USERS } }],
  ])("%j", (names, want) => {
    const result = own(names);
    expect([guardsOf(result), result.reasons]).toMatchObject([want, []]);
  });

  test.each([
    [{ "allow-sources": "" }, "is empty"],
    [{ "allow-sources": "10.0.0.0/8; 10.1.0.0/16" }, '"10.0.0.0/8;" is not valid'],
    [{ "deny-sources": "bad.test" }, '"bad.test" is not valid'],
    [{ "allow-source": "10.0.0.0/8" }, 'did you mean "rouse.dev/allow-sources"'],
    [{ "rate-limit": "10" }, "10/s or 600/m"],
    [{ "rate-limit": "0/s" }, "10/s or 600/m"],
    [{ "max-body-size": "8m" }, "such as 8Mi"],
    [{ "basic-auth-secret": "other/staff" }, "in the same namespace"],
    [{ "basic-auth-secret": "absent" }, "Secret team/absent does not exist"],
  ])("%j refuses every request", (names, text) => expectRefused(own(names), text));

  test("the redirect to HTTPS asks for no password", () => {
    const { routes } = own({ "https-redirect": "true", "basic-auth-secret": "staff" });
    const guarded = routes.map(({ entrances, policy }) => [entrances[0], policy?.guards !== undefined]);
    expect(Object.fromEntries(guarded)).toEqual({ http: false, https: true });
  });

  test("replicas that have different passwords, or no guards, do not agree", () => {
    const names = { "basic-auth-secret": "staff" };
    const prints = [own(names), own(names), own(names, secretOf({ auth: BOB })), own({})].map(({ routes }) =>
      fingerprint(routes),
    );
    expect(prints.map((print) => print === prints[0])).toEqual([true, true, false, false]);
  });

  test.each(["HTTPRoute", "GRPCRoute"])("a guarded %s is Accepted once every replica has its guards", (kind) => {
    const others = [GATEWAY_CLASS, EDGE, service("web")];
    const accepted = (annotations, peersServe) => {
      const { status } = plan(object(kind, "web", TO_WEB, { annotations }), others, {
        servedByPeers: () => peersServe,
      });
      return status.parents[0].conditions[0].status;
    };
    const guard = { "rouse.dev/deny-sources": "192.0.2.7" };
    expect([accepted(guard, false), accepted(guard, true), accepted({}, false)]).toEqual(["Unknown", "True", "True"]);
  });

  test("a guarded Ingress gets its first address once every replica has its guards", () => {
    const status = { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } };
    const others = [service("web"), service("rouse", { type: "LoadBalancer" }, { namespace: "rouse-system", status })];
    const written = (annotations, peersServe) =>
      plan(ingress(annotations), others, { servedByPeers: () => peersServe }).status;
    const guard = { "rouse.dev/deny-sources": "192.0.2.7" };
    expect([written(guard, false), written(guard, true), written({}, false)]).toEqual([undefined, status, status]);
  });
});

describe("a guard where nothing reads it", () => {
  const annotations = { "rouse.dev/basic-auth-secret": "staff" };
  const onTemplate = deployment("web");
  onTemplate.spec.template.metadata.annotations = annotations;

  test("closes an Ingress that has it as a label", () => {
    const labelled = ingress({});
    labelled.metadata.labels = annotations;
    expectRefused(plan(labelled, [service("web"), STAFF]), "make it an annotation");
  });

  test.each([
    ["a Service", service("web", {}, { annotations }), []],
    ["a Deployment", deployment("web", annotations), [service("web")]],
    ["a pod template", onTemplate, [service("web")]],
  ])("is reported on %s, on its route, and by describe", (_, subject, others) => {
    const route = plan(ingress({}), [subject, ...others]);
    expect([plan(subject, others).reasons, route.reasons]).toEqual([["GuardIgnored"], ["GuardIgnored"]]);
    expect(guardsSection(route.routes.map(reportRoute)).join("")).toMatch(/^Warning: \w+ web: .*protects nothing here/);
  });

  test("shows in the status of a Gateway and of an HTTPRoute", () => {
    const others = [GATEWAY_CLASS, EDGE, service("web", {}, { annotations })];
    const gateway = plan({ ...EDGE, metadata: { ...EDGE.metadata, annotations } }, [GATEWAY_CLASS]);
    const route = plan(object("HTTPRoute", "web", TO_WEB), others);
    expect(gateway.reasons).toEqual(["GuardIgnored"]);
    expect(gateway.status.conditions[0].message).toMatch(/^Gateway edge: .*protects nothing/);
    expect(route.status.parents[0].conditions[1].message).toMatch(/^Service web: .*protects nothing/);
  });
});

describe("an htpasswd file", () => {
  const read = (data) => own({ "basic-auth-secret": "staff" }, secretOf(data));

  test.each([
    ["CRLF, a BOM and blank lines", `\ufeff${ALICE}\r\n\r\n${BOB}  \r\n\r\n`],
    ["comments, indentation and a repeated user", `# Staff\n  ${ALICE}:Alice\n${BOB}\nbob:{PLAIN}later`],
    ["UTF-16", Buffer.from(`\ufeff${ALICE}\r\n${BOB}\r\n`, "utf16le")],
  ])("with %s gives the same users", (_, auth) => {
    const result = read({ auth });
    expect([guardsOf(result).basicAuth.users, result.reasons]).toEqual([USERS, []]);
  });

  test.each([
    [{ htpasswd: ALICE }, 'has no key "auth"'],
    [{ auth: "\n" }, "it is empty"],
    [{ auth: "alice:hunter2" }, "line 1 has no password hash of a known kind"],
    [{ auth: ALICE.replace("$05$", "$31$") }, "bcrypt cost above 15"],
    [{ auth: `alice:$5$rounds=999999999$salt$${"a".repeat(43)}` }, "more than 1000000 rounds"],
  ])("%j refuses every request", (data, text) => expectRefused(read(data), text));

  test("a bad line locks out only its user, and is not quoted", () => {
    const result = read({ auth: `${ALICE}\nbob:hunter2\n${BOB}` });
    expect(guardsOf(result).basicAuth.users).toEqual([USERS[0]]);
    expect(messageOf(result)).toContain("line 2");
    expect(messageOf(result)).not.toContain("hunter2");
  });
});

test("describe gives Ingresses with the same body limit one row", () => {
  const routes = Object.entries({ a: 1_048_576, b: 1_048_576, c: 1_048_576, d: 2_097_152 }).map(([name, bytes]) => ({
    guards: [{ source: { kind: "Ingress", namespace: "team", name }, maxBodyBytes: bytes }],
    targets: [],
  }));
  expect(
    guardsSection(routes)
      .join("\n")
      .match(/\dMi .*/g),
  ).toEqual([
    expect.stringMatching(/^1Mi +Ingress team.a and 2 more$/),
    expect.stringMatching(/^2Mi +Ingress team.d$/),
  ]);
});

describe("the annotations of ingress-nginx", () => {
  test.each([
    [{}, { maxBodyBytes: 1_048_576 }, []],
    [{ "proxy-body-size": "2G" }, { maxBodyBytes: 2 ** 31 }, []],
    [{ "proxy-body-size": "50Mi" }, { maxBodyBytes: 1_048_576 }, ["InvalidAnnotation"]],
    [{ "allowlist-source-range": "10.0.0.1", "whitelist-source-range": "::1" }, { allowSources: ["10.0.0.1"] }, []],
    [{ "allowlist-source-range": "", "whitelist-source-range": "::1" }, { allowSources: ["::1"] }, []],
    [{ ...BASIC, "auth-secret": "team/staff" }, { basicAuth: { realm: "", users: USERS } }, []],
    [{ "auth-secret": "staff" }, {}, ["AnnotationDiffers"]],
    [
      { "limit-rps": "10", "limit-rpm": "0", "limit-burst-multiplier": "2" },
      { limits: { rates: [{ requests: 10, periodMs: 1_000, burst: 21 }] } },
      [],
    ],
  ])("%j", (names, want, reasons) => {
    const result = nginx(names);
    expect([guardsOf(result), result.reasons]).toMatchObject([want, reasons]);
  });

  test("a body size of 0 and blank values leave no guard at all", () => {
    expect(guardsOf(nginx({ "proxy-body-size": "0", "whitelist-source-range": "", "limit-rps": "" }))).toBeUndefined();
  });

  test("auth-map takes a user from each key", () => {
    const secret = secretOf(Object.fromEntries(USERS.map(([user, hash]) => [user, `${hash}\n`])));
    expect(guardsOf(nginx({ ...BASIC, "auth-secret-type": "auth-map" }, secret)).basicAuth.users).toEqual(USERS);
  });

  test.each([
    [{ ...BASIC, "auth-type": "digest" }, '"digest" is not supported'],
    [{ "auth-type": "basic" }, "name a Secret"],
    [{ ...BASIC, "auth-secret": "other/staff" }, "own namespace"],
    [{ ...BASIC, "auth-secret": "absent" }, "Secret team/absent does not exist"],
    [{ ...BASIC, "auth-secret-type": "file" }, '"auth-file" or "auth-map"'],
    [{ "allowlist-source-range": "" }, "lets nobody in"],
    [{ "whitelist-source-range": "10.0.0.0/33" }, "is not valid"],
    [{ "limit-rps": "1.5" }, "whole number"],
  ])("%j refuses every request", (names, text) => expectRefused(nginx(names), text));

  test("aliases are guarded, and redirects come first", () => {
    const { routes } = nginx({
      ...BASIC,
      "server-alias": "alias.test",
      "force-ssl-redirect": "true",
      "app-root": "/app",
    });
    const guarded = routes.filter(({ policy }) => policy?.guards?.[0].basicAuth);
    expect(guarded).toEqual(routes.filter(({ targets }) => !targets[0].redirect));
    expect([...new Set(guarded.map(({ host }) => host))].sort()).toEqual(["alias.test", "web.test"]);
  });

  test("an ACME challenge needs no password, but meets the lists. Rouse's own guards make no exception", () => {
    const paths = ["/.well-known/acme-challenge/token"];
    const guards = guardsOf(nginx({ ...BASIC, "denylist-source-range": "::1" }, STAFF, paths));
    expect([guards.basicAuth, guards.denySources]).toEqual([undefined, ["::1"]]);
    expect(guardsOf(own({ "basic-auth-secret": "staff" }, STAFF, paths)).basicAuth.users).toEqual(USERS);
  });

  test("an ACME challenge needs no sign-in, but loses the headers that one would set", () => {
    const annotations = { "auth-url": "https://sso.example.com/auth", "auth-response-headers": "Remote-User" };
    const guards = guardsOf(nginx(annotations, STAFF, ["/.well-known/acme-challenge/token"]));
    expect([guards.externalAuth, guards.removedHeaders]).toEqual([undefined, ["Remote-User"]]);
  });
});
