import { describe, expect, test } from "bun:test";
import { deployment, plan, secret, service } from "../controller/routes/support.ts";
import { arrivals } from "../proxy/support/filter-rig.ts";
import { backend, ingress, planNginx, send, serve } from "../proxy/support/ingress-rig.ts";
import { Rig } from "../proxy/support/rig.ts";
import { startTlsRig } from "../proxy/support/tls-rig.ts";
import { makeCertificate } from "../support/certificate.ts";

const HOST = "web.test";
const ROOT = [["/", "a", "Prefix"]];
const REGEX = { "use-regex": "true" };
const TLS = { tls: [{ hosts: [HOST], secretName: "web" }] };
const ACME = "/.well-known/acme-challenge/token";

/** A key of `want` is a target, or a host and a target. */
async function expectOutcomes(rig, want, options) {
  const got = Object.keys(want).map(async (key) => {
    const slash = key.indexOf("/");
    return [key, (await send(rig, key.slice(0, slash) || HOST, key.slice(slash), options)).outcome];
  });
  expect(Object.fromEntries(await Promise.all(got))).toEqual(want);
}

async function expectServed(ingresses, want) {
  await using rig = await serve(ingresses);
  await expectOutcomes(rig, want);
}

const refusedAs = (targets) => Object.fromEntries(targets.split(/\s+/).map((target) => [target, "400"]));
const isRefused = ({ routes }) => routes.every(({ targets }) => targets.every((target) => !target.backend));

describe("ambiguous paths", () => {
  test("cannot leave an expression's route, or pass for another's", () =>
    expectServed(
      [
        ingress(
          HOST,
          [
            ["/public/.*", "a"],
            ["/admin", "b"],
            ["/", "c"],
          ],
          REGEX,
        ),
      ],
      {
        ...refusedAs(`/public/..%2fadmin /public/%2e%2e/admin /public/..;/admin /public/..\\admin /public/%252e%252e/admin
        /admin/..%2fpublic/x /public%2fx /;x/admin /public/../../admin`),
        "/public/../admin": "b /admin",
        "/admin/../public/x": "a /public/x",
        "/%41dmin": "b /Admin",
        "/public/a%0ab": "a /public/a%0ab",
      },
    ));

  test("cannot leave the path that a rewrite leads to", () =>
    expectServed([ingress(HOST, [["/app(.*)", "a"]], { "rewrite-target": "/tenant/$1" })], {
      ...refusedAs(
        "/app../other /app.. /app%2e%2e/other /app..;/other /app..%5cother /app%252e%252e/other /app/x/..;/y",
      ),
      "/app/x": "a /tenant//x",
      "/app/a%0d%0aB:%20c": "a /tenant//a%0D%0AB:%20c",
    }));

  test("are not tidied for a route of another kind", async () => {
    await using rig = await Rig.start();
    rig.route("app", { path: { type: "prefix", value: "/app" } });
    await expectOutcomes(rig, { "app.example.com//app": "404", "app.example.com/app/../app": "400" });
  });
});

describe("an expression", () => {
  test.each([
    ["/in/(?!open)(.*)", "looks ahead"],
    ["/in/(a)\\1+", "invalid escape"],
    ["/in/(unclosed", "missing closing )"],
    ["/in/(\\w{40}){900}", "too large"],
  ])("%s is reported, and its requests fall to no other route", async (path, why) => {
    const subject = ingress(
      HOST,
      [
        [path, "a"],
        ["/in/a-longer-path-than-that", "b"],
      ],
      REGEX,
    );
    expect(planNginx(subject).notices).toMatchObject([
      { reason: "UnsupportedPath", message: expect.stringContaining(why) },
    ]);
    await expectServed([subject, ingress(HOST, ROOT)], {
      "/IN/aa": "500",
      "/in/a-longer-path-than-that": "b /in/a-longer-path-than-that",
      "/out": "a /out",
    });
  });

  test("that would backtrack for ever is answered, and one that would take too long is refused", () =>
    expectServed([ingress(HOST, [["/(a+)+$", "b"], ["/b(.?){150}c", "b"], ...ROOT], REGEX)], {
      [`/${"a".repeat(4000)}!`]: `a /${"a".repeat(4000)}!`,
      [`/${"b".repeat(4000)}`]: "400",
    }));

  test("that was a Prefix path leaves the bare path to an Exact one, however young", () =>
    expectServed([ingress(HOST, [["/x", "a", "Prefix"]]), ingress(HOST, [["/x", "b", "Exact"]], REGEX)], {
      "/x": "b /x",
      "/x/y": "a /x/y",
    }));

  test("is not compiled once its Ingress has too many", () => {
    const paths = Array.from({ length: 60 }, (_, index) => [`/${index}/\\d{900}`, "a"]);
    const { routes, notices } = planNginx(ingress(HOST, paths, REGEX));
    expect([routes[0], routes.at(-1)].map(({ targets }) => "backend" in targets[0])).toEqual([true, false]);
    expect(notices.at(-1).message).toContain("too many expressions");
  });

  test("is asked for only by Ingresses that are served on that host", () => {
    const path = [["/x(.*)", "a"]];
    const others = [
      ingress("other.test", path, REGEX),
      ingress(HOST, path, REGEX, { ingressClassName: "traefik" }),
      ingress(HOST, path, { "use-regex": "false" }),
      ingress(HOST, path, { "rewrite-target": "/x(.*)" }),
    ];
    const { routes, reasons } = planNginx(ingress(HOST, path), others);
    expect([routes[0].path.type, reasons]).toEqual(["string-prefix", ["LiteralPath"]]);
  });
});

