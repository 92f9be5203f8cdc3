import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { forSeeds } from "../../support/fuzz.ts";
import { serverEnd, upstreamEnd } from "./in-memory.ts";
import {
  END_HEADERS,
  END_STREAM,
  frame,
  integer,
  join,
  literal,
  PADDED,
  PREFACE,
  PRIORITY,
  ping,
  settings,
  uint32,
  windowUpdate,
} from "./raw-frames.ts";

if (process.env.FUZZ_RUNS) setDefaultTimeout(2 ** 31 - 1);

const LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789-_";
const VALUE_BYTES = `${LETTERS}ABC:;,"\\\x80\xe9\xff`;
/** From RFC 7541 appendix C.4. */
const HUFFMAN_CODED = [
  [["custom-key", "custom-value"], Buffer.from("008825a849e95ba97d7f8925a849e95bb8e8b4bf", "hex")],
  [["cache-control", "no-cache"], Buffer.from("0f0986a8eb10649cbf", "hex")],
];

/** An HPACK encoder that takes any liberty the format gives. */
function randomEncoder(random) {
  const table = [];
  let capacity = 4096;
  const evict = () => {
    while (table.reduce((sum, [name, value]) => sum + name.length + value.length + 32, 0) > capacity) table.pop();
  };
  function encodeField(field) {
    const [name, value] = field;
    const coded = HUFFMAN_CODED.find(([known]) => known === field);
    const exact = table.findIndex((entry) => entry[0] === name && entry[1] === value);
    if (coded) return coded[1];
    if (exact >= 0 && !random.oneIn(4)) return integer(0x80, 127, 62 + exact);
    const named = table.findIndex((entry) => entry[0] === name);
    const representation = random.pick([0x00, 0x10, 0x40, 0x40]);
    if (representation === 0x40) table.unshift(field);
    evict();
    if (named < 0) return literal(name, value, representation);
    return join(
      integer(representation, representation === 0x40 ? 63 : 15, 62 + named),
      integer(0, 127, value.length),
      value,
    );
  }
  return (fields) => {
    if (!random.oneIn(8)) return join(fields.map(encodeField));
    capacity = random.pick([0, 100, 4096]);
    evict();
    return join(integer(0x20, 31, capacity), fields.map(encodeField));
  };
}

function randomFields(random) {
  return random.list(6, () => {
    if (random.oneIn(4)) return random.pick(HUFFMAN_CODED)[0];
    const value = random.text(random.pick([0, 1, 1, 20, 200]), VALUE_BYTES);
    return [`x-${random.text(random.pick([1, 1, 30]), "ab")}`, random.oneIn(60) ? value.repeat(50) : value];
  });
}

function randomMessage(random, side) {
  const chunks = random.list(4, () => random.text(random.below(30), VALUE_BYTES).repeat(random.oneIn(20) ? 500 : 1));
  const body = chunks.join("");
  const fields = randomFields(random);
  if (body.length > 0 && random.oneIn(2)) fields.push(["content-length", String(body.length)]);
  const trailers = random.oneIn(3) ? [["x-trailer", "1"], ...randomFields(random)] : undefined;
  const head =
    side === "request"
      ? { method: random.pick(["GET", "POST", "PURGE"]), target: `/${random.text(random.below(9), LETTERS)}` }
      : { status: random.pick([200, 404, 599]) };
  const pseudo =
    side === "request"
      ? { ":method": head.method, ":scheme": "http", ":authority": "app", ":path": head.target }
      : { ":status": String(head.status) };
  return {
    parts: [[...Object.entries(pseudo), ...fields], ...chunks, ...(trailers ? [trailers] : [])],
    want: { heads: [{ ...head, fields }], body, trailers, outcome: "end" },
  };
}

function padded(random, type, flags, id, payload) {
  const padding = random.below(20);
  if (!random.oneIn(4)) return frame(type, flags, id, payload);
  return frame(type, flags | PADDED, id, Buffer.of(padding), payload, Buffer.alloc(padding));
}

function headerFrames(random, id, bytes, endFlag) {
  const cuts = random.list(3, () => random.below(bytes.length));
  for (let at = 16_000; at < bytes.length; at += 16_000) cuts.push(at);
  const [first, ...rest] = [0, ...cuts.sort((a, b) => a - b)].map((at, index) => bytes.subarray(at, cuts[index]));
  const priority = random.oneIn(4) ? join(uint32(0), "\x10") : "";
  const flags = endFlag | (priority ? PRIORITY : 0) | (rest.length === 0 ? END_HEADERS : 0);
  return join(
    padded(random, "HEADERS", flags, id, join(priority, first)),
    rest.map((part, index) => frame("CONTINUATION", index === rest.length - 1 ? END_HEADERS : 0, id, part)),
  );
}

/** Valid messages on interleaved streams, among frames that mean nothing to them. */
function randomConversation(random, side) {
  const encode = randomEncoder(random);
  const messages = Array.from({ length: 1 + random.below(5) }, () => randomMessage(random, side));
  const frames = side === "request" ? [PREFACE, settings()] : [];
  let started = 0;
  while (messages.some(({ parts }) => parts.length > 0)) {
    const index = random.below(Math.min(started + 1, messages.length));
    const [part] = messages[index].parts.splice(0, 1);
    if (part === undefined) continue;
    started = Math.max(started, index + 1);
    const [id, endFlag] = [2 * index + 1, messages[index].parts.length === 0 ? END_STREAM : 0];
    if (typeof part === "string") frames.push(padded(random, "DATA", endFlag, id, part));
    else frames.push(headerFrames(random, id, encode(part), endFlag));
    const noise = [
      ping(),
      settings({ window: 9 }),
      windowUpdate(id, 5),
      frame(0xee, 0xff, id, "?"),
      frame("PRIORITY", 0, 99, "abcde"),
    ];
    if (random.oneIn(4)) frames.push(random.pick(noise));
  }
  return { bytes: join(frames), want: messages.map(({ want }) => want) };
}

