import { expect, test } from "bun:test";
import { HTTPParser } from "node:_http_common";
import { encodeChunk, encodeLastChunk, encodeRequestHead, encodeResponseHead } from "../../src/http/http1/encoder.ts";
import { RequestDecoder } from "../../src/http/http1/request-decoder.ts";
import { ResponseDecoder } from "../../src/http/http1/response-decoder.ts";
import { Output } from "../../src/http/output.ts";
import { forSeeds } from "../support/fuzz.ts";

const bytesOf = (text) => Buffer.from(text, "latin1");
const pairsOf = (fields = []) => fields.map((field) => [field.name, field.value]);
const KINDS = ["request", "response"];

function decoderFor(kind, listener) {
  return kind === "request" ? new RequestDecoder(listener, false) : new ResponseDecoder(listener);
}

function feed(decoder, pieces, stopped) {
  for (const piece of pieces) for (let at = 0; at < piece.length && !stopped(); ) at = decoder.decode(piece, at);
}

/** The messages in the bytes, and the error that ended them. */
function decode(kind, pieces) {
  const messages = [];
  let error;
  const decoder = decoderFor(kind, {
    onHead(head) {
      const start = kind === "request" ? `${head.method} ${head.target}` : `${head.status} ${head.reason}`;
      messages.push({ start, fields: pairsOf(head.fields), body: "" });
    },
    onData(bytes, start, end) {
      messages.at(-1).body += bytes.toString("latin1", start, end);
    },
    onEnd(trailers) {
      messages.at(-1).trailers = pairsOf(trailers);
    },
    onInvalid(reason) {
      error = reason;
    },
  });
  feed(decoder, pieces, () => error);
  return { messages, error };
}

/** The same from llhttp, the parser behind Node's HTTP. */
function decodeIndependently(kind, bytes) {
  const messages = [];
  const parser = new HTTPParser();
  let gathered = [];
  let target = "";
  const take = (flat = []) => {
    const all = [...gathered, ...flat];
    gathered = [];
    const pairs = all.flatMap((name, index) => (index % 2 === 0 ? [[name, all[index + 1]]] : []));
    return pairs.filter(([name]) => !/^(transfer-encoding|connection|te)$/i.test(name));
  };
  parser.initialize(kind === "request" ? HTTPParser.REQUEST : HTTPParser.RESPONSE, {}, 128 * 1024);
  parser[HTTPParser.kOnHeaders] = (flat, url) => {
    gathered.push(...flat);
    target ||= url;
  };
  parser[HTTPParser.kOnHeadersComplete] = (_major, _minor, flat, method, url, status, reason) => {
    const start = kind === "request" ? `${METHODS[method]} ${url || target}` : `${status} ${reason}`;
    messages.push({ start, fields: take(flat), body: "" });
    return 0;
  };
  parser[HTTPParser.kOnBody] = (body) => {
    messages.at(-1).body += body.toString("latin1");
  };
  parser[HTTPParser.kOnMessageComplete] = () => {
    messages.at(-1).trailers = take();
    target = "";
  };
  const result = parser.execute(bytes);
  parser.close();
  return { messages, error: result instanceof Error ? result.reason : undefined };
}

/** Decodes and encodes again, as the proxy does. */
function forward(kind, bytes) {
  const out = new Output();
  let chunked = false;
  let stopped = false;
  const decoder = decoderFor(kind, {
    onHead(head) {
      chunked = head.bodyLength < 0;
      if (kind === "request") encodeRequestHead(out, head);
      else encodeResponseHead(out, head, chunked);
    },
    onData: (...range) => (chunked ? encodeChunk(out, ...range) : out.write(...range)),
    onEnd: (trailers) => chunked && encodeLastChunk(out, trailers),
    onInvalid() {
      stopped = true;
    },
  });
  feed(decoder, [bytes], () => stopped);
  return out.bytes.subarray(0, out.length);
}

const METHODS = ["DELETE", "GET", "HEAD", "POST", "PUT"];
const NAME_CHARACTERS = "abcxyzABCXYZ019-_.!~";
const VALUE_CHARACTERS = 'abc XYZ019,;:="\t\xe9\xff';
const BODY_CHARACTERS = ["a", "0", "\r\n", "\n", "\0", "\xff", "0\r\n\r\n", "GET / HTTP/1.1\r\n"];

