import { expect, test } from "bun:test";
import { connect as connectTls } from "node:tls";
import { GET, OK, Peer, Rig, request, until } from "./support/rig.ts";
import { startTlsRig } from "./support/tls-rig.ts";

const LAST_GET = request("GET /", "Connection: close");
const LARGE = `HTTP/1.1 200 OK\r\nContent-Length: 20000\r\n\r\n${"ok".repeat(10_000)}`;

function tlsClient({ tlsPort: port }) {
  return new Peer(connectTls({ host: "127.0.0.1", port, rejectUnauthorized: false, allowHalfOpen: true }));
}

// These clients never close, and the clock stands still, so a connection that lingers stays open.
test.each([
  ["closes at once if nothing more can come", LAST_GET, false, 0],
  ["lingers if the request had a body", `${request("POST /", "Connection: close", "Content-Length: 2")}hi`, false, 1],
  ["lingers if the client has sent more", LAST_GET + GET, false, 1],
  ["lingers with TLS", LAST_GET, true, 1],
  ["lingers if the response is large", LAST_GET, false, 1, LARGE],
])("after a client's last request, the gateway %s", async (_, text, secure, open, response = OK) => {
  await using rig = await startTlsRig();
  const app = await rig.rawApp();
  const client = (secure ? tlsClient(rig) : rig.client()).send(text);
  const upstream = await app.next();
  await upstream.take();
  upstream.send(response);
  expect(await client.rest()).toEndWith("ok");
  expect([rig.proxy.counters().connections, client.error]).toEqual([open, undefined]);
  client.socket.destroy();
});

test("a client that reads its last response late gets all of it, even after sending a stray CRLF", async () => {
  await using rig = await Rig.start();
  const body = "x".repeat(1024 * 1024);
  let sent = false;
  await rig.app((_, response) => response.end(body, () => (sent = true)));
  const client = rig.client().send(LAST_GET);
  client.socket.pause();
  await until(() => sent);
  client.send("\r\n").socket.resume();
  const [, received] = (await client.rest()).split("\r\n\r\n");
  expect([received.length, client.error]).toEqual([body.length, undefined]);
});
