import { expect, test } from "bun:test";
import { GET, OK, Rig, request, until } from "./support/rig.ts";

async function listenToPeers(rig) {
  const open = (value) => (value.startsWith("secret ") ? { revision: value.slice(7), port: "http" } : undefined);
  return (await rig.proxy.listenToPeers({ host: "127.0.0.1", port: 0 }, open)).port;
}

test("a request handed to another replica is edited and counted once, and waits there", async () => {
  const settings = { timeouts: { responseStartMs: 1000 } };
  const target = { requestHeaders: { add: [["Edited", "1"]] } };
  await using follower = await Rig.start({ settings, target });
  await using leader = await Rig.start({ settings, target });
  follower.wake(await listenToPeers(leader), { handoff: "secret app" });
  const client = follower.client().send(request("GET /", "Rouse-Peer-Handoff: forged"));
  await until(() => leader.queue.queued === 1);
  await follower.clock.advance(5000);
  const upstream = await (await leader.rawApp()).next();
  const head = await upstream.take();
  expect(head.match(/^(Edited|Via|X-Forwarded-For|Rouse-Peer)/gm)).toEqual(["X-Forwarded-For", "Via", "Edited"]);
  upstream.send(OK);
  expect(await client.take("ok")).toMatch(/^HTTP\/1.1 200 .*Server-Timing: cold-start/s);
  expect([follower.heard, leader.heard]).toEqual([["responded 200"], []]);
});

test.each([
  ["no handoff", GET, "no-route"],
  ["a forged handoff", request("GET /", "Rouse-Peer-Handoff: guess app"), "no-route"],
  ["an unknown revision", request("GET /", "Rouse-Peer-Handoff: secret other"), "revision-failed"],
])("the peer listener refuses a request with %s", async (_, sent, code) => {
  await using rig = await Rig.start();
  const client = rig.client(await listenToPeers(rig));
  expect(await client.send(sent).take()).toContain(`Rouse-Error: ${code}\r\n`);
});
