import { expect, test } from "bun:test";
import { HOST, OK, Rig, request } from "./support/rig.ts";

const TRUSTED = { trustedProxies: ["127.0.0.1"] };
const NAMES = ["X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "Forwarded"];

test.each([
  [
    "X-Forwarded-For and -Proto",
    ["X-Forwarded-For: 203.0.113.7", "X-Forwarded-Proto: https"],
    ["203.0.113.7, 127.0.0.1", HOST, "https", `for=203.0.113.7;host="${HOST}";proto=https, for=127.0.0.1`],
  ],
  [
    "only the scheme",
    ["X-Forwarded-Proto: HTTPS"],
    ["127.0.0.1", HOST, "https", `for=127.0.0.1;host="${HOST}";proto=https`],
  ],
  [
    "a chain with IPv6 and ports",
    ["X-Forwarded-For: 2001:db8::1,192.0.2.9:4711", "X-Forwarded-Host: shop", "X-Forwarded-Port: 8443"],
    [
      "2001:db8::1, 192.0.2.9:4711, 127.0.0.1",
      "shop",
      "http",
      'for="[2001:db8::1]";host="shop:8443";proto=http, for=192.0.2.9, for=127.0.0.1',
    ],
  ],
  [
    "the scheme's own port",
    ["X-Forwarded-Proto: https", "X-Forwarded-Port: 443"],
    ["127.0.0.1", HOST, "https", `for=127.0.0.1;host="${HOST}";proto=https`],
  ],
  [
    "a host and a scheme for each hop",
    ["X-Forwarded-For: 192.0.2.1, 192.0.2.2", "X-Forwarded-Host: a, b", "X-Forwarded-Proto: https,http"],
    [
      "192.0.2.1, 192.0.2.2, 127.0.0.1",
      "a, b",
      "https, http",
      'for=192.0.2.1;host="a";proto=https, for=192.0.2.2;host="b";proto=http, for=127.0.0.1',
    ],
  ],
  [
    "only Forwarded",
    ['Forwarded: For="[2001:db8::1]:4711";by=_edge;Proto=https;host="shop:8443"', "Forwarded: for=_hidden;proto=http"],
    [
      "2001:db8::1, unknown, 127.0.0.1",
      "shop:8443",
      "https",
      'for="[2001:db8::1]:4711";by=_edge;host="shop:8443";proto=https, for=_hidden, for=127.0.0.1',
    ],
  ],
  [
    "X-Forwarded-* and a client's own Forwarded",
    ["Forwarded: for=10.9.9.9;host=evil;proto=http", "X-Forwarded-For: 203.0.113.7", "X-Forwarded-Proto: https"],
    ["203.0.113.7, 127.0.0.1", HOST, "https", `for=203.0.113.7;host="${HOST}";proto=https, for=127.0.0.1`],
  ],
  [
    "values that would add parameters",
    ['X-Forwarded-For: x";proto=https', 'X-Forwarded-Host: a";for=evil', "X-Forwarded-Proto: http;for=evil"],
    ['x";proto=https, 127.0.0.1', HOST, "http", `for=unknown;host="${HOST}";proto=http, for=127.0.0.1`],
  ],
  [
    "a malformed Forwarded",
    ['Forwarded: proto=https;for="192.0.2.1'],
    ["127.0.0.1", HOST, "http", `for=127.0.0.1;host="${HOST}";proto=http`],
  ],
])("when a trusted proxy sends %s, both forms agree", async (_, sent, expected) => {
  await using rig = await Rig.start(TRUSTED);
  const { head } = await rig.forward(request("GET /", ...sent));
  const values = NAMES.map((name) => [...head.matchAll(new RegExp(`^${name}: (.*)`, "gim"))].map((match) => match[1]));
  expect(values).toEqual(expected.map((value) => [value]));
});

test.each([
  ["X-Forwarded-For", `${"a,".repeat(20_000)}192.0.2.1`],
  ["Forwarded", `${"for=a,".repeat(8_000)}for=192.0.2.1`],
])("only the nearest 64 hops of a long %s are passed on", async (name, value) => {
  await using rig = await Rig.start(TRUSTED);
  const { head } = await rig.forward(request("GET /", `${name}: ${value}`));
  const [chain, hops] = ["X-Forwarded-For", "Forwarded"].map(
    (field) => new RegExp(`^${field}: (.*)`, "m").exec(head)[1],
  );
  expect([chain.split(",").length, hops.split(",").length]).toEqual([65, 65]);
  expect(chain).toEndWith("192.0.2.1, 127.0.0.1");
});

test("Forwarded alone names the client in the log, and spares it a redirect to HTTPS", async () => {
  const records = [];
  const observer = { finished: (record) => records.push(record) };
  await using rig = await Rig.start({ ...TRUSTED, observer, target: { redirect: { status: 308, scheme: "https" } } });
  rig.route("secure", { entrances: ["https"] }, { backend: { revision: "app", port: "http" } });
  const { client, upstream } = await rig.forward(request("GET /", 'Forwarded: for="192.0.2.1:99";proto=https'));
  upstream.send(OK);
  await client.take(OK);
  expect(records).toMatchObject([{ client: "192.0.2.1", secure: true }]);
});
