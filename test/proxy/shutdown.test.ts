import { expect, test } from "bun:test";
import { GET, OK, Rig, until } from "./support/rig.ts";

test("while draining, old and new clients are served and told to close", async () => {
  await using rig = await Rig.start();
  await rig.app((_, response) => response.end("ok"));
  const old = rig.client();
  expect(await old.send(GET).take("ok")).not.toContain("Connection: close");
  rig.proxy.drain();
  for (const client of [old, rig.client()]) {
    expect(await client.send(GET).rest()).toMatch(/^HTTP\/1.1 200 .*Connection: close\r\n\r\nok$/s);
  }
});

test("closing drops idle connections, and waits for held and running requests", async () => {
  await using rig = await Rig.start({ settings: { containerConcurrency: 1 } });
  const idle = rig.client();
  await idle.send("GET / HTTP/1.1\r\nHost: nowhere\r\n\r\n").take(".\n");
  const { client, upstream } = await rig.forward();
  const held = rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  const closing = rig.proxy.close(60_000);
  await rig.clock.advance(10_000);
  expect(await idle.rest()).toBe("");
  expect(Bun.peek.status(closing)).toBe("pending");
  await upstream.send(OK).take();
  upstream.send(OK);
  for (const served of [client, held]) {
    expect(await served.rest()).toEndWith("ok");
    served.socket.end();
  }
  await closing;
  await upstream.rest();
  expect(rig.clock.pendingTimers).toBe(0);
});

test("what is still open at the deadline is cut", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward();
  const closing = rig.proxy.close(5000);
  await rig.clock.advance(5000);
  await closing;
  expect(await client.rest()).toBe("");
  await upstream.rest();
  await rig.settled();
});
