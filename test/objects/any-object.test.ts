// Every replica sees the same objects, so an object that can end one gateway can end them all.
import { afterAll, expect, test } from "bun:test";
import { connect } from "node:net";
import { connect as connectTls } from "node:tls";
import { makeCertificate } from "../support/certificate.ts";
import { eventually } from "../support/eventually.ts";
import { Random, seeds } from "../support/fuzz.ts";
import { signedIn } from "../support/htpasswd.ts";
import { request } from "../support/request.ts";
import { ApiServer } from "./api-server.ts";
import { holdPorts, LOOPBACK } from "./backends.ts";
import { startGateway } from "./gateway.ts";
import { changeObjects } from "./generators/changes.ts";
import { JumpingClock } from "./jumping-clock.ts";

const ROUNDS = 8;
const JUMPS_MS = [1_000, 1_000, 4_000, 4_000, 4_000, 20_000, 70_000, 4_000_000];
/** What passwords, affinity, canaries and CORS look at. */
const BROWSER_HEADERS = Object.entries({ ...signedIn("bob"), cookie: "route=always", origin: "https://web.test" });
const REPORTS = ["/v1/routes", "/v1/services", "/v1/revisions", "/v1/savings", "/metrics"];

const { ports, release } = await holdPorts();
afterAll(release);
const certificates = [makeCertificate("web.test", ["web.test", "*.shop.test"]), makeCertificate("constructor")];

/** A backend in a namespace that no generated object names. */
const BYSTANDER = { namespace: "bystander", name: "bystander" };

function addBystander(server) {
  server.put("Service", { metadata: BYSTANDER, spec: { ports: [{ port: 80, targetPort: ports.http1 }] } });
  server.put("EndpointSlice", {
    metadata: { ...BYSTANDER, labels: { "kubernetes.io/service-name": BYSTANDER.name } },
    addressType: "IPv4",
    endpoints: [{ addresses: [LOOPBACK] }],
    ports: [{ name: "", port: ports.http1 }],
  });
}

/** The first host stays. The second shows that the gateway still takes in changes. */
function routeBystander(server, hosts) {
  const backend = { service: { name: BYSTANDER.name, port: { number: 80 } } };
  const rules = hosts.map((host) => ({ host, http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }));
  server.put("Ingress", { metadata: BYSTANDER, spec: { ingressClassName: "rouse", rules } });
}

/** Sends a request that matches the route. Any answer will do, and it may be held until the test ends. */
function visit(random, { host, path, method = "GET", headers = [], query = [], entrances, front }, listeners) {
  const name = host.replace("*", "any") || "any";
  const entrance = random.pick(entrances);
  const address = { host: LOOPBACK, port: front?.gatewayPort ?? listeners[entrance] };
  const socket =
    entrance === "https" ? connectTls({ ...address, servername: name, rejectUnauthorized: false }) : connect(address);
  const target = `${path.value}${query.length > 0 ? `?${new URLSearchParams(query)}` : ""}`;
  const sent = [["Host", name], ["Connection", "close"], ...headers, ...(random.oneIn(2) ? BROWSER_HEADERS : [])];
  const fields = sent.map((field) => `${field.join(": ")}\r\n`);
  socket.on("error", () => {}).resume();
  socket.write(`${method} ${target} HTTP/1.1\r\n${fields.join("")}\r\n`, "latin1");
  return socket;
}

test.each(seeds(8))("no object that the API server accepts disturbs the gateway: FUZZ_SEED=%d", async (seed) => {
  const random = new Random(seed);
  const clock = new JumpingClock();
  await using server = new ApiServer();
  const context = { server, clock, ports, certificates };
  addBystander(server);
  changeObjects(random, 80, context);
  await using running = await startGateway(server, clock, {
    ingressNginx: seed % 2 === 0,
    servicePerGateway: seed % 3 === 0,
  });
  const { gateway, errors, faults } = running;
  const get = (listener, host, path) => request(`${LOOPBACK}:${running.ports[listener]}`, host, path);
  using visits = new DisposableStack();

  for (let round = 0; round < ROUNDS; round++) {
    changeObjects(random, 12, context);
    const hosts = ["bystander.example", `round-${round}.example`];
    routeBystander(server, hosts);
    await eventually(() => expect(gateway.router.routes().map(({ host }) => host)).toContain(hosts[1]));
    await gateway.controller.settled();

    const choices = new Random(random.below(2 ** 32));
    // Routes on the ports that listeners open are planned like any other, but are not visited.
    const routes = gateway.router
      .routes()
      .filter(({ front, entrances }) => front || entrances.every((it) => it in running.ports));
    for (let count = 0; count < 16; count++) {
      visits.adopt(visit(choices, choices.pick(routes), running.ports), (socket) => socket.destroy());
    }
    for (const host of hosts) expect(await get("http", host, "/")).toMatchObject({ status: 200, text: "served" });
    clock.jump(random.pick(JUMPS_MS));
    for (const path of REPORTS) expect([path, (await get("admin", "localhost", path)).status]).toEqual([path, 200]);
    expect(errors).toEqual([]);
    expect(Object.entries(faults.counts).filter(([, count]) => count > 0)).toEqual([]);
  }
});