describe("hosts", () => {
  test("a host's unmatched paths go to its own default backend, and to no other Ingress's", () =>
    expectServed(
      [
        ingress("with.test", [["/x", "a"]], {}, { defaultBackend: backend("b") }),
        ingress(HOST, [["/x", "a"]]),
        ingress("*.test", [["/", "c"]]),
        ingress("solved.test", [[ACME, "b"]]),
      ],
      { "/y": "404", "with.test/y": "b /y", "any.test/y": "c /y", "solved.test/y": "c /y", "else.example/y": "404" },
    ));

  test("a refused Ingress with a host and no paths keeps that host from a wildcard", () =>
    expectServed([ingress("*.test", ROOT), ingress(HOST, undefined, { "server-snippet": "deny all;" })], {
      "/x": "500",
      "open.test/x": "a /x",
    }));

  test("an alias has the paths of all its host's Ingresses, unless it is a host itself", () =>
    expectServed(
      [
        ingress(HOST, ROOT, { "server-alias": "Alias.test, *.wild.example taken.test" }),
        ingress(HOST, [["/admin", "b"]], { "denylist-source-range": "0.0.0.0/0", "rouse.dev/https-redirect": "true" }),
        ingress("taken.test", [["/x", "c"]]),
        ingress("alias.test", [[ACME, "c"]]),
      ],
      {
        "alias.test/": "a /",
        "alias.test/admin": "308 https://alias.test/admin",
        [`alias.test${ACME}`]: `c ${ACME}`,
        "x.y.wild.example/": "a /",
        "taken.test/": "404",
      },
    ));

  test("aliases multiply the paths of a host only so far, and each Ingress leaves out the same ones", () => {
    const aliases = Array.from({ length: 5000 }, (_, index) => `${index}.test`).join();
    const paths = Array.from({ length: 199 }, (_, index) => [`/${index}`, "b"]);
    const both = [ingress(HOST, ROOT, { "server-alias": aliases }), ingress(HOST, paths)];
    const plans = both.map((each) => planNginx(each, both));
    expect(plans.map(({ routes }) => new Set(routes.map(({ host }) => host)).size)).toEqual([51, 51]);
    expect(plans[0].notices).toMatchObject([{ message: expect.stringContaining("the last 4950 names are left out") }]);
  });

  test("an alias cannot be another namespace's host or an expression", () => {
    const { routes, reasons } = planNginx(ingress(HOST, ROOT, { "server-alias": "web.other.example.com,~^x" }));
    expect([routes.map(({ host }) => host), reasons]).toEqual([[HOST], ["AnnotationDiffers", "HostReserved"]]);
  });

  test("an alias and the www name get the host's certificate if it names them", () => {
    const annotations = { "server-alias": "alias.test,bare.test", "from-to-www-redirect": "true" };
    const pair = makeCertificate(HOST, [HOST, "alias.test", `www.${HOST}`]);
    const servedCertificate = (host) => (host === "bare.test" ? undefined : pair);
    const { certificates, routes } = planNginx(ingress(HOST, ROOT, annotations, TLS), [secret("web", pair)], {
      servedCertificate,
    });
    expect(certificates[0].hosts).toEqual([HOST, "alias.test", `www.${HOST}`]);
    expect(routes.filter(({ targets }) => targets[0].redirect?.scheme).map(({ host }) => host)).toEqual([
      HOST,
      "alias.test",
    ]);
  });
});