describe.each(["request", "response"])("%ss", (side) => {
  /** Feeds the pieces to a new connection, then closes it. */
  function run(pieces, streams) {
    const end = side === "request" ? serverEnd(null) : upstreamEnd();
    if (side === "response") for (let count = 0; count < streams; count++) end.request();
    for (const piece of pieces) end.wire.reader.received(piece);
    const { endings, frames } = end.sent;
    const messages = end.exchanges.map(({ heads, body, trailers, outcome }) => ({ heads, body, trailers, outcome }));
    end.wire.transportClosed(false);
    expect(end.wire.reader.streams.size).toBe(0);
    expect(end.exchanges.filter(({ outcome }) => outcome === undefined)).toEqual([]);
    return { messages, endings, sentFrames: frames.length };
  }

  test("any split of the bytes gives the messages that were sent", () =>
    forSeeds(300, (random) => {
      const { bytes, want } = randomConversation(random, side);
      expect(run(random.split(bytes), want.length)).toMatchObject({ messages: want, endings: [] });
    }));

  test("cut input never passes for a whole message", () =>
    forSeeds(300, (random) => {
      const { bytes, want } = randomConversation(random, side);
      const { messages, endings } = run(random.split(bytes.subarray(0, random.below(bytes.length))), want.length);
      expect(endings).toEqual([]);
      for (const [index, message] of messages.entries()) {
        if (message.outcome === "end") expect(message).toMatchObject(want[index]);
        else expect(want[index].body).toStartWith(message.body);
      }
    }));

  test("mutated input gives a clean error or messages that are safe to forward, however it is split", () =>
    forSeeds(1_000, (random) => {
      const { bytes: valid, want } = randomConversation(random, side);
      const bytes = random.mutate(valid);
      const result = run([Buffer.from(bytes)], want.length);
      expect(run(random.split(bytes), want.length)).toEqual(result);
      expect(result.sentFrames).toBeLessThan(20 + bytes.length / 4);
      for (const { heads, body, trailers = [], outcome } of result.messages) {
        for (const [name, value] of [...heads.flatMap(({ fields }) => fields), ...trailers]) {
          expect(`${name}:${value}`).toMatch(/^[!#-'*+.0-9^-z|~-]+:[\t -~\x80-\xff]*$/);
        }
        const { method = "GET", target = "/", bodyLength = -1 } = heads.at(-1) ?? {};
        expect(`${method} ${target}`).toMatch(/^[!-~]+ [!-~\x80-\xff]+$/);
        if (bodyLength >= 0) expect(body.length).toBeWithin(outcome === "end" ? bodyLength : 0, bodyLength + 1);
      }
    }));
});

test("bodies cross whole under any pauses and delays, and no more than a window is ever unread", () =>
  forSeeds(40, (random) => {
    const [server, upstream] = [serverEnd(null), upstreamEnd()];
    const delivered = new Map([
      [server, 0],
      [upstream, 0],
    ]);
    function deliver(from, to, limit) {
      const frames = from.sent.frames.slice(delivered.get(from), delivered.get(from) + limit);
      delivered.set(from, delivered.get(from) + frames.length);
      to.receive(frames.map(({ type, flags, id, payload }) => frame(type, flags, id, payload)));
      return frames.length;
    }
    const requests = Array.from({ length: 3 }, () => upstream.request({ method: "POST", bodyLength: -1 }));
    server.receive(PREFACE);
    deliver(upstream, server, 100);
    for (const { stream } of server.exchanges) stream.head({ status: 200, fields: [], bodyLength: -1 });
    const flows = requests.flatMap((request, index) => [
      { from: request, to: server.exchanges[index], written: "" },
      { from: server.exchanges[index], to: request, written: "" },
    ]);

    for (let step = 0; step < 300; step++) {
      const flow = random.pick(flows);
      if (random.oneIn(4)) flow.to.stream[random.pick(["pause", "resume"])]();
      else if (random.oneIn(3)) random.oneIn(2) ? deliver(server, upstream, 8) : deliver(upstream, server, 8);
      else if (!flow.from.paused) {
        const text = `${step},`.repeat(1 + random.below(random.pick([3, 15_000])));
        flow.written += text;
        flow.from.stream.data(Buffer.from(`..${text}..`), 2, 2 + text.length);
      }
      expect(flow.written.length - flow.to.body.length).toBeLessThan(2 ** 20 + 60_000);
    }
    for (const { to } of flows) to.stream.resume();
    for (const enders of [requests, server.exchanges]) {
      for (const { stream } of enders) stream.end();
      while (deliver(server, upstream, 8) + deliver(upstream, server, 8) > 0);
    }
    expect(flows.map(({ to, written }) => [to.outcome, to.body === written])).toEqual(flows.map(() => ["end", true]));
    expect([...server.sent.endings, ...upstream.sent.endings]).toEqual([]);
  }));
