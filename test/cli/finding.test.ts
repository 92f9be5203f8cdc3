// Which gateway the command line asks, and how it gets there.
import { expect, test } from "bun:test";
import { Command } from "commander";
import { addChoiceOptions, choiceOf, chooseGateway } from "../../src/cli/gateway/choose.ts";
import { list } from "../../src/cli/gateway/client.ts";
import { findLeader, LeaderAdminApi } from "../../src/cli/gateway/leader.ts";
import { startRelay } from "../../src/cli/gateway/relay.ts";
import { connect } from "../../src/cli/kubeconfig/connect.ts";
import { forwardPort } from "../../src/platform/kubernetes/api/port-forward.ts";
import { installObjects } from "../../src/platform/kubernetes/install/install.ts";
import { INSTALL_DEFAULTS } from "../../src/platform/kubernetes/install/values.ts";
import { serveState } from "../admin/support/state.ts";
import { makeCertificate } from "../support/certificate.ts";
import { eventually } from "../support/eventually.ts";
import { request } from "../support/request.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";
import { forwardingCluster, ledBy } from "./forwarding-cluster.ts";
import { cli } from "./support.ts";

const HOUR_MS = 3_600_000;

function gatewayOf(service, options) {
  const admin = serveState(options);
  admin.state.addService(service);
  return admin;
}

async function servicesOf(api, adminToken) {
  try {
    return (await list({ api, adminToken }, "services")).map(({ name }) => name);
  } finally {
    api.close();
  }
}

const leaderOf = ({ kubeconfig }, choice) => findLeader({ kubeconfig, ...choice }, () => {});

function replaced(target, properties) {
  const before = Object.keys(properties).map((name) => [name, target[name]]);
  Object.assign(target, properties);
  return {
    [Symbol.dispose]() {
      for (const [name, value] of before) {
        if (value === undefined) delete target[name];
        else target[name] = value;
      }
    },
  };
}

test("describe asks the leader over one connection, with the admin token, and says whom it asked", async () => {
  await using a = gatewayOf("hello", { token: "right" });
  await using cluster = await forwardingCluster({ leases: { edge: ledBy("a") }, pods: { a } });
  const args = ["describe", "hello", "--kubeconfig", cluster.kubeconfig];
  expect(await cli(args, { ROUSE_ADMIN_TOKEN: "right\n" })).toEqual({
    stdout: expect.stringContaining("hello-00001"),
    stderr: `Asking the leader, pod edge/a, through ${cluster.origin}.\n`,
    code: 0,
  });
  expect(cluster.forwarded).toEqual(["a"]);
});

test("a gateway on this machine wins unless a flag names the cluster, and another program there gets no token", async () => {
  await using local = gatewayOf("local");
  await using a = gatewayOf("remote");
  await using cluster = await forwardingCluster({ leases: { edge: ledBy("a") }, pods: { a } });
  using _ = replaced(process.env, { KUBECONFIG: cluster.kubeconfig, KUBERNETES_SERVICE_HOST: "" });
  const said = [];
  const choose = (choice, { port }) => chooseGateway(choice, { host: "127.0.0.1", port }, (line) => said.push(line));
  for (const isTTY of [false, true]) {
    using _ = replaced(process.stderr, { isTTY });
    expect(await servicesOf(await choose({}, local))).toEqual(["local"]);
    expect(said).toEqual(isTTY ? [`Asking the gateway at ${local.address}.`] : []);
  }
  expect(await servicesOf(await choose({ installation: "edge" }, local))).toEqual(["remote"]);
  expect(await servicesOf(await choose({ context: "c" }, local))).toEqual(["remote"]);

  const tokens = [];
  await using other = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ headers }) {
      tokens.push(headers.get("authorization"));
      return new Response("404 page not found", { status: 404 });
    },
  });
  expect(await servicesOf(await choose({}, other), "secret")).toEqual(["remote"]);
  expect(tokens).toEqual([null]);

  process.env.KUBECONFIG = `${cluster.kubeconfig}.absent`;
  await expect(choose({}, other)).rejects.toThrow(/^no gateway answers at 127.*, and there is no kubeconfig at /);
});

