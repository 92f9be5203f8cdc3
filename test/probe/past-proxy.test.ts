import { afterEach, describe, expect, test } from "bun:test";
import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { STRATEGIES } from "../../src/probe/registry.ts";
import { systemClock } from "../../src/system-clock.ts";
import { Echo, serveGrpc } from "../support/grpc.ts";
import { NGINX, runNginx } from "../support/nginx.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

const PROTOCOLS = [
  ["http1", "http1", http],
  ["h2c", "http2", http2],
];
const targetAt = (port) => ({ host: "127.0.0.1", port, timeoutMs: 30_000, clock: systemClock, pastProxy: true });

const cleanUps = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0)) await cleanUp();
});

async function listen(server, port = 0) {
  // Listening by itself, Bun's HTTP/1 server would keep `OPTIONS *` from the handler.
  const listener = net.createServer((socket) =>
    server.emit(
      "connection",
      socket.on("error", () => {}),
    ),
  );
  cleanUps.push(() => listener.close());
  await once(listener.listen(port, "127.0.0.1"), "listening");
  return targetAt(listener.address().port);
}

describe.each(PROTOCOLS)("over %s", (protocol, strategy, { createServer }) => {
  test.each([502, 503, 504])("a %d to the greeting is a proxy's", async (status) => {
    const target = await listen(createServer((_, response) => response.writeHead(status).end()));
    const want = { ok: true, protocol, unavailable: expect.stringContaining(`OPTIONS * with ${status}`) };
    expect([await STRATEGIES.auto(target), await STRATEGIES[strategy](target)]).toEqual([want, want]);
  });

  test.each([200, 404, 500])("a %d is the program's, which is asked for no path", async (status) => {
    const paths = [];
    const server = createServer(({ url }, response) => paths.push(url) && response.writeHead(status).end());
    expect([await STRATEGIES.auto(await listen(server)), paths]).toEqual([{ ok: true, protocol }, ["*"]]);
  });

  test("Envoy, which has no route for *, is asked for /", async () => {
    const envoy = ({ url }, response) => response.writeHead(url === "*" ? 404 : 503, { server: "istio-envoy" }).end();
    expect((await STRATEGIES.auto(await listen(createServer(envoy)))).unavailable).toContain("OPTIONS / with 503");
  });

  test("in a pod with a sidecar, so is a proxy that answers * with a 200 and no name", async () => {
    const target = await listen(createServer(({ url }, response) => response.writeHead(url === "*" ? 200 : 502).end()));
    expect((await STRATEGIES.auto({ ...target, hasSidecar: true })).unavailable).toContain("OPTIONS / with 502");
  });

  test("a proxy that holds the request has a program that is still loading", async () => {
    const clock = new SimulatedClock();
    const proxy = ({ url }, response) =>
      url === "*" ? response.writeHead(400, { server: "nginx" }).end() : clock.advance(30_000);
    const target = { ...(await listen(createServer(proxy))), clock };
    expect((await STRATEGIES[strategy](target)).unavailable).toContain("has not answered");
  });

  test.skipIf(!NGINX)("real nginx is unavailable until its upstream listens (needs nginx)", async () => {
    const back = await listen(net.createServer());
    await using nginx = await runNginx(
      ({ port }) => `server { listen 127.0.0.1:${port} ${protocol === "h2c" ? "http2" : ""};
        location / { proxy_pass http://127.0.0.1:${back.port}; } }`,
    );
    const front = targetAt(nginx.port);
    for (const close of cleanUps.splice(0)) await once(close(), "close");

    expect(await STRATEGIES.auto(front)).toEqual({ ok: true, protocol, unavailable: expect.stringContaining("502") });
    await listen(
      http.createServer((_, response) => response.end()),
      back.port,
    );
    expect(await STRATEGIES.auto(front)).toEqual({ ok: true, protocol });
  });
});

test("a gRPC server, which turns the request down, passes", async () => {
  const server = await serveGrpc([[Echo, {}]]);
  cleanUps.push(() => server.close());
  expect(await STRATEGIES.auto(targetAt(server.port))).toEqual({ ok: true, protocol: "h2c" });
});

test.each(PROTOCOLS)("a server that was expected to speak h2c is found to speak %s", async (protocol, _, module) => {
  const target = await listen(module.createServer((_, response) => response.end()));
  expect(await STRATEGIES.auto({ ...target, expected: "h2c" })).toEqual({ ok: true, protocol });
});