function randomFields(random) {
  return random.list(random.pick([1, 6, 50]), () => [
    `X${random.text(random.below(12), NAME_CHARACTERS)}`,
    random.text(random.below(random.pick([4, 40, 300])), VALUE_CHARACTERS).trim(),
  ]);
}

/** A valid message: its text, and what it means. */
function randomMessage(random, kind) {
  const blank = () => random.pick(["", "", " ", " ", " ", "\t ", "  "]);
  const linesOf = (fields) => fields.map(([name, value]) => `${name}:${blank()}${value}${blank()}\r\n`).join("");
  const start =
    kind === "request"
      ? `${random.pick(METHODS)} /${random.text(random.below(40), "ab/%2f?=&.~")}`
      : `${random.pick([200, 404, 599])} ${random.pick(["OK", "Not So Good", ""])}`;
  const fields = randomFields(random);
  const insert = (field) => fields.splice(random.below(fields.length + 1), 0, field);
  if (kind === "request") insert([random.pick(["Host", "host", "HOST"]), random.pick(["a.b", "A:80", "[::1]"])]);
  const chunks = random.list(4, () => random.text(1 + random.below(random.pick([3, 200])), BODY_CHARACTERS));
  const body = chunks.join("");
  const startLine = kind === "request" ? `${start} HTTP/1.1\r\n` : `HTTP/1.1 ${start}\r\n`;
  if (random.oneIn(2)) {
    if (body !== "" || kind === "response") insert(["content-Length", String(body.length)]);
    return { text: `${startLine}${linesOf(fields)}\r\n${body}`, meaning: { start, fields, body, trailers: [] } };
  }
  const trailers = random.oneIn(2) ? randomFields(random) : [];
  const sizeOf = (chunk) => `${random.pick(["", "00"])}${chunk.length.toString(16)}${random.pick(["", "", ";a=b"])}`;
  const framed = chunks.map((chunk) => `${sizeOf(chunk)}\r\n${chunk}\r\n`).join("");
  return {
    text: `${startLine}${linesOf(fields)}Transfer-Encoding: Chunked\r\n\r\n${framed}0\r\n${linesOf(trailers)}\r\n`,
    meaning: { start, fields, body, trailers },
  };
}

function randomStream(random, kind) {
  const messages = Array.from({ length: 1 + random.below(3) }, () => randomMessage(random, kind));
  return {
    bytes: bytesOf(messages.map(({ text }) => text).join("")),
    expected: { messages: messages.map(({ meaning }) => meaning), error: undefined },
  };
}

test.each(KINDS)("valid %ss mean the same in any split, to llhttp, and once encoded again", (kind) => {
  forSeeds(300, (random) => {
    const { bytes, expected } = randomStream(random, kind);
    expect(decode(kind, [bytes])).toEqual(expected);
    expect(decode(kind, random.split(bytes))).toEqual(expected);
    expect(decodeIndependently(kind, bytes)).toEqual(expected);
    expect(decodeIndependently(kind, forward(kind, bytes))).toEqual(expected);
  });
});

test.each(KINDS)("a truncated %s is never complete, and never an error", (kind) => {
  forSeeds(300, (random) => {
    const bytes = bytesOf(randomMessage(random, kind).text);
    const { messages, error } = decode(kind, random.split(bytes.subarray(0, random.below(bytes.length))));
    expect([error, messages[0]?.trailers]).toEqual([undefined, undefined]);
  });
});

test.each(KINDS)(
  "mutated %ss give the same events in any split, and llhttp frames what we forward as we do",
  (kind) => {
    forSeeds(1000, (random) => {
      const bytes = random.mutate(randomStream(random, kind).bytes);
      const ours = decode(kind, [bytes]);
      expect(decode(kind, random.split(bytes))).toEqual(ours);
      const theirs = decodeIndependently(kind, forward(kind, bytes));
      const bodies = ({ messages }) => messages.map(({ body }) => body);
      // llhttp knows a fixed list of methods, and may refuse what we pass. It must not read it differently.
      const agreed = theirs.error === undefined ? undefined : theirs.messages.length;
      expect(bodies(theirs)).toEqual(bodies(ours).slice(0, agreed));
    });
  },
);