describe("redirects", () => {
  test("a host with TLS in any of its Ingresses redirects, before its guards, and wakes nothing", async () => {
    await using rig = await serve([
      ingress(HOST, ROOT, { "rouse.dev/deny-sources": "0.0.0.0/0" }, TLS),
      ingress(HOST, [
        ["/other", "a"],
        [ACME, "b"],
      ]),
      ingress(HOST, [["/plain", "b"]], { "ssl-redirect": "false" }),
      ingress(HOST, [["/slash", "a"]], { "preserve-trailing-slash": "true" }),
      ingress("forced.test", ROOT, { "force-ssl-redirect": "true", "ssl-redirect": "false" }),
      ingress("plain.test", [["/", "b"]], { "ssl-redirect": "true" }),
    ]);
    await expectOutcomes(rig, {
      "/": "308 https://web.test",
      "web.test:8080/a/?b=%0d": "308 https://web.test/a/?b=%0d",
      "/other/": "308 https://web.test/other",
      "/slash/": "308 https://web.test/slash/",
      "/plain": "b /plain",
      [ACME]: `b ${ACME}`,
      "forced.test/x": "308 https://forced.test/x",
      "plain.test/": "b /",
    });
    expect(arrivals(rig, rig.queues.get("Service/team/a"))).toBe(0);
  });

  test.each([
    [["127.0.0.1"], "a /x"],
    [[], "308 https://web.test/x"],
  ])("with the trusted proxies %j, a request that claims TLS gets %s", async (trustedProxies, want) => {
    await using rig = await serve([ingress(HOST, ROOT, {}, TLS)], await Rig.start({ trustedProxies }));
    await expectOutcomes(rig, { "/x": want }, { headers: ["X-Forwarded-Proto: https"] });
  });

  test("to and from www, for a whole site, and with captures that stay text", () =>
    expectServed(
      [
        ingress(HOST, ROOT, { "from-to-www-redirect": "true" }),
        ingress("www.shop.test", ROOT, { "from-to-www-redirect": "true" }),
        ingress("old.test", undefined, { "permanent-redirect": "https://new.test/é" }),
        ingress("moved.test", [["/(.*)", "a"]], { ...REGEX, "temporal-redirect": "https://new.test/$1?p=$1" }, TLS),
      ],
      {
        "www.web.test/a?b": "308 http://web.test/a?b",
        "shop.test/a/": "308 http://www.shop.test/a",
        "old.test/any": "301 https://new.test/%C3%A9",
        "moved.test/a%0d%0aX:%20&%3f": "302 https://new.test/a%0D%0AX:%20&%3F?p=a%0D%0AX:%20%26%3F",
      },
    ));

  test.each([
    [{}, "max-age=31536000; includeSubDomains"],
    [{ "rouse.dev/hsts": "false" }, "max-age=1"],
  ])("with %j, HSTS over TLS is %s", async (annotations, want) => {
    await using rig = await serve([ingress(HOST, ROOT, annotations)], await startTlsRig());
    const options = { headers: { host: HOST }, tls: { rejectUnauthorized: false } };
    const { headers } = await fetch(`https://127.0.0.1:${rig.tlsPort}/`, options);
    expect(headers.get("strict-transport-security")).toBe(want);
    expect(JSON.parse(headers.get("got")).headers).toMatchObject({ "x-scheme": "https", "x-forwarded-port": "443" });
    expect((await send(rig, HOST, "/")).header("strict-transport-security")).toBe("max-age=1");
  });
});

test.each([
  ["a client", [], "127.0.0.1", "http", "80"],
  ["a trusted proxy", ["127.0.0.1"], "192.0.2.2", "https", "8443"],
])("the workload gets ingress-nginx's headers for %s", async (_, trustedProxies, address, scheme, port) => {
  await using rig = await serve([ingress(HOST, ROOT)], await Rig.start({ trustedProxies }));
  const headers = [
    ...["X-Forwarded-For: 192.0.2.1, 192.0.2.2", "X-Forwarded-Proto: https", "X-Forwarded-Port: 8443", "Proxy: x"],
    ...["X-Real-IP: 192.0.2.9", "X-Scheme: x", "X-Forwarded-Scheme: x", "X-Original-Forwarded-For: x"],
  ];
  const { got } = await send(rig, HOST, "/", { headers });
  expect(got.headers).toMatchObject({
    host: HOST,
    "x-request-id": expect.stringMatching(/^[0-9a-f]{32}$/),
    "x-real-ip": address,
    "x-forwarded-for": address,
    "x-forwarded-host": HOST,
    "x-forwarded-port": port,
    "x-forwarded-proto": scheme,
    "x-forwarded-scheme": scheme,
    "x-scheme": scheme,
    "x-original-forwarded-for": "192.0.2.1, 192.0.2.2",
  });
  expect(got.headers.proxy).toBeUndefined();
});

