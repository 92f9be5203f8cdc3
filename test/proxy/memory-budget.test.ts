import { expect, test } from "bun:test";
import {
  block,
  blockFrames,
  END_STREAM,
  FrameLog,
  frame,
  GET,
  get,
  join,
  literal,
  PREFACE,
  post,
  settings,
} from "../http/http2/raw-frames.ts";
import { eventually } from "../support/eventually.ts";
import { HOST, Rig, request, until } from "./support/rig.ts";

const LIMIT = 1_000_000;
const COOKIE = "x".repeat(9_000);
const ids = (count, first = 1) => Array.from({ length: count }, (_, index) => first + 2 * index);

/** `HOST` is asleep, and so is the revision behind `other`. */
async function startRig(limits = { bufferedBytes: LIMIT }) {
  const rig = await Rig.start({ limits });
  rig.route("other", { host: "other" });
  return Object.assign(rig, {
    other: rig.revision("other"),
    /** An HTTP/2 client that has sent these frames. */
    http2(...frames) {
      const { socket } = rig.client();
      const log = new FrameLog();
      socket.on("data", (bytes) => log.feed(bytes)).write(join(PREFACE, settings(), ...frames));
      return log;
    },
    sweepUntil: (check) => eventually(() => rig.clock.advance(200).then(() => check(rig.proxy.counters()))),
  });
}

/** Requests of a few bytes each, which the header table expands to 60 kB. */
function expanding(count) {
  const start = block({ ...GET, ":authority": HOST });
  return ids(count).map((id) => {
    const first = id === 1 ? literal("a", "x".repeat(4_000), 0x40) : "\xbe";
    return blockFrames(id, join(start, first, "\xbe".repeat(14)), END_STREAM);
  });
}

test.each([
  ["another revision", "other"],
  ["the same revision", HOST],
])("those who park large heads pay, and not a later request with a large cookie for %s", async (_, host) => {
  await using rig = await startRig({ bufferedBytes: 975_000 });
  const filler = rig.http2(expanding(16));
  await until(() => rig.queue.queued === 16);
  const bystander = rig.client().send(request("GET /", `Cookie: ${COOKIE}`).replace(HOST, host));
  await until(() => rig.queue.queued + rig.other.queued === 17);
  await rig.clock.advance(200);
  expect(rig.proxy.counters()).toMatchObject({ connections: 2, failures: { "head-budget": 1 } });
  expect(rig.warnings).toEqual(["too much memory is held by large request heads"]);
  await until(() => filler.of("HEADERS").length === 1);
  expect(filler.of("HEADERS")[0].fields).toMatchObject({ ":status": "503", "rouse-error": "queue-full" });
  await rig.app((_, response) => response.end("served"), { queue: host === HOST ? rig.queue : rig.other });
  await bystander.take("served");
});

test("on a connection that revisions share, the one that holds most pays, even for smaller heads", async () => {
  await using rig = await startRig();
  const many = ids(120).map((id) => get(id, { ":authority": HOST, cookie: COOKIE }));
  rig.http2(many, get(999, { ":authority": "other", cookie: COOKIE.repeat(5) }));
  await until(() => rig.other.queued === 1);
  await rig.clock.advance(200);
  expect([rig.queue.queued, rig.other.queued]).toEqual([103, 1]);
  expect(rig.proxy.counters().bufferedBytes).toBeLessThan(LIMIT);
  expect(rig.warnings.length).toBe(1);
});

test("unfinished header blocks count, and those who sent them pay", async () => {
  await using rig = await startRig({ bufferedBytes: 100_000 });
  const fragment = Buffer.alloc(16_000);
  for (const _ of ids(4)) rig.http2(frame("HEADERS", 0, 1, fragment), frame("CONTINUATION", 0, 1, fragment));
  rig.client().send(request("GET /", `Cookie: ${COOKIE}`));
  await until(() => rig.queue.queued === 1);
  await rig.sweepUntil((counters) =>
    expect(counters).toMatchObject({ connections: 3, failures: { "head-budget": 2 } }),
  );
  expect(rig.queue.queued).toBe(1);
});

test.each([
  ["buffer-budget", { bufferedBytes: 1 }, "ENHANCE_YOUR_CALM"],
  ["client-stalled", { stalledClientMs: 400 }, "CANCEL"],
])("the unread end of a response that is dropped shows as %s", async (cause, limits, code) => {
  await using rig = await startRig(limits);
  const client = rig.http2(settings({ window: 0 }), get(1, { ":authority": "nowhere" }));
  await rig.sweepUntil(({ failures }) => expect(failures[cause]).toBe(1));
  await until(() => client.endings.length > 0);
  expect([client.endings, rig.warnings.length]).toEqual([[`RST_STREAM 1 ${code}`], 1]);
});

test.each([
  ["stream-limit", ids(257).map((id) => post(id, { ":authority": HOST }))],
  ["http2-limit", [get(1, { a: "x".repeat(300_000) })]],
])("a client that meets %s is counted and logged", async (cause, frames) => {
  await using rig = await startRig();
  const client = rig.http2(frames);
  await until(() => client.endings.length > 0);
  expect([rig.proxy.counters().failures, rig.warnings.length]).toEqual([{ [cause]: 1 }, 1]);
});
