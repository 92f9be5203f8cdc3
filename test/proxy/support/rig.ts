import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { RevisionQueue } from "../../../src/activator/revision-queue.ts";
import { Slot } from "../../../src/activator/slot.ts";
import { WaitingRoom } from "../../../src/activator/waiting-requests.ts";
import { Faults } from "../../../src/model/faults.ts";
import { ProxyServer } from "../../../src/proxy/proxy.ts";
import { Router } from "../../../src/router/router.ts";
import { eventually } from "../../support/eventually.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

export const HOST = "app.example.com";
export const GET = `GET / HTTP/1.1\r\nHost: ${HOST}\r\n\r\n`;
export const OK = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/** A request's head, with the given header lines. */
export function request(line, ...headers) {
  return [`${line} HTTP/1.1`, `Host: ${HOST}`, ...headers, "", ""].join("\r\n");
}

/** One end of a TCP connection, as Latin-1 text. */
export class Peer {
  text = "";
  ended = false;
  closed = false;
  error;

  constructor(socket) {
    this.socket = socket;
    socket.on("data", (bytes) => {
      this.text += bytes.toString("latin1");
    });
    socket.on("end", () => {
      this.ended = true;
    });
    socket.on("close", () => {
      this.closed = true;
    });
    socket.on("error", (error) => {
      this.error = error.code;
    });
  }

  send(text) {
    this.socket.write(Buffer.from(text, "latin1"));
    return this;
  }

  /** Waits for `marker`, and takes everything up to its end. */
  async take(marker = "\r\n\r\n") {
    await until(
      () => this.text.includes(marker),
      () => `${JSON.stringify(marker)} in ${JSON.stringify(this.text)}`,
    );
    const taken = this.text.slice(0, this.text.indexOf(marker) + marker.length);
    this.text = this.text.slice(taken.length);
    return taken;
  }

  /** Waits until the other end stops sending, and takes what is left. */
  async rest() {
    await until(() => this.ended || this.closed);
    return this.text;
  }
}

export function until(condition, describe = () => String(condition)) {
  return eventually(() => {
    if (!condition()) throw new Error(`still waiting for ${describe()}`);
  });
}

/** A real proxy on real sockets, with a simulated clock and one revision behind `HOST`. */
export class Rig {
  clock = new SimulatedClock();
  router = new Router();
  queues = new Map();
  warnings = [];
  /** The fields of each warning. */
  logged = [];
  /** What the queues told their watcher. */
  heard = [];
  #cleanups = [];

  static async start({ settings, target, ...options } = {}) {
    const rig = new Rig();
    const { router, queues, clock } = rig;
    const warn = (message, fields) => {
      rig.warnings.push(message);
      rig.logged.push(fields);
    };
    const logger = { warn, error: () => {} };
    rig.faults = new Faults(clock, logger);
    rig.proxy = new ProxyServer({ router, queues, clock, logger, faults: rig.faults, ...options });
    rig.port = (await rig.proxy.listen({ host: "127.0.0.1", port: 0 }, "http")).port;
    rig.queue = rig.revision("app", settings);
    rig.route("app", {}, target);
    return rig;
  }

  revision(name, settings = {}, room = new WaitingRoom(10_000)) {
    const timeouts = { requestMs: 0, responseStartMs: 0, idleMs: 0, ...settings.timeouts };
    const queue = new RevisionQueue(
      { containerConcurrency: 0, queueLimit: 1000, noWakePaths: [], ...settings, timeouts },
      room,
      {
        demand: () => {},
        released: () => {},
        refused: () => {},
        unreachable: (slot) => this.heard.push(`unreachable ${slot.name}`),
        responded: (status) => this.heard.push(`responded ${status}`),
      },
    );
    queue.watch({ nextRequest: true, responses: true });
    this.queues.set(name, queue);
    return queue;
  }

  route(name, match = {}, target = {}) {
    const route = {
      source: { kind: "Ingress", namespace: "default", name },
      createdAtMs: 0,
      entrances: ["http"],
      host: HOST,
      path: { type: "prefix", value: "/" },
      targets: [{ weight: 1, backend: { revision: name, port: "http" }, ...target }],
      ...match,
    };
    this.router.replace(name, [route]);
  }

  /** Makes the server at `port` a ready instance. */
  wake(port, { queue = this.queue, name = "http", ...endpoint } = {}) {
    const slot = new Slot(String(port), `instance-${port}`);
    slot.endpoints = { [name]: { host: "127.0.0.1", port, protocol: "http1", retired: false, ...endpoint } };
    queue.open(slot);
    queue.dispatch();
    return slot;
  }

  /** Starts a server, and returns its port. */
  async serve(server) {
    server.on("connection", (socket) => this.#cleanups.push(() => socket.destroy()));
    this.#cleanups.push(() => server.close());
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    return server.address().port;
  }

  /** A ready instance that is a real HTTP server. */
  async app(handler, options) {
    return this.wake(await this.serve(createHttpServer(handler)), options);
  }

  /** A ready instance whose bytes the test reads and writes. `next()` gives each connection that it accepts. */
  async rawApp(options) {
    const peers = [];
    const port = await this.serve(createServer({ allowHalfOpen: true }, (socket) => peers.push(new Peer(socket))));
    let taken = 0;
    const next = async () => {
      await until(() => peers.length > taken);
      return peers[taken++];
    };
    return { peers, next, slot: this.wake(port, options) };
  }

  /** A port that refuses connections: it is the local port of an open connection, so nobody else can take it. */
  async refusingPort() {
    const { socket } = this.client(await this.serve(createServer()));
    await until(() => !socket.connecting);
    return socket.localPort;
  }

  /** Another rig as the leading replica, to which this one hands the requests for `app` on `port`. */
  async handOverTo(leader, port = "http") {
    const address = await leader.proxy.listenToPeers({ host: "127.0.0.1", port: 0 }, () => ({ revision: "app", port }));
    return this.wake(address.port, { handoff: "secret" });
  }

  client(port = this.port) {
    const peer = new Peer(connect({ host: "127.0.0.1", port, allowHalfOpen: true }));
    this.#cleanups.push(() => peer.socket.destroy());
    return peer;
  }

  /** Sends a request to a new raw instance. Returns both ends, and the head that the instance got. */
  async forward(text = GET) {
    const app = await this.rawApp();
    const client = this.client().send(text);
    const upstream = await app.next();
    return { app, client, upstream, head: await upstream.take() };
  }

  /** The cause of each failure that was logged. */
  get causes() {
    return this.logged.map(({ cause }) => cause);
  }

  /** Waits until no request is left in any count. */
  settled() {
    return until(() => {
      const { openRequests, bufferedBytes } = this.proxy.counters();
      return openRequests + bufferedBytes + this.queue.load.active + this.queue.queued === 0;
    });
  }

  async [Symbol.asyncDispose]() {
    const closing = this.proxy.close(0);
    await this.clock.advance(0);
    await closing;
    for (const cleanup of this.#cleanups) cleanup();
  }
}