test.each([
  ["has a ready pod", "a", [], 1, "Service/team/a"],
  ["has none", "a", [], 0, "Service/team/b"],
  ["does not exist", "missing", [], 1, "Service/team/b"],
  ["sleeps", "a", [deployment("a", { "rouse.dev/scale": "true" })], 0, "Deployment/team/a"],
])("with default-backend, a Service that %s", (_, name, others, ready, want) => {
  const subject = ingress(HOST, [["/", name]], { "default-backend": "b" });
  const { routes } = planNginx(subject, others, { revisionStatus: () => ({ ready }) });
  expect(routes[0].targets.filter(({ weight }) => weight > 0).map(({ backend }) => backend.revision)).toEqual([want]);
});

describe("other annotations", () => {
  const HEADERS = `# deny all;\r\nmore_set_headers "X-A: a; deny all; }";\r\nif ($x = '#') { add_header B \${host}; }`;
  test.each([
    [{ "proxy-buffer-size": "16k", "proxy-buffering": "on", "proxy-http-version": "1.1" }, []],
    [{ "configuration-snippet": "# nothing\n", "enable-modsecurity": "false", "ssl-passthrough": "false" }, []],
    [{ "auth-tls-secret": "team/ca", "auth-tls-verify-client": "off" }, []],
    [{ "enable-modsecurity": "true", "modsecurity-snippet": "SecRuleEngine Off" }, []],
    [{ "configuration-snippet": HEADERS }, ["AnnotationDiffers"]],
    [{ "server-snippet": "add_header A b;" }, ["AnnotationDiffers"]],
    [{ "custom-http-errors": "404" }, ["AnnotationDiffers"]],
    [{ "no-such-thing": "1" }, ["SettingIgnored"]],
    [{ "app-root": "home" }, ["InvalidAnnotation"]],
    [{ "permanent-redirect": "new.test" }, ["InvalidAnnotation"]],
    [{ "temporal-redirect-code": "200" }, ["InvalidAnnotation"]],
  ])("%j is served, with the Events %j", (annotations, reasons) => {
    const result = planNginx(ingress(HOST, ROOT, annotations));
    expect([isRefused(result), result.reasons]).toEqual([false, reasons]);
    for (const { message } of result.notices) expect(message).toContain(Object.keys(annotations)[0]);
  });

  test.each([
    ["configuration-snippet", "add_header A b; deny all;", false],
    ["configuration-snippet", "add_header A b#c; if ($x) { return 403 }", false],
    ["configuration-snippet", "rewrite ^ /x;", false],
    ["stream-snippet", "server { listen 1; }", false],
    ["enable-modsecurity", "true", false],
    ["modsecurity-snippet", "SecRuleEngine On", false],
    ["rewrite-target", "/$geoip_city", false],
    ["upstream-vhost", "a\r\nB: c", false],
    ["permanent-redirect", "https://a.test/\r\nB: c", false],
    ["server-snippet", "location /metrics { deny all; }", true],
    ["auth-tls-secret", "team/ca", true],
    ["ssl-passthrough", "true", true],
  ])("%s: %j fails closed; for the whole host: %p", (name, value, wholeHost) => {
    const subject = ingress(HOST, [["/x", "a"]], { [name]: value, "default-backend": "b" });
    const result = planNginx(subject);
    expect(isRefused(result)).toBe(true);
    expect(result.notices).toMatchObject([{ reason: "UnsupportedAnnotation", message: expect.stringContaining(name) }]);
    const neighbour = planNginx(ingress(HOST, ROOT), [subject]);
    expect([isRefused(neighbour), neighbour.reasons.length > 0]).toEqual([wholeHost, wholeHost]);
    expect(isRefused(planNginx(ingress(HOST, [[ACME, "a"]]), [subject]))).toBe(false);
  });

  test("auth-tls-secret is answered with the way to ask for client certificates", () => {
    const { notices } = planNginx(ingress(HOST, ROOT, { "auth-tls-secret": "team/ca" }));
    expect(notices).toMatchObject([{ message: expect.stringContaining("a Gateway with tls.frontend") }]);
  });

  test("without --ingress-nginx, a snippet is reported and its Ingress is served", () => {
    const annotations = { "server-snippet": "location /metrics { deny all; }" };
    const result = plan(ingress(HOST, ROOT, annotations, { ingressClassName: "rouse" }), [service("a")]);
    expect([isRefused(result), result.reasons]).toEqual([false, ["SettingIgnored"]]);
  });
});
