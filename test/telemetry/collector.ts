import protobuf from "protobufjs";

/** The part of OTLP's trace.proto that the tests read, decoded by a library that the exporter does not use. */
const ExportRequest = protobuf
  .parse(`
    syntax = "proto3";
    message Request { repeated ResourceSpans resourceSpans = 1; }
    message ResourceSpans { Resource resource = 1; repeated ScopeSpans scopeSpans = 2; }
    message Resource { repeated KeyValue attributes = 1; }
    message ScopeSpans { repeated Span spans = 2; }
    message Span {
      bytes traceId = 1; bytes spanId = 2; bytes parentSpanId = 4; string name = 5; int32 kind = 6;
      fixed64 start = 7; fixed64 end = 8; repeated KeyValue attributes = 9; Status status = 15;
    }
    message Status { int32 code = 3; }
    message KeyValue { string key = 1; Value value = 2; }
    message Value { oneof value { string text = 1; bool flag = 2; int32 whole = 3; double number = 4; } }`)
  .root.lookupType("Request");

const hex = (bytes) => Buffer.from(bytes).toString("hex");
const plain = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, value[value.value]]));

/** A stand-in for an OTLP/HTTP collector, on loopback. Hold it with `await using`. */
export function startCollector(status = 200) {
  const spans = [];
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      requests.push({ path: new URL(request.url).pathname, headers: request.headers.toJSON() });
      for (const { resource, scopeSpans } of ExportRequest.decode(await request.bytes()).resourceSpans) {
        for (const span of scopeSpans.flatMap(({ spans }) => spans)) {
          spans.push({
            name: span.name,
            traceId: hex(span.traceId),
            spanId: hex(span.spanId),
            parentId: hex(span.parentSpanId),
            startMs: Math.round(Number(span.start) / 1e6),
            endMs: Math.round(Number(span.end) / 1e6),
            failed: span.status?.code === 2,
            attributes: plain(span.attributes),
            resource: plain(resource.attributes),
          });
        }
      }
      return new Response(null, { status });
    },
  });
  return { url: `http://127.0.0.1:${server.port}`, spans, requests, [Symbol.asyncDispose]: () => server.stop(true) };
}
