import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { type Answer, type Attempt, StaleConnection, type Transport } from "./transport.ts";

/** Gives each call a connection to itself, and keeps a few for later calls. */
export class Http1Transport implements Transport {
  readonly agent: http.Agent;
  readonly #module: typeof http | typeof https;

  constructor(server: URL) {
    this.#module = server.protocol === "https:" ? https : http;
    this.agent = new this.#module.Agent({ keepAlive: true, maxFreeSockets: 16 });
  }

  send({ url, options, body, signal, beforeSend }: Attempt): Promise<Answer> {
    return new Promise((resolve, reject) => {
      beforeSend();
      const request = this.#module.request(url, options);
      signal.addEventListener("abort", () => request.destroy());
      request.on("response", (response) => resolve(answerOf(response)));
      request.on("error", (error: NodeJS.ErrnoException) =>
        reject(request.reusedSocket && error.code === "ECONNRESET" ? new StaleConnection(error.message) : error),
      );
      // Without this header, `node:http` sends the body of a DELETE with neither a length nor chunks.
      if (body) request.setHeader("content-length", Buffer.byteLength(body));
      request.end(body);
    });
  }

  renewConnections(): void {
    for (const socket of Object.values(this.agent.freeSockets).flat()) socket?.destroy();
  }

  close(): void {
    this.agent.destroy();
  }
}

export function answerOf(response: IncomingMessage): Answer {
  return { status: response.statusCode ?? 0, headers: response.headers, body: response };
}
