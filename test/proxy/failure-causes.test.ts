import { expect, test } from "bun:test";
import { createServer } from "node:http2";
import { WaitingRoom } from "../../src/activator/waiting-requests.ts";
import { CAUSES } from "../../src/model/status/failure.ts";
import { textAnswer } from "../../src/proxy/exchange/answers.ts";
import { frame, goAway, reset, settings } from "../http/http2/raw-frames.ts";
import { GET, OK, Rig, request, until } from "./support/rig.ts";

const sendFrames = (frames) => (upstream) => upstream.socket.write(frames);

test.each([
  ["connection-reset", (upstream) => upstream.socket.resetAndDestroy()],
  ["closed-before-response", (upstream) => upstream.socket.end()],
  ["invalid-response", (upstream) => upstream.send("SSH-2.0-OpenSSH\r\n\r\n")],
])("%s is logged, counted and recorded, and the client learns only the code", async (cause, misbehave) => {
  const records = [];
  await using rig = await Rig.start({ observer: { finished: (record) => records.push(record) } });
  const { app, client, upstream } = await rig.forward();
  misbehave(upstream);
  const answer = await client.take("response.\n");
  expect(answer).toStartWith("HTTP/1.1 502 Bad Gateway\r\nRouse-Error: upstream-failed\r\n");
  expect(answer).not.toMatch(new RegExp(`${cause}|instance|127\\.0`));
  const where = { instance: app.slot.name, address: `127.0.0.1:${app.slot.id}` };
  expect(rig.logged).toMatchObject([{ cause, blame: "instance", revision: "app", ...where }]);
  expect(rig.queue.stats.failures.get(cause)).toMatchObject({ count: 1, ...where });
  expect(records).toMatchObject([{ error: "upstream-failed", cause }]);
});

test("a response that breaks off has a cause of its own", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward();
  upstream.socket.end(OK.slice(0, -1));
  await client.rest();
  expect(rig.causes).toEqual(["closed-during-response"]);
});

test.each([
  ["stream-reset", sendFrames(reset(1, "INTERNAL_ERROR"))],
  ["goaway", (upstream) => upstream.socket.end(goAway(1))],
  ["invalid-response", sendFrames(frame("PING", 0, 1, "12345678"))],
  ["connection-reset", (upstream) => upstream.socket.resetAndDestroy()],
  ["closed-before-response", (upstream) => upstream.socket.end()],
])("an HTTP/2 instance's %s is told apart", async (cause, misbehave) => {
  await using rig = await Rig.start();
  const app = await rig.rawApp({ protocol: "h2c" });
  const client = rig.client().send(request("GET /marker"));
  const upstream = await app.next();
  upstream.socket.write(settings());
  await upstream.take("/marker");
  misbehave(upstream);
  expect(await client.take()).toContain("Rouse-Error: upstream-failed");
  expect(rig.causes).toEqual([cause]);
});

test.each([
  ["http1", { port: 70_000 }, "invalid-address"],
  ["h2c", { port: 70_000 }, "invalid-address"],
  ["http1", { port: -1 }, "invalid-address"],
  ["http1", { host: "" }, "invalid-address"],
  ["http1", {}, "connection-refused"],
  ["h2c", {}, "connection-refused"],
])(
  "an %s endpoint with %j is tried once, fails with %s, and the request is served elsewhere",
  async (protocol, address, cause) => {
    await using rig = await Rig.start();
    const client = rig.client().send(GET);
    await until(() => rig.queue.queued === 1);
    const slot = rig.wake(await rig.refusingPort(), { protocol, ...address });
    await until(() => rig.heard.includes(`unreachable ${slot.name}`));
    await rig.clock.advance(1000);
    expect(rig.queue.stats.failures.get(cause)).toMatchObject({ count: 1, retried: true });
    await rig.app((_, response) => response.end("ok"));
    await client.take("ok");
    expect(rig.proxy.counters().retries).toBe(1);
  },
);

test("an h2c instance that never greets is a connect timeout", async () => {
  await using rig = await Rig.start();
  const app = await rig.rawApp({ protocol: "h2c" });
  rig.client().send(GET);
  await (await app.next()).take("SM");
  await rig.clock.advance(10_400);
  expect(rig.causes).toEqual(["connect-timeout"]);
});

