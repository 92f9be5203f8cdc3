import { afterAll, beforeAll, expect, test } from "bun:test";
import { once } from "node:events";
import { get } from "node:http";
import { join } from "node:path";
import { makeCertificate } from "../support/certificate.ts";
import { echoChannel } from "../support/grpc.ts";
import { http2Request, http2Session, roundTrip } from "../support/http2.ts";
import { ASLEEP, becomes } from "../support/reports.ts";
import { serve } from "../support/standalone.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { knativeService, localApp, sleeper } from "../support/workload.ts";

// Bun replaces the package name `ws` with its own client.
const { default: WebSocket } = await import("../../node_modules/ws/wrapper.mjs");

const CERTIFICATE = makeCertificate("gateway", ["*.default.localhost"]);
const H2C_PORT = { ports: [{ name: "h2c", containerPort: 8080 }] };

const pinned = (NAME) =>
  sleeper("moving", localApp({ NAME }), {
    timeoutSeconds: 5,
    annotations: { "rouse.dev/min-ready": "0s" },
    scaling: { "min-scale": 1 },
  });

/** An HTTP/1 server that answers 500 to `OPTIONS *` and to the HTTP/2 preface. */
const GRUMPY = `require("node:net").createServer((socket) => socket.on("error", () => {}).once("data", (bytes) =>
  socket.end("HTTP/1.1 " + (bytes.includes("GET /") ? 200 : 500) + " -\\r\\nConnection: close\\r\\nContent-Length: 0\\r\\n\\r\\n")
)).listen(process.env.PORT, "127.0.0.1")`;

const PAIRINGS = ["http1", "h2c", "tls"].flatMap((client) => ["http1", "h2c"].map((workload) => [client, workload]));

const certificates = tempFolder();
let gateway = {};
beforeAll(async () => {
  for (const [name, text] of Object.entries(CERTIFICATE)) certificates.write(name, text);
  const files = ["--tls-cert", join(certificates.path, "cert"), "--tls-key", join(certificates.path, "key")];
  const services = [
    ...PAIRINGS.map(([client, PROTOCOL]) => sleeper(`${client}-to-${PROTOCOL}`, localApp({ PROTOCOL }))),
    sleeper("chat", localApp({ PROTOCOL: "h2c" }, H2C_PORT)),
    sleeper("unary", localApp({ PROTOCOL: "h2c" })),
    sleeper("download"),
    sleeper("silent"),
    sleeper("hasty", localApp(), { timeoutSeconds: 5, responseStartTimeoutSeconds: 2, scaling: { "min-scale": 1 } }),
    pinned("v1"),
    sleeper("late", localApp({ PROTOCOL: "h2c", START_DELAY_MS: 700 }), {
      scaling: { "initial-scale": 1, "min-scale": 1 },
    }),
    knativeService("grumpy", { containers: [{ command: [process.execPath, "-e", GRUMPY] }] }),
  ];
  gateway = await serve(services, { flags: ["--listen-tls", "127.0.0.1:0", ...files] });
});
afterAll(async () => {
  await gateway[Symbol.asyncDispose]();
  certificates[Symbol.dispose]();
});

const revision = (name) => () => gateway.revision(`${name}-00001`);
const channel = (name) => echoChannel(gateway.address, gateway.hostOf(name));
const sessionTo = (name, secure) =>
  secure
    ? http2Session(`https://${gateway.addressOf("https")}`, { ca: CERTIFICATE.cert, servername: gateway.hostOf(name) })
    : http2Session(`http://${gateway.address}`);

/** The response's body, as soon as its head has come. */
async function download(client, name, path) {
  const host = gateway.hostOf(name);
  if (client === "http1")
    return (await once(get(`http://${gateway.address}${path}`, { headers: { host } }), "response"))[0];
  const session = sessionTo(name, client === "tls");
  const stream = session.request({ ":authority": host, ":path": path }).on("close", () => session.close());
  await once(stream, "response");
  return stream;
}

async function openWebSocket(name, secure = false) {
  const host = gateway.hostOf(name);
  const url = secure ? `wss://${gateway.addressOf("https")}` : `ws://${gateway.address}`;
  const socket = new WebSocket(url, { headers: { host }, ca: CERTIFICATE.cert, servername: host });
  const [[{ headers }]] = await Promise.all([once(socket, "upgrade"), once(socket, "open")]);
  async function echo(text) {
    socket.send(text);
    return `${(await once(socket, "message"))[0]}`;
  }
  return Object.assign(socket, { echo, instance: headers["x-instance"], [Symbol.dispose]: () => socket.terminate() });
}

