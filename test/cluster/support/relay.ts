import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createSecureServer } from "node:http2";
import { request as httpsRequest } from "node:https";
import { join } from "node:path";
import { Credentials } from "../../../src/platform/kubernetes/api/credentials.ts";
import { makeCertificate } from "../../support/certificate.ts";
import { onCleanUp } from "./clean-up.ts";
import { KUBECONFIG } from "./cluster.ts";

const CERTIFICATE = makeCertificate("relay");
/** The API server's default. */
const MAX_STREAMS = 100;

/**
 * Stands between a gateway and the real API server: give the gateway its `kubeconfig`. Like that server, it speaks TLS,
 * with HTTP/2 or HTTP/1.1 as the client chooses.
 *
 * `calls` lists what came, as `{ method, path, query, body, watch, atMs }`. `fault` is asked about each call, may be
 * async, and returns nothing to pass it on, `{ status, headers }` to answer in the server's place, `{ lagMs }` to delay
 * every part of the response, or "hang" for no answer.
 */
class Relay {
  calls = [];
  /** How many connections have been made to it. */
  connections = 0;
  fault = () => undefined;
  #credentials = new Credentials(KUBECONFIG);
  #server = createSecureServer(
    { ...CERTIFICATE, allowHTTP1: true, settings: { maxConcurrentStreams: MAX_STREAMS } },
    (request, response) => this.#relay(request, response).catch(() => response.destroy()),
  );
  #sockets = new Set();
  #away = false;

  get writes() {
    return this.calls.filter(({ method }) => method !== "GET");
  }

  async start() {
    this.#server.on("secureConnection", (socket) => {
      if (this.#away) return socket.destroy();
      this.connections++;
      this.#sockets.add(socket);
      socket.on("close", () => this.#sockets.delete(socket));
    });
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    const cluster = {
      server: `https://127.0.0.1:${this.#server.address().port}`,
      "tls-server-name": "relay",
      "certificate-authority-data": btoa(CERTIFICATE.cert),
    };
    this.kubeconfig = join(process.env.TEST_SCRATCH, `${randomUUID()}.kubeconfig`);
    const config = {
      "current-context": "relay",
      contexts: [{ name: "relay", context: { cluster: "relay", user: "relay" } }],
      clusters: [{ name: "relay", cluster }],
      users: [{ name: "relay", user: {} }],
    };
    await writeFile(this.kubeconfig, JSON.stringify(config));
  }

  /** Cuts every connection, and every new one until `restore`. */
  cut() {
    this.#away = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  restore() {
    this.#away = false;
  }

  close() {
    this.cut();
    this.#server.close();
  }

  async #relay(request, response) {
    const { method } = request;
    const url = new URL(request.url, this.#credentials.server);
    const query = Object.fromEntries(url.searchParams);
    const body = Buffer.concat(await Array.fromAsync(request)).toString();
    const call = { method, path: url.pathname, query, body, watch: query.watch === "true", atMs: Date.now() };
    this.calls.push(call);
    const fault = (await this.fault(call)) ?? {};
    if (fault === "hang") return;
    if (fault.status) {
      const status = { kind: "Status", code: fault.status, message: "the relay refused it" };
      return response.writeHead(fault.status, fault.headers).end(JSON.stringify(status));
    }

    const options = await this.#credentials.options();
    const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => !/^(:|host$)/.test(name)));
    const upstream = httpsRequest(url, { ...options, method, headers: { ...headers, ...options.headers } });
    const later = (action) => (fault.lagMs ? setTimeout(action, fault.lagMs) : action());
    response.on("close", () => upstream.destroy());
    upstream.on("error", () => response.destroy()).end(body || undefined);
    const [answer] = await once(upstream, "response");
    response.writeHead(answer.statusCode, { "content-type": answer.headers["content-type"] ?? "text/plain" });
    response.flushHeaders();
    answer.on("data", (chunk) => later(() => response.write(chunk)));
    answer.on("end", () => later(() => response.end())).on("error", () => response.destroy());
  }
}

export async function startRelay() {
  const relay = new Relay();
  await relay.start();
  onCleanUp(() => relay.close());
  return relay;
}
