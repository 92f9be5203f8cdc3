// The clients of the soak test. Each one throws if the gateway does not do what it should.
import { once } from "node:events";
import { type ClientHttp2Session, constants } from "node:http2";
import { connect, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { sleep } from "bun";
import { WebSocket } from "ws";
import { http2Request, http2Session, outcomeOf } from "../test/support/http2.ts";
import { request, times } from "../test/support/request.ts";
import { GRPC_MESSAGE } from "./workload.ts";

export interface Target {
  port: number;
  tlsPort: number;
  ca: string;
}

interface Client {
  /** The pause between runs. */
  everyMs: number;
  /** How many requests one run makes. */
  requests: number;
  run(target: Target): Promise<unknown>;
}

export const HOSTS = {
  web: "web.default.localhost",
  grpc: "grpc.default.localhost",
  cycling: "cycling.default.localhost",
  crashing: "crashing.default.localhost",
  stuck: "stuck.default.localhost",
};
const BODY = Buffer.alloc(100_000, "x");
const GRPC_HEADERS = { ":authority": HOSTS.grpc, ":path": "/soak.Echo/Call", "content-type": "application/grpc" };
const LONG_DOWNLOAD = "/bytes?count=10000000&interval=20";

function check(actual: unknown, expected: unknown): void {
  if (actual !== expected) throw new Error(`got ${actual} in place of ${expected}`);
}

async function http1({ port }: Target, host: string, path: string, status = 200, body?: Buffer): Promise<string> {
  const answer = await request(`127.0.0.1:${port}`, host, path, { method: body ? "POST" : "GET", body });
  check(answer.status, status);
  return answer.text;
}

function h2c({ port }: Target): ClientHttp2Session & Disposable {
  return http2Session(`http://127.0.0.1:${port}`);
}

async function streams(session: ClientHttp2Session, count: number): Promise<void> {
  await times(count, async () => {
    const { status } = await http2Request(session, { ":authority": HOSTS.web, ":path": `/${Math.random()}` });
    check(status, 200);
  });
}

function head(host: string, line: string, ...fields: string[]): string {
  return [`${line} HTTP/1.1`, `Host: ${host}`, ...fields, "", ""].join("\r\n");
}

/** Sends `text`, and resets the connection once `until` resolves. */
async function abandon(port: number, text: string, until: (socket: Socket) => Promise<unknown>): Promise<void> {
  const socket = connect(port, "127.0.0.1").on("error", () => {});
  await once(socket, "connect");
  socket.write(text);
  await until(socket).finally(() => socket.resetAndDestroy());
}

async function keptAlive(socket: Socket, count: number): Promise<void> {
  try {
    for (let sent = 0; sent < count; sent++) {
      socket.write(head(HOSTS.web, "GET /?status=204"));
      check(String((await once(socket, "data"))[0]).slice(9, 12), "204");
    }
  } finally {
    socket.end();
  }
}

async function webSocket({ port }: Target): Promise<WebSocket> {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/`, { headers: { host: HOSTS.web } });
  await once(socket, "open");
  for (const word of ["one", "two", "three"]) {
    socket.send(word);
    check(String((await once(socket, "message"))[0]), word);
  }
  return socket;
}

function client(everyMs: number, requests: number, run: Client["run"]): Client {
  return { everyMs, requests, run };
}

const firstBytes = (socket: Socket): Promise<unknown> => once(socket, "data");
const aWhile = (): Promise<unknown> => sleep(500);

export const CLIENTS: Record<string, Client> = {
  "HTTP/1.1, kept alive": client(200, 20, ({ port }) => keptAlive(connect(port, "127.0.0.1"), 20)),
  "HTTP/1.1, bodies both ways": client(200, 1, async (target) =>
    check((await http1(target, HOSTS.web, "/echo", 200, BODY)).length, BODY.length),
  ),
  "HTTP/1.1 over TLS": client(300, 5, ({ tlsPort, ca }) =>
    keptAlive(connectTls({ port: tlsPort, host: "127.0.0.1", servername: HOSTS.web, ca }), 5),
  ),
  h2c: client(300, 10, async (target) => {
    using session = h2c(target);
    await streams(session, 10);
  }),
  "HTTP/2 over TLS": client(300, 10, async ({ tlsPort, ca }) => {
    using session = http2Session(`https://127.0.0.1:${tlsPort}`, { servername: HOSTS.web, ca });
    await streams(session, 10);
  }),
  "gRPC-shaped": client(300, 10, async (target) => {
    using session = h2c(target);
    await times(10, async () =>
      check((await http2Request(session, GRPC_HEADERS, GRPC_MESSAGE)).trailers?.["grpc-status"], "0"),
    );
  }),
  WebSocket: client(300, 1, async (target) => {
    const socket = await webSocket(target);
    socket.close();
    await once(socket, "close");
  }),
  "server-sent events": client(100, 1, async (target) =>
    check((await http1(target, HOSTS.web, "/events?count=5&interval=100")).match(/^data:/gm)?.length, 5),
  ),
  "WebSocket cut": client(500, 1, async (target) => (await webSocket(target)).terminate()),
  "download cut": client(500, 1, ({ port }) => abandon(port, head(HOSTS.web, `GET ${LONG_DOWNLOAD}`), firstBytes)),
  "upload cut": client(100, 1, ({ port }) =>
    abandon(port, `${head(HOSTS.web, "POST /echo", "Content-Length: 1000")}part`, firstBytes),
  ),
  "head cut": client(100, 0, ({ port }) => abandon(port, "GET / HTTP/1.1\r\nHo", aWhile)),
  "TLS handshake cut": client(100, 0, ({ tlsPort }) => abandon(tlsPort, "\x16\x03\x01", aWhile)),
  "left while held": client(1000, 1, ({ port }) => abandon(port, head(HOSTS.stuck, "GET /"), () => sleep(2000))),
  "HTTP/2 stream reset, then connection cut": client(500, 2, async (target) => {
    using session = h2c(target);
    const download = session.request({ ":authority": HOSTS.web, ":path": LONG_DOWNLOAD });
    const call = session.request({ ":method": "POST", ...GRPC_HEADERS }).on("error", () => {});
    call.write(GRPC_MESSAGE);
    await Promise.all([once(download, "data"), once(call, "data")]);
    download.close(constants.NGHTTP2_CANCEL);
    await outcomeOf(download);
  }),
  "zero to three instances and back": client(14_000, 12, (target) =>
    times(12, () => http1(target, HOSTS.cycling, "/?sleep=200")),
  ),
  "instance dies under a request": client(20_000, 2, async (target) => {
    await http1(target, HOSTS.crashing, "/");
    await sleep(4000);
    await http1(target, HOSTS.crashing, "/crash", 502);
  }),
};
