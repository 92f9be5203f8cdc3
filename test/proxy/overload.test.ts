import { expect, test } from "bun:test";
import { spawn } from "node:child_process";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { eventually } from "../support/eventually.ts";
import { GET, HOST, OK, Rig, request, until } from "./support/rig.ts";

const MIB = 1024 * 1024;

/** Sends without end, as fast as it is taken. */
function flood(writable, progress = { bytes: 0 }) {
  const block = Buffer.alloc(MIB / 16, "x");
  const source = new Readable({
    read() {
      progress.bytes += block.length;
      this.push(block);
    },
  });
  source.pipe(writable);
  return progress;
}

async function stall(rig) {
  const before = rig.proxy.counters().bufferedBytes;
  const client = rig.client();
  client.socket.pause();
  client.send(GET);
  await until(() => rig.proxy.counters().bufferedBytes > before);
  return client;
}

test("a reader that stalls stops the workload's output, and gets more when it goes on", async () => {
  await using rig = await Rig.start();
  const progress = { bytes: 0 };
  await rig.app((_, response) => flood(response, progress));
  const client = await stall(rig);
  await rig.clock.advance(120_000);
  expect(rig.proxy.counters().bufferedBytes).toBeLessThan(2 * MIB);
  expect(progress.bytes).toBeLessThan(64 * MIB);
  const stalledAt = progress.bytes;
  client.socket.removeAllListeners("data").resume();
  await until(() => progress.bytes > stalledAt + 16 * MIB);
});

test("a workload that stalls stops the client's upload", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward(request("PUT /", `Content-Length: ${2 ** 40}`));
  upstream.socket.pause();
  const progress = flood(client.socket);
  await until(() => rig.proxy.counters().bufferedBytes > 0);
  await rig.clock.advance(60_000);
  expect(rig.proxy.counters().bufferedBytes).toBeLessThan(2 * MIB);
  const stalledAt = progress.bytes;
  upstream.socket.removeAllListeners("data").resume();
  await until(() => progress.bytes > stalledAt + 16 * MIB);
});

test("a client that pipelines without reading is not read either, and is dropped in the end", async () => {
  await using rig = await Rig.start({ limits: { stalledClientMs: 5000 } });
  const client = rig.client();
  client.socket.pause();
  client.send("GET / HTTP/1.1\r\nHost: nowhere\r\n\r\n".repeat(200_000));
  while (rig.proxy.counters().bufferedBytes === 0) await rig.clock.advance(200);
  while (rig.proxy.counters().connections > 0) {
    expect(rig.proxy.counters().bufferedBytes).toBeLessThan(MIB);
    await rig.clock.advance(200);
  }
  expect(rig.proxy.counters().errors["no-route"]).toBeLessThan(200_000);
});

test("over the buffer limit, a stalled reader is cut", async () => {
  await using rig = await Rig.start({ limits: { revisionBufferedBytes: 1 } });
  await rig.app((_, response) => flood(response));
  const client = rig.client();
  client.socket.pause();
  client.send(GET);
  await until(() => rig.proxy.counters().errors["queue-full"] === 1);
  await rig.settled();
  expect(rig.warnings).toEqual(["too many bytes are buffered; ending requests"]);
});

test.each([
  ["its own limit", { revisionBufferedBytes: 25_000 }],
  ["its half of the process's", { bufferedBytes: 50_000 }],
])("held uploads over %s are refused, and another revision's are not", async (_, limits) => {
  await using rig = await Rig.start({ limits });
  const other = rig.revision("other");
  rig.route("other", { host: "other" });
  const upload = `${request("POST /", "Content-Length: 10000")}${"x".repeat(10_000)}`;
  for (const sent of [upload, upload]) rig.client().send(sent);
  await until(() => rig.proxy.counters().bufferedBytes === 20_000);
  expect(await rig.client().send(upload).take()).toContain("Rouse-Error: queue-full");
  rig.client().send(upload.replace(HOST, "other"));
  await until(() => rig.proxy.counters().bufferedBytes === 30_000);
  expect([rig.queue.queued, other.queued]).toEqual([2, 1]);
});

test("large unfinished heads count as buffered, and over the limit only such connections are dropped", async () => {
  await using rig = await Rig.start({ limits: { bufferedBytes: 100_000 } });
  const large = Array.from({ length: 3 }, () => rig.client().send(`GET / HTTP/1.1\r\nA: ${"x".repeat(60_000)}`));
  const { client, upstream } = await rig.forward();
  await eventually(async () => {
    await rig.clock.advance(200);
    expect(rig.proxy.counters()).toMatchObject({ connections: 2, bufferedBytes: 60_019 });
  });
  await until(() => large.filter(({ closed }) => closed).length === 2);
  upstream.send(OK);
  await client.take(OK);
});

test("a revision's open requests are limited", async () => {
  await using rig = await Rig.start({ limits: { revisionRequests: 1 } });
  await rig.forward();
  expect(await rig.client().send(GET).take()).toContain("Rouse-Error: queue-full");
  expect(rig.queue.stats.responses[5]).toBe(1);
});

test("with no descriptor left, requests get 503, no instance is blamed, and service then resumes", async () => {
  await using rig = await Rig.start();
  const appPort = await rig.serve(createServer((_, response) => response.end("ok")));
  const script = `${import.meta.dir}/support/short-of-descriptors.ts`;
  using child = spawn("sh", ["-c", 'ulimit -n 200; exec "$@"', "sh", process.execPath, script, String(appPort)]);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const report = async () => JSON.parse((await lines.next()).value);
  const { port } = await report();
  const client = rig.client(port);
  await client.send("GET / HTTP/1.1\r\nHost: nowhere\r\n\r\n").take(".\n");

  child.stdin.write("use up\n");
  await report();
  const newcomer = rig.client(port).send(GET);
  expect(await client.send(GET).take(".\n")).toContain("Rouse-Error: queue-full");

  child.stdin.write("give back\n");
  expect(await report()).toEqual({ heard: [], warnings: ["out of file descriptors or ports; refusing requests"] });
  await newcomer.take("ok");
  await client.send(GET).take("ok");
});