test("a flag for the cluster wins over ROUSE_ADMIN, and is refused together with --admin", () => {
  using _ = replaced(process.env, { ROUSE_ADMIN: "gateway.invalid:1", ROUSE_INSTALLATION: "edge" });
  const choice = (...args) => choiceOf(addChoiceOptions(new Command()).parse(args, { from: "user" }));
  expect(choice().admin).toEqual({ host: "gateway.invalid", port: 1 });
  expect(choice("--context", "c")).toEqual({ context: "c", installation: "edge" });
  expect(() => choice("--admin", "gateway.invalid:2", "--context", "c")).toThrow("either --admin or --context");
});

test("in the gateway's pod, a command asks that gateway and never the cluster", async () => {
  const deployment = installObjects({ ...INSTALL_DEFAULTS, image: "rouse:1" }).find(
    ({ kind }) => kind === "Deployment",
  );
  const { env } = deployment.spec.template.spec.containers[0];
  using _ = replaced(process.env, Object.fromEntries(env.map(({ name, value = "" }) => [name, value])));
  const choice = choiceOf(addChoiceOptions(new Command()).parse([], { from: "user" }));
  expect(choice.admin).toEqual({ host: "", port: 9090 });
  expect((await chooseGateway(choice)).name).toBe("127.0.0.1:9090");
});

const mayNotList = (path) => path.endsWith("/leases") && 403;
const mayNotConfirm = (path) => path.endsWith("/clusterroles") && 403;
const running = (...names) => Object.fromEntries(names.map((name) => [name, ledBy("a")]));

test.each([
  ["the only one", { leases: running("edge") }, "edge"],
  ["the usual one", { leases: running("edge", "rouse-system") }, "rouse-system"],
  ["the context's", { leases: running("edge", "rouse-system"), namespace: "edge" }, "edge"],
  ["not a mere Lease", { leases: running("edge", "team"), installed: ["edge"], namespace: "team" }, "edge"],
  ["not a Lease left in the usual place", { leases: running("edge", "rouse-system"), installed: ["edge"] }, "edge"],
  ["the usual one, unconfirmed", { leases: running("rouse-system"), meddle: mayNotConfirm }, "rouse-system"],
  [
    "the usual one, even if down",
    { leases: { "rouse-system": ledBy("", HOUR_MS), ...running("edge") } },
    "rouse-system",
  ],
  ["the usual one, with no right to list", { leases: running("rouse-system"), meddle: mayNotList }, "rouse-system"],
])("the installation is %s", async (_, setup, namespace) => {
  await using cluster = await forwardingCluster(setup);
  expect((await leaderOf(cluster)).name).toEndWith(` ${namespace}`);
});

test.each([
  [{}, {}, "the cluster has no installation of Rouse"],
  [{ leases: running("edge"), meddle: mayNotConfirm }, {}, "if it does, give --installation edge"],
  [{ leases: running("edge", "inner") }, {}, "several installations, in edge, inner; choose one with --installation"],
  [{ leases: running("edge") }, { installation: "egde" }, 'there is no Lease "rouse" in namespace egde'],
  [
    { leases: running("edge"), meddle: mayNotList },
    {},
    /may not list leases.* default or rouse-system.*--installation/,
  ],
  [{ meddle: () => 403 }, { installation: "edge" }, 'you may not get the Lease "rouse" in namespace edge'],
  [{ meddle: () => 401 }, {}, "does not accept your credentials"],
  [
    { leases: running("edge"), meddle: (path) => path.endsWith("/portforward") && 403 },
    {},
    "create on pods/portforward",
  ],
  [{ leases: { edge: ledBy("", HOUR_MS) } }, {}, "no replica leads in namespace edge"],
  [{ leases: { edge: ledBy("gone", HOUR_MS) } }, {}, 'cannot reach the leader, pod gone: pods "gone" not found'],
])("failure %# names its cause", async (setup, choice, message) => {
  await using cluster = await forwardingCluster(setup);
  await expect(leaderOf(cluster, choice).then(servicesOf)).rejects.toThrow(message);
});

