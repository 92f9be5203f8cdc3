/**
 * The workload of the tests on both platforms: one file with no dependencies, run by Bun, listening on $PORT.
 *
 * Environment
 *   NAME            reported as `name`, to tell versions apart
 *   PROTOCOL        `http1` (default), `h2c` or `both`
 *   START_DELAY_MS  wait this long before listening
 *   START_CPU_MS    use this much CPU time before listening
 *   CRASH_AFTER_MS  exit this long after listening (0: never listen), with EXIT_CODE (default 1)
 *   CRASH_IF_FILE   exit at the start if this file exists
 *   SILENT_MS       accept connections but answer nothing on those made in the first N ms (`Infinity`: ever)
 *   RESET_MS        the same, but reset them
 *   UNHEALTHY       comma-separated health checks that fail at first
 *   ON_REQUEST      `crash` or a status code: what every request gets but `OPTIONS` and health checks
 *   ON_SIGTERM      `exit` at once (default), `finish` open requests, or `ignore`
 *   LINGER_MS       stay this long after SIGTERM, not listening
 *
 * Requests. Any of them takes `?sleep=MS` (before answering) and `?status=N`. Each answer has `X-Instance`.
 *   /health/NAME       200 or 503; `?set=false` and `?set=true` change it. gRPC health reads the check `grpc`
 *   /echo              the body, streamed back
 *   /bytes?count=N     N bytes; `&interval=MS` pauses after each 64 KiB
 *   /events?count=N&interval=MS   server-sent events, each holding its number and the time
 *   /crash?code=N      exits without answering
 *   /env               the environment and the working directory
 *   /counters          the report, without counting as a request
 *   /hold              waits until the same instance gets /release
 *   an upgrade         WebSocket echo
 *   a gRPC call        echoes each message, then `grpc-status: 0`
 *   anything else      a report: who answered, its counters, and the request as received with its body's digest
 */
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";

const { env } = process;
const instance = env.HOSTNAME ?? `pid-${process.pid}`;
const unhealthy = new Set(env.UNHEALTHY?.split(","));
const counters = { inFlight: 0, peak: 0, requests: 0, abandoned: 0, healthChecks: {} };
let released = Promise.withResolvers();
let finishing = false;
let exitTimer = null;

function crash(code = env.EXIT_CODE ?? 1) {
  console.error("crashing on purpose");
  process.exit(Number(code));
}

async function send(response, chunk) {
  if (!response.write(chunk)) await once(response, "drain");
}

const ANSWERS = {
  "/echo": async (request, response) => {
    for await (const chunk of request) await send(response, chunk);
  },
  "/bytes": async (_, response, query) => {
    const block = Buffer.alloc(65_536, "x");
    for (let left = Number(query.get("count")); left > 0; left -= block.length) {
      await send(response, block.subarray(0, left));
      if (query.has("interval")) await Bun.sleep(Number(query.get("interval")));
    }
  },
  "/events": async (_, response, query) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.flushHeaders();
    for (let index = 0; index < Number(query.get("count")); index++) {
      await Bun.sleep(Number(query.get("interval")));
      await send(response, `data: ${JSON.stringify({ index, atMs: Date.now() })}\n\n`);
    }
  },
  "/crash": (_, __, query) => crash(query.get("code") ?? undefined),
  "/env": (_, response) => response.write(JSON.stringify({ env, cwd: process.cwd(), args: process.argv.slice(2) })),
  "/hold": async (request, response) => {
    await released.promise;
    await report(request, response);
  },
  "/release": () => {
    released.resolve();
    released = Promise.withResolvers();
  },
};

async function report(request, response) {
  const digest = createHash("sha256");
  let bodyLength = 0;
  for await (const chunk of request) {
    digest.update(chunk);
    bodyLength += chunk.length;
  }
  const { method, url, httpVersion, headers, rawHeaders } = request;
  const who = { name: env.NAME, instance, revision: env.K_REVISION, pid: process.pid };
  const received = { method, url, httpVersion, headers, rawHeaders, bodyLength, bodySha256: digest.digest("hex") };
  response.setHeader("content-type", "application/json");
  response.write(JSON.stringify({ ...who, ...counters, ...received }));
}

async function answerGrpc(request, response) {
  response.writeHead(200, { "content-type": "application/grpc", "x-http-version": request.httpVersion });
  response.addTrailers({ "grpc-status": "0" });
  if (request.url !== "/grpc.health.v1.Health/Check") return ANSWERS["/echo"](request, response);
  response.write(Buffer.from([0, 0, 0, 0, 2, 8, unhealthy.has("grpc") ? 2 : 1]));
}

function answerHealth(check, response, query) {
  if (query.get("set") === "true") unhealthy.delete(check);
  else if (query.get("set") === "false") unhealthy.add(check);
  else {
    counters.healthChecks[check] = (counters.healthChecks[check] ?? 0) + 1;
    if (unhealthy.has(check)) response.statusCode = 503;
  }
}