const post = (...lines) => `POST / HTTP/1.1\r\nHost: a\r\n${lines.join("\r\n")}\r\n\r\n`;
const chunked = (body) => post("Transfer-Encoding: chunked") + body;

test.each([
  ["no Host", "GET / HTTP/1.1\r\n\r\n"],
  ["two Hosts", post("Host: a")],
  ["an empty Host", "GET / HTTP/1.1\r\nHost:\r\n\r\n"],
  ...["a b", "a/b", "u@a", "a:b", "a,b", '"a"'].map((host) => [
    `Host ${host}`,
    `GET / HTTP/1.1\r\nHost: ${host}\r\n\r\n`,
  ]),
  ["a space before a colon", post("Name : 1")],
  ["an empty name", post(": 1")],
  ["no colon", post("Name")],
  ["a folded line", post("Name: 1", " 2")],
  ["a bare CR", post("Name: 1\r2")],
  ["a bare LF", post("Name: 1\nOther: 2")],
  ["only LFs", "GET / HTTP/1.1\nHost: a\n\n"],
  ["a NUL", post("Name: \0")],
  ...["", "+1", "-1", "0x1", "1,1", "1 1", "1.0", "9007199254740993"].map((n) => [
    `length "${n}"`,
    post(`Content-Length: ${n}`),
  ]),
  ["the same length twice", post("Content-Length: 1", "Content-Length: 1")],
  ["a length, then chunks", post("Content-Length: 0", "Transfer-Encoding: chunked")],
  ["chunks, then a length", post("Transfer-Encoding: chunked", "Content-Length: 1")],
  ["chunks twice", post("Transfer-Encoding: chunked", "Transfer-Encoding: chunked")],
  ...["chunked, gzip", "gzip, chunked", "identity", "xchunked", ""].map((c) => [
    `coding "${c}"`,
    post(`Transfer-Encoding: ${c}`),
  ]),
  ["chunks from HTTP/1.0", "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n"],
  ...["", "-1", "0x1", " 1", "1 x", "1;a\nb", "10000000000000001"].map((n) => [
    `chunk size ${JSON.stringify(n)}`,
    chunked(`${n}\r\n`),
  ]),
  ["a chunk longer than its size", chunked("1\r\nab\r\n")],
  ["a chunk ended by LF", chunked("1\r\na\n0\r\n\r\n")],
  ["an endless chunk extension", chunked(`1;${"x".repeat(5000)}`)],
  ["endless trailers", chunked(`0\r\n${"A: b\r\n".repeat(300)}`)],
  ...[
    "GET  / HTTP/1.1",
    "GET / HTTP/1.1 ",
    "GET /a b HTTP/1.1",
    "GET /\t HTTP/1.1",
    "GET / HTTP/1.2",
    "GET / http/1.1",
    "GET /",
    "GET a HTTP/1.1",
    "GET * HTTP/1.1",
    "GET ftp://a/ HTTP/1.1",
    "GET http://u@a/ HTTP/1.1",
    "CONNECT a:443 HTTP/1.1",
    "CONNECT / HTTP/1.1",
    " GET / HTTP/1.1",
  ].map((line) => [JSON.stringify(line), `${line}\r\nHost: a\r\n\r\n`]),
])("a request with %s is invalid, whole or byte by byte", (_, text) => {
  for (const pieces of [[bytesOf(text)], [...text].map(bytesOf)]) {
    const { messages, error } = decode("request", pieces);
    expect(error).toBe("bad-request");
    expect(messages[0]?.trailers).toBeUndefined();
  }
});

test.each([
  ["64 KiB", (extra) => post(`A: ${"x".repeat(65_536 - post("A: ").length + extra)}`)],
  ["256 fields", (extra) => post(...Array(255 + extra).fill("A: b"))],
  ["64 KiB, empty lines before it included", (extra) => "\r\n".repeat(32_751 + extra) + post("A: b")],
])("a head may have %s and no more", (_, headOf) => {
  expect(decode("request", [bytesOf(headOf(0))]).messages).toHaveLength(1);
  expect(decode("request", [bytesOf(headOf(1))])).toEqual({ messages: [], error: "head-too-large" });
});
