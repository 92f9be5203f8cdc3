import { afterAll, beforeAll, expect, test } from "bun:test";
import { ingress } from "../proxy/support/ingress-rig.ts";
import { makeCertificate } from "../support/certificate.ts";
import { eventually } from "../support/eventually.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { applyClusterWide, comesToAnswer, eventAppears, plainApp, tlsSecret } from "./support/routes.ts";
import { scaledApp, service } from "./support/workloads.ts";

let team;
let gateway;

beforeAll(async () => {
  team = await createNamespace("nginx-paths");
  const ingressClass = { apiVersion: "networking.k8s.io/v1", kind: "IngressClass", metadata: { name: team.name } };
  await applyClusterWide({ ...ingressClass, spec: { controller: "k8s.io/ingress-nginx" } });
  const sleeper = (await scaledApp("sleeper", { env: { NAME: "sleeper" } })).slice(0, 2);
  await team.apply(await plainApp("red"), sleeper, service("late"));
  gateway = await installGateway({ namespaces: [team], installFlags: ["--ingress-nginx"] });
}, 400_000);
afterAll(cleanUp);

/** Applies an Ingress of the old controller's class, and returns its name. */
async function apply(...description) {
  const { kind, metadata, spec } = ingress(...description);
  const { name, annotations } = metadata;
  await team.apply({
    apiVersion: "networking.k8s.io/v1",
    kind,
    metadata: { name, annotations },
    spec: { ...spec, ingressClassName: team.name },
  });
  return name;
}

function comesToRedirect(want, ...question) {
  return eventually(async () => {
    const { status, headers } = await gateway.request(...question);
    expect(`${status} ${headers.location}`).toBe(want);
  });
}

test.concurrent("a rewrite, its headers and an alias, and what it does to the host's other Ingress", async () => {
  await apply("rewrite.test", [["/plain", "red", "Prefix"]]);
  await comesToAnswer("red", gateway, "rewrite.test", "/plain");
  expect((await gateway.request("rewrite.test", "/PLAINER")).status).toBe(404);
  await apply("rewrite.test", [["/api(/|$)(.*)", "red"]], {
    "rewrite-target": "/$2",
    "x-forwarded-prefix": "/api",
    "upstream-vhost": "inside.test",
    "server-alias": "alias.test",
  });
  await comesToAnswer("red", gateway, "alias.test", "/PLAINER");
  await comesToAnswer("red", gateway, "alias.test", "/api");
  expect((await gateway.request("rewrite.test", "//API//%61%20b?c=%20")).json).toMatchObject({
    url: "/a%20b?c=%20",
    headers: {
      host: "inside.test",
      "x-forwarded-host": "rewrite.test",
      "x-forwarded-prefix": "/api",
      "x-scheme": "http",
    },
  });
  expect((await gateway.request("rewrite.test", "/api/..%2fplain")).status).toBe(400);
});

test.concurrent("redirects wake nothing, and the default backend does not stand in for a sleeper", async () => {
  const certificate = makeCertificate("shop.test", ["shop.test", "www.shop.test"]);
  await team.apply(tlsSecret("shop", certificate));
  const root = [["/", "sleeper", "Prefix"]];
  const annotations = { "app-root": "/home", "from-to-www-redirect": "true", "default-backend": "red" };
  await Promise.all([
    apply("shop.test", root, annotations, { tls: [{ hosts: ["shop.test"], secretName: "shop" }] }),
    apply("forced.test", root, { "force-ssl-redirect": "true" }),
    apply("moved.test", root, {
      "permanent-redirect": "https://shop.test$request_uri",
      "permanent-redirect-code": "308",
    }),
    apply("away.test", root, { "temporal-redirect": "https://shop.test/soon" }),
  ]);
  await comesToRedirect("308 https://shop.test/cart?a=%2B", "shop.test", "/cart?a=%2B");
  await comesToRedirect("302 http://shop.test/home", "shop.test", "/");
  await comesToRedirect("308 https://forced.test/x", "forced.test", "/x");
  await comesToRedirect("308 https://shop.test/x?y", "moved.test", "/x?y");
  await comesToRedirect("302 https://shop.test/soon", "away.test", "/x");
  expect(await team.replicas("sleeper")).toBe(0);

  const { https } = gateway.addresses;
  const options = ["-sSiL", "--noproxy", "*", "--cacert", "/dev/stdin"];
  await eventually(async () => {
    const overTls = await curl(certificate, [
      ...options,
      "--connect-to",
      `:443:${https}`,
      "https://www.shop.test/cart",
    ]);
    expect(overTls).toMatch(
      /308.*location: https:\/\/shop.test\/cart.*strict-transport-security: max-age=31536000.*"sleeper"/is,
    );
  });
});

async function curl({ cert }, words) {
  const child = Bun.spawn(["curl", ...words], { stdin: new Blob([cert]), stderr: "pipe" });
  return (await child.stdout.text()) + (await child.stderr.text());
}

test.concurrent("the default backend answers until the Service has a pod", async () => {
  await apply("late.test", [["/", "late", "Prefix"]], { "default-backend": "red" });
  const code = (want) =>
    eventually(async () => expect((await gateway.request("late.test")).json.headers["x-code"]).toBe(want));
  await code("503");
  await team.patch("Service", "late", { spec: { selector: service("red").spec.selector } });
  await code(undefined);
});

test.concurrent("a lookahead and a server snippet fail closed, and Events say why", async () => {
  const [lookahead, snippet, neighbour] = await Promise.all([
    apply(
      "ahead.test",
      [
        ["/in/(?!open).*", "red"],
        ["/", "red"],
      ],
      { "use-regex": "true" },
    ),
    apply("snippet.test", [["/a", "red"]], { "server-snippet": "deny all;" }),
    apply("snippet.test", [["/b", "red"]]),
  ]);
  await eventAppears(team, lookahead, "UnsupportedPath", "looks ahead");
  await eventAppears(team, snippet, "UnsupportedAnnotation", "server-snippet");
  await eventAppears(team, neighbour, "UnsupportedAnnotation", snippet);
  await comesToAnswer("red", gateway, "ahead.test", "/out");
  await comesToAnswer(500, gateway, "ahead.test", "/in/secret");
  await comesToAnswer(500, gateway, "snippet.test", "/b");
});
