// The test workload stands in for an auth service: it answers with the status in `?status=`, and with `X-Instance`.

import { afterAll, beforeAll, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { appService } from "./support/knative.ts";
import { eventAppears, plainApp } from "./support/routes.ts";
import { run } from "./support/shell.ts";
import { ingress, OPT_IN, scaledApp, service, workload } from "./support/workloads.ts";

const NGINX = "nginx.ingress.kubernetes.io/";
const VERDICT = "?status=$cookie_verdict";

let team;
let auth;
let gateway;

const prefixed = (prefix, settings) =>
  Object.fromEntries(Object.entries(settings).map(([name, value]) => [prefix + name, value]));

/** An Ingress for the host `NAME.test`. */
function guarded(name, settings, backend = "web") {
  const annotations = prefixed(NGINX, { "auth-response-headers": "X-Instance", ...settings });
  return { ...ingress(backend, `${name}.test`), metadata: { name, annotations } };
}

const ask = (host, verdict, options) =>
  gateway.request(host, "/a?b", { headers: { cookie: `verdict=${verdict}`, "x-instance": "forged" }, ...options });

async function expectGuarded(host, servicePod, options) {
  await gateway.routes(host);
  await eventually(async () => expect((await ask(host, 403, options)).status).toBe(403));
  const { json } = await ask(host, 200, options);
  expect(json.headers["x-instance"]).toStartWith(servicePod);
}

beforeAll(async () => {
  [team, auth] = await Promise.all([createNamespace("guarded"), createNamespace("auth")]);
  const sso = [
    await workload("sso", { annotations: { ...OPT_IN, "autoscaling.knative.dev/window": "5m" } }),
    service("sso"),
  ];
  [gateway] = await Promise.all([
    installGateway({ namespaces: [team, auth], installFlags: ["--ingress-nginx"] }),
    team.apply(await plainApp("web")),
    auth.apply(sso),
  ]);
}, 300_000);
afterAll(cleanUp);

test.concurrent("a sleeping Service of another namespace is woken, and the workload only for whom it admits", async () => {
  const [deployment, itsService] = await scaledApp("wiki");
  const settings = {
    "auth-url": `http://sso.${auth.name}.svc.cluster.local/${VERDICT}`,
    "auth-signin": "https://sso.test/start?rm=$request_method",
    "auth-method": "GET",
  };
  await team.apply(deployment, itsService, guarded("wiki", settings, "wiki"));
  await gateway.routes("wiki.test");
  const { status, headers } = await ask("wiki.test", 401);
  expect([status, headers.location]).toEqual([302, "https://sso.test/start?rm=GET&rd=http://wiki.test%2Fa%3Fb"]);
  expect([await auth.replicas("sso"), await team.replicas("wiki")]).toEqual([1, 0]);
  await expectGuarded("wiki.test", "sso-");
});

test.concurrent("curl follows oauth2-proxy's usual pair of Ingresses to the sign-in page", async () => {
  const settings = {
    "auth-url": `https://$host/oauth2/auth${VERDICT}`,
    "auth-signin": "http://$host/oauth2/start?rd=$escaped_request_uri",
  };
  const proxy = { ...ingress("web", "pair.test"), metadata: { name: "oauth2" } };
  proxy.spec.rules[0].http.paths[0].path = "/oauth2";
  await team.apply(proxy, guarded("pair", settings));
  await eventually(() => expectGuarded("pair.test", "web-"));
  const curl = ["curl", "-sSL", "--noproxy", "*", "--connect-to", `::${gateway.addresses.http}`, "-b", "verdict=401"];
  expect(JSON.parse(await run([...curl, "http://pair.test/a?b"])).url).toBe("/oauth2/start?rd=%2Fa%3Fb");
});

test.concurrent("a server that is no backend is called at its address", async () => {
  const { clusterIP } = (await team.get("Service", "web")).spec;
  await team.apply(guarded("direct", { "auth-url": `http://${clusterIP}/${VERDICT}` }));
  await expectGuarded("direct.test", "web-");
});

test.concurrent("a Knative Service's guard covers its cluster-local name and an Ingress to it", async () => {
  const annotations = prefixed("rouse.dev/", {
    "auth-url": `http://web.${team.name}.svc/${VERDICT}`,
    "auth-response-headers": "X-Instance",
  });
  await team.apply(await appService("fn", { metadata: { annotations } }), ingress("fn", "fn.test"));
  await expectGuarded(`fn.${team.name}.svc.cluster.local`, "web-", { via: "internal" });
  await expectGuarded("fn.test", "web-");
});

test.concurrent("an auth URL that leads back to its own Ingress gives 500", async () => {
  await team.apply(guarded("loop", { "auth-url": "http://$host/auth" }));
  await gateway.routes("loop.test");
  expect((await ask("loop.test", 200)).headers["rouse-error"]).toBe("auth-failed");
  await eventually(async () => expect((await gateway.logs()).join()).toContain('"cause":"auth-loop"'));
});

test.concurrent("a URL that cannot be read closes the Ingress, and an Event says why", async () => {
  await team.apply(guarded("typo", { "auth-url": "sso/auth" }));
  await eventAppears(team, "typo", "UnsupportedAnnotation", '"sso/auth" is not valid');
  expect((await ask("typo.test", 200)).status).toBe(500);
});
