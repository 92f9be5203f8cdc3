import { describe, expect, test } from "bun:test";
import { createServer as createHttpsServer } from "node:https";
import { serverKey } from "../../src/model/routing/external-auth.ts";
import { makeCertificate } from "../support/certificate.ts";
import { answer, authService, FAILED, NGINX_PREFIX, outcome, policyOf, startAuthRig } from "./support/auth-rig.ts";
import { arrivals } from "./support/filter-rig.ts";
import { HOST, request, until } from "./support/rig.ts";

/** Routes `match` to a revision "sso". The result starts its instance. */
function serviceBehind(rig, match, settings) {
  const queue = rig.revision("sso", settings);
  rig.route("sso", match);
  return { queue, start: () => rig.app(authService(rig.calls), { queue }) };
}

describe("a service behind the gateway", () => {
  const OAUTH2 = { path: { type: "prefix", value: "/oauth2" } };

  test.each([
    ["the request's host", "http://$host/oauth2/auth", OAUTH2, HOST],
    ["a public host", "https://sso.test/a", { host: "sso.test", entrances: ["https"] }, "sso.test"],
    [
      "a cluster-local host",
      "http://sso.auth.svc/a",
      { host: "sso.auth.svc", entrances: ["internal"] },
      "sso.auth.svc",
    ],
  ])("is woken by %s, and has longer to start than to answer", async (_, url, match, host) => {
    const records = [];
    await using rig = await startAuthRig({ observer: { tracing: false, finished: (record) => records.push(record) } });
    const sso = serviceBehind(rig, match, { waitingPageMs: 1_000 });
    rig.guard({ "auth-url": url });
    const response = rig.get({ "Sec-Fetch-Mode": "navigate" });
    await until(() => sso.queue.queued === 1);
    await rig.clock.advance(30_000);
    expect(arrivals(rig)).toBe(0);
    await sso.start();
    expect([(await response).status, rig.calls[0].headers.host]).toEqual([200, host]);
    await rig.settled();
    expect(records.map(({ path }) => path)).toEqual(["/"]);
  });

  test("is woken on a no-wake path too, whose 200 is no verdict, and is left alone once the client has gone", async () => {
    await using rig = await startAuthRig();
    const sso = serviceBehind(rig, OAUTH2, { noWakePaths: ["/oauth2/auth"] });
    rig.guard({ "auth-url": "http://$host/oauth2/auth" });
    const client = rig.client().send(request("GET /"));
    await until(() => sso.queue.queued === 1);
    client.socket.resetAndDestroy();
    await rig.settled();
    expect([sso.queue.load.active, arrivals(rig)]).toEqual([0, 0]);
  });

  test("under a wildcard, a client cannot choose another service or server with its Host", async () => {
    await using rig = await startAuthRig();
    await serviceBehind(rig, { ...OAUTH2, host: "*.apps.test" }).start();
    rig.route("other", { ...OAUTH2, host: "other.apps.test" }, { backend: { revision: "app", port: "http" } });
    rig.guard({ "auth-url": "http://$host/oauth2/auth" }, undefined, { host: "*.apps.test" });
    expect((await rig.get(answer(401), "/", { host: "one.apps.test" })).status).toBe(401);
    expect(outcome(await rig.get({}, "/", { host: "other.apps.test" }))).toEqual(FAILED);

    const match = { host: "", path: { type: "prefix", value: "/admin" } };
    rig.guard({ "auth-url": "http://$http_host/check" }, undefined, match);
    expect(outcome(await rig.get({}, "/admin", { host: `127.0.0.1:${rig.authPort}` }))).toEqual(FAILED);
    expect([rig.calls.length, arrivals(rig), rig.proxy.counters().failures["auth-unrouted"]]).toEqual([1, 0, 2]);
  });

  test.each([
    ["any host", { host: "" }],
    ["another namespace's claim on the host", { host: "127.0.0.1", source: { namespace: "other", name: "sso" } }],
  ])("a route for %s is not taken for the service, unless the address does lead to it", async (_, match) => {
    await using rig = await startAuthRig();
    await serviceBehind(rig, match).start();
    rig.guard({ "auth-url": `http://127.0.0.1:${rig.port}/` });
    expect((await rig.get()).status).toBe(200);
    expect(rig.proxy.counters().acceptedConnections).toBe(2);
  });

  test("another namespace that routes to a guarded Knative Service cannot supply the auth service", async () => {
    await using rig = await startAuthRig();
    const source = { namespace: "other", name: "app" };
    const sso = serviceBehind(rig, { ...OAUTH2, source });
    rig.route("app", { source }, policyOf({ "auth-url": "http://$host/oauth2/auth" }));
    expect([outcome(await rig.get()), arrivals(rig, sso.queue)]).toEqual([FAILED, 0]);
  });

  test("a route for the host is not taken for a service on another port", async () => {
    await using rig = await startAuthRig();
    const sso = serviceBehind(rig, { host: "127.0.0.1" });
    rig.guard();
    expect([(await rig.get(answer(403))).status, arrivals(rig, sso.queue)]).toEqual([403, 0]);
  });

  describe("that another namespace routes", () => {
    const FOREIGN = { host: "127.0.0.1", source: { namespace: "auth", name: "sso" } };

    test("has as long to start when the call comes back as a request, and gives no waiting page", async () => {
      await using rig = await startAuthRig();
      const sso = serviceBehind(rig, FOREIGN, { waitingPageMs: 1_000 });
      rig.guard({ "auth-url": `http://127.0.0.1:${rig.port}/` });
      const response = rig.get({ "Sec-Fetch-Mode": "navigate" });
      await until(() => sso.queue.queued === 1);
      await rig.clock.advance(30_000);
      await sso.start();
      expect((await response).status).toBe(200);
    });

    test("is asked about a client that claims to be the waiting page", async () => {
      await using rig = await startAuthRig();
      await serviceBehind(rig, FOREIGN, { waitingPageMs: 1_000 }).start();
      rig.guard({ "auth-url": `http://127.0.0.1:${rig.port}/`, "auth-method": "OPTIONS" }, NGINX_PREFIX);
      expect((await rig.get({ "Rouse-Waiting-Page": "1", ...answer(401) })).status).toBe(401);
    });

    test.each([
      [true, 403],
      [false, 500],
    ])("is called inside only if the address that the rule refuses is the gateway's: %p", async (isGateway, status) => {
      await using rig = await startAuthRig({ addressRule: () => ({ message: "is refused", isGateway }) });
      await serviceBehind(rig, FOREIGN).start();
      rig.guard({ "auth-url": `http://127.0.0.1:${rig.port}/` });
      for (const _ of [1, 2]) expect((await rig.get(answer(403))).status).toBe(status);
      rig.router.replace("sso", []);
      expect(outcome(await rig.get())).toEqual(FAILED);
      expect(rig.logged.at(-1).cause).toBe("auth-address");
    });
  });

  test("a held call follows its route to another revision, but not to a route that may not have it", async () => {
    await using rig = await startAuthRig();
    const old = serviceBehind(rig, { host: "sso.test" });
    rig.guard({ "auth-url": "http://sso.test/" });
    const response = rig.get(answer(403));
    await until(() => old.queue.queued === 1);
    await rig.app(authService(rig.calls), { queue: rig.revision("next") });
    const target = { backend: { revision: "next", port: "http" } };
    rig.route("sso", { host: "sso.test", source: { namespace: "other", name: "sso" } }, target);
    await rig.clock.advance(200);
    expect(old.queue.queued).toBe(1);
    rig.route("sso", { host: "sso.test" }, target);
    await rig.clock.advance(200);
    expect((await response).status).toBe(403);
  });

  test("a call held for a core Service follows it to its new backend, over https", async () => {
    await using rig = await startAuthRig();
    const policy = policyOf({ "auth-url": "https://sso.auth.svc/check" });
    const lead = (revision) => {
      const targets = [{ weight: 1, backend: { revision, port: "http" } }];
      rig.route("app", { policy, authServices: { [serverKey(policy.guards[0].externalAuth)]: targets } });
      return rig.revision(revision);
    };
    const old = lead("old");
    const response = rig.get(answer(403));
    await until(() => old.queued === 1);
    const certificate = makeCertificate("sso.auth.svc");
    const port = await rig.serve(createHttpsServer(certificate, authService(rig.calls)));
    rig.wake(port, { queue: lead("new"), tls: { verify: { ca: certificate.cert, names: ["sso.auth.svc"] } } });
    await rig.clock.advance(200);
    expect([(await response).status, rig.calls[0].headers.host]).toEqual([403, "sso.auth.svc"]);
  });

  test("a call that waits at the leader for a core Service is not taken for a request to any host", async () => {
    await using follower = await startAuthRig();
    await using leader = await startAuthRig();
    const policy = policyOf({ "auth-url": "http://sso.auth.svc/check" });
    const backend = { revision: "sso", port: "http" };
    follower.route("app", {
      policy,
      authServices: { [serverKey(policy.guards[0].externalAuth)]: [{ weight: 1, backend }] },
    });
    leader.route("app", { host: "" });
    const queue = leader.revision("sso");
    const { port } = await leader.proxy.listenToPeers({ host: "127.0.0.1", port: 0 }, () => backend);
    follower.wake(port, { queue: follower.revision("sso"), handoff: "secret" });
    const response = follower.get(answer(403));
    await until(() => queue.queued === 1);
    await leader.clock.advance(200);
    await leader.app(authService(leader.calls), { queue });
    expect((await response).status).toBe(403);
  });

  test("with ingress-nginx's headers gets one address, and its scheme is not taken for the client's", async () => {
    await using rig = await startAuthRig();
    await serviceBehind(rig, { host: "sso.test", entrances: ["https"], likeNginx: true }).start();
    rig.guard({ "auth-url": "https://sso.test/a" }, undefined, { likeNginx: true });
    expect((await rig.get()).json).toMatchObject({ "x-forwarded-scheme": "http", "x-forwarded-port": "80" });
    expect(rig.calls[0].headers["x-real-ip"]).toBe("127.0.0.1");
  });

  test("a loop is cut, inside the gateway or over the network", async () => {
    await using rig = await startAuthRig();
    for (const url of ["http://$host/auth", `http://127.0.0.1:${rig.port}/auth`]) {
      rig.guard({ "auth-url": url }, undefined, { host: "" });
      expect(outcome(await rig.get({ "Rouse-Auth-Depth": "-9" }))).toEqual(FAILED);
    }
    await rig.settled();
    expect([rig.proxy.counters().failures, arrivals(rig)]).toEqual([{ "auth-loop": 2, "auth-failed": 4 }, 0]);
  });
});
