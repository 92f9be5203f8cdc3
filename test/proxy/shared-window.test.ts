import { expect, test } from "bun:test";
import { once } from "node:events";
import { createServer } from "node:http2";
import { data, END_STREAM, headers, reset, settings, windowUpdate } from "../http/http2/raw-frames.ts";
import { http2Request, http2Session, roundTrip } from "../support/http2.ts";
import { rawH2cApp } from "./support/raw-h2c.ts";
import { HOST, Rig, until } from "./support/rig.ts";

const MIB = 1024 * 1024;

/**
 * Has Go's windows, and like Go gives them back only as a handler reads, in steps of `stepBytes` or more. It reads and
 * echoes `/duplex`, and reads other uploads once told to.
 */
async function startRig(stepBytes = 4096) {
  const rig = await Rig.start();
  const unread = [];
  let readsUploads = false;
  function read(connection, { id, payload, flags }) {
    connection.owed ??= {};
    for (const key of [0, id]) {
      connection.owed[key] = (connection.owed[key] ?? 0) + payload.length;
      if (connection.owed[key] < stepBytes) continue;
      connection.send(windowUpdate(key, connection.owed[key]));
      connection.owed[key] = 0;
    }
    if (flags & END_STREAM) connection.send(headers(id, { ":status": 204 }, END_STREAM));
  }
  const app = await rawH2cApp(rig, [settings({ window: MIB }), windowUpdate(0, MIB - 65_535)], (connection, frame) => {
    if (frame.fields?.[":path"] === "/duplex") {
      connection.duplexId = frame.id;
      connection.send(headers(frame.id, { ":status": 200 }));
    }
    if (frame.type !== "DATA") return;
    if (frame.id === connection.duplexId) connection.send(data(frame.id, frame.payload));
    if (readsUploads || frame.id === connection.duplexId) read(connection, frame);
    else unread.push([connection, frame]);
  });
  const session = http2Session(`http://127.0.0.1:${rig.port}`, { maxSessionMemory: 1000 });
  const post = (path) =>
    session.request({ ":authority": HOST, ":method": "POST", ":path": path }).on("error", () => {});
  const duplex = post("/duplex");
  await roundTrip(duplex, "hello");
  return Object.assign(rig, {
    h2c: app,
    post,
    duplex,
    unreadBytes: () => unread.reduce((sum, [, { payload }]) => sum + payload.length, 0),
    readUploads() {
      readsUploads = true;
      for (const [connection, frame] of unread.splice(0)) read(connection, frame);
    },
  });
}

test.each([
  [1, 2 * MIB],
  [8, MIB],
  [200, MIB / 32],
])("a stream goes on beside %d unread uploads of %d bytes, which finish when they are read", async (count, bytes) => {
  await using rig = await startRig();
  const uploads = Array.from({ length: count }, () => rig.post("/upload"));
  for (const _ of uploads) await rig.h2c.stream("/upload");
  const answers = uploads.map((upload) => once(upload.end(Buffer.alloc(bytes)), "response"));
  await until(() => rig.unreadBytes() >= MIB / 2);
  for (let echoed = 0; echoed < 100_000; ) echoed += (await roundTrip(rig.duplex, Buffer.alloc(1024))).length;
  rig.readUploads();
  expect((await Promise.all(answers)).map(([head]) => head[":status"])).toEqual(Array(count).fill(204));
});

test("a new upload does not join a connection whose window is held", async () => {
  await using rig = await startRig();
  rig.post("/unread").write(Buffer.alloc(640 * 1024));
  await until(() => rig.unreadBytes() >= 639 * 1024);
  rig.post("/new");
  expect((await rig.h2c.stream("/new")).connection === rig.h2c.connections[0]).toBe(false);
});

test("uploads finish beside a stream on a server that gives window back only by halves", async () => {
  await using rig = await startRig(MIB / 2);
  rig.readUploads();
  const answers = [1, 2, 3].map(() => once(rig.post("/upload").end(Buffer.alloc(2 * MIB)), "response"));
  expect((await Promise.all(answers)).map(([head]) => head[":status"])).toEqual([204, 204, 204]);
});

test("the copy of a POST's body is let go once the instance has given its stream window", async () => {
  await using rig = await startRig();
  rig.readUploads();
  const upload = rig.post("/upload");
  const { connection, id } = await rig.h2c.stream("/upload");
  upload.write(Buffer.alloc(100_000));
  await until(() => connection.body(id).length === 100_000);
  await roundTrip(rig.duplex, "the window updates have arrived");
  connection.send(reset(id, "REFUSED_STREAM"));
  const again = rig.h2c.stream("/upload").then(
    () => "sent again",
    () => {},
  );
  expect(await Promise.race([again, once(upload, "response").then(([head]) => head[":status"])])).toBe(502);
});

test("unread responses and held uploads do not use up the gateway's own windows", async () => {
  await using rig = await Rig.start();
  const held = rig.revision("asleep");
  rig.route("asleep", { host: "asleep" });
  let connections = 0;
  const server = createServer({ maxSessionMemory: 1000 }, (incoming, response) => {
    if (incoming.method === "POST") incoming.pipe(response);
    else response.end(Buffer.alloc(MIB / 2));
  });
  rig.wake(await rig.serve(server.on("session", () => connections++)), { protocol: "h2c" });
  const url = `http://127.0.0.1:${rig.port}`;
  using stalled = http2Session(url, { settings: { initialWindowSize: 0 } });
  using session = http2Session(url, { maxSessionMemory: 1000 });
  await once(stalled, "localSettings");
  const unread = Array.from({ length: 60 }, () => stalled.request({ ":authority": HOST }).on("error", () => {}));
  await Promise.all(unread.map((stream) => once(stream, "response")));
  for (const _ of unread) http2Request(session, { ":authority": "asleep" }, Buffer.alloc(MIB / 2));
  await until(() => held.queued === unread.length);
  const { body } = await http2Request(session, { ":authority": HOST }, Buffer.alloc(20 * MIB));
  expect([body.length, connections]).toEqual([20 * MIB, 1]);
});