test("a forwarded connection shows the client's certificate, and checks the API server's issuer and name", async () => {
  const [own, client] = [makeCertificate("api.test"), makeCertificate("admin")];
  await using a = gatewayOf("hello");
  const trusting = ({ cert }, name) =>
    forwardingCluster({
      leases: running("edge"),
      pods: { a },
      tls: { ...own, ca: client.cert, requestCert: true, rejectUnauthorized: true },
      cluster: { "certificate-authority-data": btoa(cert), "tls-server-name": name },
      user: { "client-certificate-data": btoa(client.cert), "client-key-data": btoa(client.key) },
    });
  await using right = await trusting(own, "api.test");
  expect(await leaderOf(right).then(servicesOf)).toEqual(["hello"]);
  for (const [issuer, name] of [
    [client, "api.test"],
    [own, "other.test"],
  ]) {
    await using wrong = await trusting(issuer, name);
    const { api } = connect({ kubeconfig: wrong.kubeconfig });
    await expect(forwardPort(api, { namespace: "edge", pod: "a", port: 9090 })).rejects.toThrow("certificate");
    expect(wrong.forwarded).toEqual([]);
  }
});

test("a request outlasts a leader that has died, and fails with the runtime's reason if it is only unreachable", async () => {
  await using b = gatewayOf("second");
  const a = gatewayOf("first");
  await using cluster = await forwardingCluster({ leases: { edge: ledBy("a", HOUR_MS) }, pods: { a, b } });
  await a[Symbol.asyncDispose]();
  const leader = await leaderOf(cluster);
  await expect(list({ api: leader }, "services")).rejects.toThrow("pod a: error forwarding port 9090: ECONNREFUSED");
  cluster.leases.edge = ledBy("b");
  expect(await servicesOf(leader)).toEqual(["second"]);
});

test("an abandoned Lease is told by the wall clock, which goes on while the user's machine sleeps", async () => {
  const clock = { nowMs: () => 0, wallMs: Date.now, after: () => expect.unreachable("it waited") };
  const api = { clock, json: async () => ({ spec: ledBy("", HOUR_MS) }) };
  await expect(new LeaderAdminApi(api, "", "edge", () => {}).request("/", {})).rejects.toThrow("no replica leads");
});

test("a request waits for a replica to take a Lease that has never been renewed", async () => {
  await using b = gatewayOf("second");
  await using cluster = await forwardingCluster({ leases: { edge: {} }, pods: { b }, meddle });
  let reads = 0;
  function meddle(path) {
    if (path.endsWith("/leases/rouse") && ++reads === 3) cluster.leases.edge = ledBy("b");
  }
  expect(await servicesOf(await leaderOf(cluster))).toEqual(["second"]);
});

test("the dashboard's port keeps the checks of a loopback address, and follows the leader", async () => {
  await using a = gatewayOf("first", { token: "right" });
  await using b = gatewayOf("second");
  await using cluster = await forwardingCluster({ leases: { edge: ledBy("a") }, pods: { a, b } });
  const clock = new SimulatedClock();
  const leader = await leaderOf(cluster);
  const relay = startRelay(leader, 0, clock);
  await using _ = { [Symbol.asyncDispose]: relay.stop };
  const { host, hostname, port } = new URL(relay.url);
  const headers = { authorization: "Bearer right" };
  expect(hostname).toBe("127.0.0.1");
  expect(() => startRelay(leader, Number(port), clock)).toThrow("already in use; choose another with --port");
  expect((await request(host, "rebound.example", "/healthz")).status).toBe(403);
  expect((await request(host, host, "/healthz", { headers: { origin: "http://other.example" } })).status).toBe(403);
  expect((await request(host, host, "/healthz", { method: "POST" })).status).toBe(405);
  expect(cluster.forwarded).toEqual([]);
  expect((await request(host, host, "/v1/services")).status).toBe(401);
  expect((await fetch(`${relay.url}v1/services`, { headers, method: "HEAD", proxy: false })).status).toBe(200);

  const left = new AbortController();
  await fetch(`${relay.url}v1/events`, { headers, proxy: false, signal: left.signal });
  expect(a.state.listeners.size).toBe(1);
  left.abort();
  await eventually(() => expect(a.state.listeners.size).toBe(0));

  const events = (await fetch(`${relay.url}v1/events`, { headers, proxy: false })).text();
  cluster.leases.edge = ledBy("b");
  await clock.advance(2_000);
  await events;
  expect((await request(host, host, "/v1/services")).json.items).toMatchObject([{ name: "second" }]);
});
