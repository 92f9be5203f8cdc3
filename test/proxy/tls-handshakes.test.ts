import { expect, test } from "bun:test";
import { connect as connectTls } from "node:tls";
import { connect } from "bun";
import { bindTls } from "../../src/proxy/listeners/tls-listener.ts";
import { GET, Peer, until } from "./support/rig.ts";
import { damagingRelay, startTlsRig } from "./support/tls-rig.ts";

test("a handshake that is dropped because too many are unfinished is counted and logged", async () => {
  await using rig = await startTlsRig(undefined, { limits: { handshakes: 16 } });
  using silent = new DisposableStack();
  let closed = 0;
  const socket = { data() {}, close: () => closed++ };
  for (let count = 0; count <= 16; count++) {
    silent.use(await connect({ hostname: "127.0.0.1", port: rig.tlsPort, socket }));
  }
  await until(() => closed === 1);
  expect([rig.proxy.counters().failures, rig.warnings.length]).toEqual([{ "handshake-limit": 1 }, 1]);
});

test("all ports share the limit on unfinished handshakes, and a finished one leaves it", async () => {
  await using rig = await startTlsRig(undefined, { limits: { handshakes: 1 } });
  await rig.app((_, response) => response.end("served"));
  const bind = bindTls(rig.store, rig.router);
  const other = await rig.proxy.listen({ host: "127.0.0.1", port: 0 }, "https", bind);
  const finished = new Peer(connectTls({ host: "127.0.0.1", port: rig.tlsPort, rejectUnauthorized: false }));
  await finished.send(GET).take("served");
  const silent = [rig.client(rig.tlsPort), rig.client(other.port)];
  await until(() => silent.some(({ closed }) => closed));
  await finished.send(GET).take("served");
  expect(rig.proxy.counters().failures).toEqual({ "handshake-limit": 1 });
  finished.socket.destroy();
});

test("a damaged record from a client ends its connection, and is no fault of the gateway's", async () => {
  await using rig = await startTlsRig();
  await rig.app((_, response) => response.end("served"));
  const relay = await damagingRelay(rig, rig.tlsPort);
  const client = new Peer(connectTls({ host: "127.0.0.1", port: relay.port, rejectUnauthorized: false }));
  await client.send(GET).take("served");
  relay.damage("server");
  await until(() => rig.proxy.counters().connections === 0);
  expect(rig.faults.counts.connection).toBe(0);
  client.socket.destroy();
});