test("a lost connection to the leader blames no instance, and the leader reports its instances itself", async () => {
  await using follower = await Rig.start();
  await using leader = await Rig.start();
  await follower.handOverTo(leader);
  const app = await leader.rawApp();
  const client = follower.client().send(GET);
  (await app.next()).socket.end();
  await client.take("response.\n");
  expect([follower.causes, leader.causes]).toEqual([[], ["closed-before-response"]]);

  client.send(request("POST /", "Content-Length: 0"));
  await app.next();
  leader.proxy.close(0);
  await leader.clock.advance(0);
  await client.take("response.\n");
  expect(follower.logged).toMatchObject([{ cause: "handoff-failed", blame: "gateway" }]);
});

test.each(
  [
    ["queue-limit", { settings: { queueLimit: 1 } }],
    ["waiting-room", {}, 1],
    ["request-limit", { limits: { revisionRequests: 1 } }],
    ["buffer-budget", { limits: { revisionBufferedBytes: 15 } }],
    ["descriptor-share", { limits: { descriptors: 2 } }],
  ].map(([cause, options, room = 100]) => [cause, options, room]),
)("queue-full says that it is for the %s", async (cause, options, room) => {
  await using rig = await Rig.start(options);
  const queue = rig.revision("app", options.settings, new WaitingRoom(room));
  const upload = `${request("POST /", "Content-Length: 10")}0123456789`;
  rig.client().send(upload);
  await until(() => queue.queued === 1);
  expect(await rig.client().send(upload).take()).toContain("Rouse-Error: queue-full");
  expect(rig.logged).toMatchObject([{ cause, revision: "app" }]);
  expect([...queue.stats.failures.keys()]).toEqual([cause]);
});

test.each([
  ["queue-timeout", "requestMs", false],
  ["request-timeout", "requestMs", true],
  ["response-start-timeout", "responseStartMs", true],
  ["idle-timeout", "idleMs", true],
])("a 504 says that it is for the %s", async (cause, limit, awake) => {
  await using rig = await Rig.start({ settings: { timeouts: { [limit]: 1000 } } });
  const client = awake ? (await rig.forward()).client : rig.client().send(GET);
  await until(() => rig.queue.load.active === 1);
  await rig.clock.advance(1400);
  expect(await client.take()).toContain("Rouse-Error: timeout");
  expect(rig.causes).toEqual([cause]);
});

test("a failure that repeats is counted each time, and logged once in 10 s for each revision", async () => {
  await using rig = await Rig.start();
  rig.wake(await rig.serve(createServer((_, response) => response.stream.on("error", () => {}).close(2))), {
    protocol: "h2c",
  });
  rig.revision("other").setRefusing(true);
  rig.route("other", { host: "other" });
  const client = rig.client();
  for (const waitMs of [0, 0, 9_999, 1]) {
    await rig.clock.advance(waitMs);
    await client.send(GET).take(".\n");
    await client.send("GET / HTTP/1.1\r\nHost: other\r\n\r\n").take(".\n");
    await client.send("GET / HTTP/1.1\r\nHost: nowhere\r\n\r\n").take(".\n");
  }
  expect(rig.logged.map(({ revision, total }) => `${revision} ${total}`)).toEqual([
    "app 1",
    "other 1",
    "app 4",
    "other 4",
  ]);
  expect(rig.proxy.counters().failures).toEqual({ "stream-reset": 4, "revision-failing": 4, "no-route": 4 });
});

test("the manual names every cause", async () => {
  const manual = await Bun.file(`${import.meta.dir}/../../docs/reference/observability.md`).text();
  const missing = Object.entries(CAUSES).filter(
    ([cause, { kind }]) => cause !== kind && !manual.includes(`\`${cause}\``),
  );
  expect(missing).toEqual([]);
});

test("an answer's length is in bytes", () => {
  const { head, body } = textAnswer(200, [], "Zurück …", undefined, 0);
  const length = head.fields.find((field) => field.hasName("content-length")).value;
  expect([head.bodyLength, length, body.length]).toEqual([11, "11", 11]);
});