test.concurrent.each(PAIRINGS)(
  "events flow from zero and warm, as they are sent: %s to %s",
  async (client, workload) => {
    const name = `${client}-to-${workload}`;
    await becomes(revision(name), ASLEEP);
    for (const _ of ["cold", "warm"]) {
      let text = "";
      let firstAtMs;
      for await (const chunk of await download(client, name, "/events?count=20&interval=200")) {
        firstAtMs ??= Date.now();
        text += chunk;
      }
      const events = text.match(/\{.*\}/g).map((event) => Object.values(JSON.parse(event)));
      expect(events.map(([number]) => number)).toEqual([...Array(20).keys()]);
      expect(firstAtMs).toBeLessThan(events.at(-1)[1]);
    }
    expect((await revision(name)()).instances).toMatchObject([{ protocol: workload }]);
  },
);

test.concurrent("a two-way stream opened at zero echoes in order, then ends with status 0", async () => {
  await becomes(revision("chat"), ASLEEP);
  using client = channel("chat");
  const call = client.Chat();
  for (const text of "abcdefghij") expect(await roundTrip(call, { text })).toEqual({ text });
  expect((await once(call.end(), "status"))[0].code).toBe(0);
});

test.concurrent("an idle gRPC channel keeps nothing awake, and its next call wakes the workload", async () => {
  using client = channel("unary");
  expect(await client.ask({ text: "one" })).toEqual({ text: "one" });
  await becomes(revision("unary"), ASLEEP);
  expect(client.getChannel().getConnectivityState(false)).toBe(2 /* READY */);
  expect(await client.ask({ text: "two" })).toEqual({ text: "two" });
});

test.concurrent("a slow download outlasts the window, and zero follows", async () => {
  const body = await download("h2c", "download", `/bytes?count=${30 * 65_536}&interval=1000`);
  expect(Buffer.concat(await body.toArray()).length).toBe(30 * 65_536);
  expect(await revision("download")()).toMatchObject({ scale: { desired: 1 } });
  await becomes(revision("download"), ASLEEP);
});

test.concurrent("a silent WebSocket wakes the workload and outlasts the window, and zero follows", async () => {
  using socket = await openWebSocket("silent", true);
  await Bun.sleep(30_000);
  expect(await revision("silent")()).toMatchObject({ inFlight: 1, scale: { desired: 1 } });
  const large = "x".repeat(2_000_000);
  expect((await socket.echo(large)) === large).toBe(true);
  socket.close(1000);
  expect((await once(socket, "close"))[0]).toBe(1000);
  await becomes(revision("silent"), ASLEEP);
});

test.concurrent("timeoutSeconds and responseStartTimeoutSeconds do not cut a WebSocket", async () => {
  await becomes(revision("hasty"), { scale: { ready: 1 } });
  using socket = await openWebSocket("hasty");
  for (let second = 0; second < 20; second++) {
    expect(await socket.echo(`${second}`)).toBe(`${second}`);
    await Bun.sleep(1_000);
  }
  expect(socket.readyState).toBe(WebSocket.OPEN);
});

test.concurrent("a revision that lost its traffic keeps its WebSocket for timeoutSeconds, then reaches zero", async () => {
  await becomes(revision("moving"), { ready: "True" });
  using old = await openWebSocket("moving");
  const closedAtMs = once(old, "close").then(() => Date.now());
  const editedAtMs = Date.now();
  gateway.apply(pinned("v2"));
  await becomes(() => gateway.request("moving"), { json: { name: "v2" } });
  using fresh = await openWebSocket("moving");
  expect(fresh.instance).not.toBe(old.instance);
  expect(await closedAtMs).toBeGreaterThanOrEqual(editedAtMs + 5_000);
  await becomes(revision("moving"), ASLEEP);
  expect(await fresh.echo("still here")).toBe("still here");
});

test.concurrent("a workload that answers 500 to both greetings becomes ready as HTTP/1", async () => {
  await becomes(revision("grumpy"), { ready: "True" });
  expect((await gateway.request("grumpy")).status).toBe(200);
  expect((await revision("grumpy")()).instances).toMatchObject([{ protocol: "http1" }]);
});

test.concurrent("an h2c-only workload that starts listening between probes is not taken for HTTP/1", async () => {
  await becomes(revision("late"), { ready: "True", instances: [{ protocol: "h2c" }] });
  using session = sessionTo("late");
  expect((await http2Request(session, { ":authority": gateway.hostOf("late") })).status).toBe(200);
});
