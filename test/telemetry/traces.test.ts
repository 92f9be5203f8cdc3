import { expect, test } from "bun:test";
import { UserError } from "../../src/model/util/errors.ts";
import { createObserver } from "../../src/telemetry/observers.ts";
import { startCollector } from "./collector.ts";

const [TRACE, CALLER, OWN] = ["ab".repeat(16), "11".repeat(8), "22".repeat(8)];
const atMs = Date.now();
const WARM = {
  arrivedAtMs: atMs,
  durationMs: 900,
  queueMs: 0,
  coldStart: false,
  client: "127.0.0.1",
  protocol: "HTTP/1.1",
  method: "GET",
  host: "hello.default.localhost:8080",
  path: "/a",
  status: 200,
  requestId: "r1",
  traceparent: `00-${TRACE}-${OWN}-01`,
};

async function exported(records, { path = "", status } = {}) {
  await using collector = startCollector(status);
  const warnings = [];
  const logger = { warn: (message, fields) => warnings.push({ message, ...fields }) };
  const observer = await createObserver({ otlpEndpoint: collector.url + path, logger });
  for (const record of records) observer.finished({ ...WARM, ...record });
  await observer.stop();
  return { ...collector, warnings };
}

test("with both off there is no observer", async () => {
  expect(await createObserver({ accessLog: false })).toBeUndefined();
});

test("the request's span joins the caller's trace under the ID that the workload got, and holds the cold start", async () => {
  const { spans } = await exported([{ clientTraceparent: `00-${TRACE}-${CALLER}-01`, coldStart: true, queueMs: 700 }]);
  expect(spans).toMatchObject([
    { name: "cold start", traceId: TRACE, parentId: OWN, startMs: atMs, endMs: atMs + 700 },
    {
      name: "GET",
      traceId: TRACE,
      spanId: OWN,
      parentId: CALLER,
      startMs: atMs,
      endMs: atMs + 900,
      failed: false,
      attributes: { "http.response.status_code": 200, "server.address": "hello.default.localhost", "url.path": "/a" },
      resource: { "service.name": "rouse" },
    },
  ]);
  expect(spans[0].spanId).not.toBe(OWN);
});

test.each([
  ["no caller makes a root span", {}, [{ name: "GET", traceId: TRACE, spanId: OWN, parentId: "" }]],
  ["a malformed caller makes a root span", { clientTraceparent: "junk" }, [{ traceId: TRACE, parentId: "" }]],
  ["a wait for a slot is not a cold start", { queueMs: 5 }, [{ name: "queue" }, { name: "GET" }]],
  ["the waiting page is no error", { status: 503, error: "waking" }, [{ failed: false }]],
  ["a 504 is an error", { status: 504, error: "timeout" }, [{ failed: true, attributes: { "error.type": "timeout" } }]],
  ["the port comes from the host", {}, [{ attributes: { "url.scheme": "http", "server.port": 8080 } }]],
  [
    "a host without a port has its scheme's",
    { secure: true, host: "[::1]" },
    [{ attributes: { "url.scheme": "https", "server.port": 443 } }],
  ],
  ["a client cannot invent span names", { method: "ANYTHING" }, [{ name: "HTTP" }]],
  ["an unsampled request has no span", { traceparent: `00-${TRACE}-${OWN}-00` }, []],
])("%s", async (_, record, spans) => {
  expect((await exported([record])).spans).toMatchObject(spans);
});

test.each([
  ["", "/v1/traces"],
  ["/v1/traces", "/v1/traces"],
  ["/otlp/", "/otlp/v1/traces"],
])("an endpoint with path %j is sent to at %s", async (path, sentTo) => {
  expect((await exported([{}], { path })).requests).toMatchObject([{ path: sentTo }]);
});

test("a collector's refusal is a warning", async () => {
  const { warnings } = await exported([{}], { status: 403 });
  expect(warnings).toEqual([{ message: "trace export failed", error: expect.stringContaining("Forbidden") }]);
});

test("an endpoint that is no URL is the user's mistake", async () => {
  await expect(createObserver({ otlpEndpoint: "collector:4318" })).rejects.toThrow(UserError);
});