function count(response) {
  counters.requests++;
  counters.peak = Math.max(counters.peak, ++counters.inFlight);
  let open = true;
  const close = (abandoned) => {
    if (!open) return;
    open = false;
    counters.inFlight--;
    if (abandoned) counters.abandoned++;
  };
  response.once("close", () => {
    close(true);
    exitIfFinished();
  });
  return () => close(false);
}

async function handle(request, response) {
  const [path, search] = request.url.split("?");
  const query = new URLSearchParams(search);
  const isHealth = path.startsWith("/health/");
  const isProbe = isHealth || path === "/counters" || request.method === "OPTIONS" || path.startsWith("/grpc.health.");
  const done = isProbe ? undefined : count(response);
  if (!isProbe && env.ON_REQUEST === "crash") crash();
  response.setHeader("x-instance", instance);
  response.statusCode = Number(query.get("status") ?? (isProbe ? undefined : env.ON_REQUEST) ?? 200);
  try {
    if (query.has("sleep")) await Bun.sleep(Number(query.get("sleep")));
    if (isHealth) answerHealth(path.slice("/health/".length), response, query);
    else if (request.headers["content-type"]?.startsWith("application/grpc")) await answerGrpc(request, response);
    else await (ANSWERS[path] ?? report)(request, response, query);
    done?.();
    response.end();
  } catch {
    response.destroy();
  }
}

function echoWebSocket(request, socket) {
  const accept = createHash("sha1")
    .update(`${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`)
    .digest("base64");
  const fields = ["Upgrade: websocket", "Connection: Upgrade", `Sec-WebSocket-Accept: ${accept}`];
  socket.write(`HTTP/1.1 101 Switching Protocols\r\n${fields.join("\r\n")}\r\nX-Instance: ${instance}\r\n\r\n`);
  count(socket);
  let pending = Buffer.alloc(0);
  socket.on("end", () => socket.end());
  socket.on("data", (chunk) => {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 6) {
      const short = pending[1] & 0x7f;
      const maskAt = { 126: 4, 127: 10 }[short] ?? 2;
      if (pending.length < maskAt + 4) return;
      const end =
        maskAt +
        4 +
        (short < 126 ? short : pending.readUIntBE(maskAt - (short === 126 ? 2 : 6), short === 126 ? 2 : 6));
      if (pending.length < end) return;
      const payload = pending.subarray(maskAt + 4, end).map((byte, index) => byte ^ pending[maskAt + (index % 4)]);
      const opcode = pending[0] & 0x0f;
      const first = opcode === 9 ? 0x8a : pending[0];
      socket.write(Buffer.concat([Buffer.from([first, short]), pending.subarray(2, maskAt), payload]));
      if (opcode === 8) socket.end();
      pending = pending.subarray(end);
    }
  });
}

function exitIfFinished() {
  // The pause lets the last response leave the socket's buffer.
  clearTimeout(exitTimer);
  if (finishing) exitTimer = setTimeout(() => counters.inFlight === 0 && process.exit(0), 50);
}

const protocol = env.PROTOCOL ?? "http1";
const http1 = protocol !== "h2c" && (await import("node:http")).createServer(handle).on("upgrade", echoWebSocket);
const h2c = protocol !== "http1" && (await import("node:http2")).createServer(handle);
if (http1) Object.assign(http1, { keepAliveTimeout: 0, requestTimeout: 0 });
let listeningAtMs = 0;

const listener = createServer({ noDelay: true }, (socket) => {
  socket.on("error", () => socket.destroy());
  const ageMs = performance.now() - listeningAtMs;
  if (ageMs < Number(env.RESET_MS)) return socket.resetAndDestroy();
  if (ageMs < Number(env.SILENT_MS)) return socket.resume();
  if (protocol !== "both") return (http1 || h2c).emit("connection", socket);
  socket.once("data", (first) => {
    socket.pause().unshift(first);
    (first.toString("latin1", 0, 4) === "PRI " ? h2c : http1).emit("connection", socket);
    socket.resume();
  });
});

process.on("SIGTERM", async () => {
  console.log("got SIGTERM");
  if (env.ON_SIGTERM === "ignore") return;
  listener.close();
  if (env.LINGER_MS) await Bun.sleep(Number(env.LINGER_MS));
  if (env.ON_SIGTERM !== "finish") process.exit(0);
  finishing = true;
  exitIfFinished();
});

if (env.CRASH_AFTER_MS === "0" || (env.CRASH_IF_FILE && existsSync(env.CRASH_IF_FILE))) crash();
if (env.START_DELAY_MS) await Bun.sleep(Number(env.START_DELAY_MS));
while (env.START_CPU_MS && process.cpuUsage().user + process.cpuUsage().system < env.START_CPU_MS * 1_000);
const host = env.KUBERNETES_SERVICE_HOST ? "0.0.0.0" : "127.0.0.1";
listener.listen({ port: Number(env.PORT ?? 8080), host, backlog: 4096 }, () => {
  listeningAtMs = performance.now();
  console.log(`listening on ${listener.address().port}`);
  if (env.CRASH_AFTER_MS) setTimeout(crash, Number(env.CRASH_AFTER_MS));
});
