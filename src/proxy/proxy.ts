import type { Address } from "../model/addresses/address.ts";
import type { Cancel } from "../model/clock.ts";
import { guard } from "../model/faults.ts";
import type { TrafficCounters } from "../model/inspector.ts";
import type { PortEntrance } from "../model/routing/listener.ts";
import type { Entrance } from "../model/routing/route.ts";
import type { Cause, FailureKind } from "../model/status/failure.ts";
import { messageOf, UserError } from "../model/util/errors.ts";
import type { Transport, Wire } from "../net/wire.ts";
import { ProxyContext, type ProxyOptions } from "./context.ts";
import { ClientInfo } from "./downstream/client-info.ts";
import { DownstreamConnection } from "./downstream/connection.ts";
import { Exchange } from "./exchange/exchange.ts";
import type { Bind, Listener } from "./listeners/listener.ts";
import { bindTcp } from "./listeners/tcp-listener.ts";
import { shed } from "./memory/shedding.ts";
import { OpenSet } from "./open-set.ts";
import { type PlannedPorts, type PlannedPortsOptions, plannedPorts } from "./planned-ports.ts";
import type { VerifyHandoff } from "./routing/handoff.ts";

/** Every time limit is checked this often, so that only a request whose rule has a timeout needs a timer. */
const SWEEP_MS = 200;

const BIND_PROBLEMS: Record<string, string> = {
  EADDRINUSE: "the port is already in use",
  EACCES: "permission denied; use a port above 1023",
  EADDRNOTAVAIL: "this machine has no such address",
};

export interface ProxyCounters extends TrafficCounters {
  connections: number;
  /** Requests that the gateway answered with an error, or cut. */
  errors: Record<FailureKind, number>;
  /** The same errors by cause, and also the failures that a retry hid from the client. */
  failures: Partial<Record<Cause, number>>;
}

/** The listeners and everything that comes through them. */
export class ProxyServer {
  readonly #context: ProxyContext;
  readonly #listeners: Listener[] = [];
  readonly #connections = new OpenSet<DownstreamConnection>();
  #planned: PlannedPorts | undefined;
  #accepted = 0;
  #refused = 0;
  #leftoverBytes = 0;
  #draining = false;
  #cancelSweep: Cancel | undefined;
  #onEmpty: (() => void) | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: ProxyOptions) {
    this.#context = new ProxyContext(
      options,
      (client, response) => new Exchange(this.#context, client, response, false),
    );
  }

  /** Returns the bound address, whose port the system chooses if it was 0. */
  listen(address: Address, entrance: Entrance, bind: Bind = bindTcp): Promise<Address> {
    return this.#listen(address, bind, entrance);
  }

  /** Listens for requests that other replicas hand over. */
  listenToPeers(address: Address, verify: VerifyHandoff): Promise<Address> {
    return this.#listen(address, bindTcp, "internal", verify);
  }

  /** Call this once. */
  openPorts(options: PlannedPortsOptions, bindTls: (entrance: PortEntrance) => Bind): PlannedPorts {
    this.#planned = plannedPorts(this.#context, this.#accept.bind(this), options, bindTls);
    return this.#planned;
  }

  listensOn(port: number): boolean {
    return this.#context.listeningPorts.has(port) || this.#planned?.opened.listensFor(port) !== undefined;
  }

  get inShutdownDelay(): boolean {
    return this.#context.inShutdownDelay;
  }

  counters(): ProxyCounters {
    const { open, budget, retries, errors, failures } = this.#context;
    return {
      connections: this.#connections.size,
      acceptedConnections: this.#accepted,
      refusedConnections: this.#refused,
      fronts: this.#planned?.fronts.counters() ?? [],
      openRequests: open.size,
      bufferedBytes: budget.bytes + this.#leftoverBytes,
      retries,
      errors: { ...errors },
      failures: { ...failures.counts },
    };
  }

  /**
   * The first step of stopping: clients are told to close, while new ones are still served. With `delayed`, idle
   * connections stay open until `close`, since closing one could cross a load balancer's next request.
   */
  drain({ delayed = false } = {}): void {
    this.#context.inShutdownDelay = delayed;
    this.#draining = true;
    this.#forEachConnection((connection) => connection.drain());
  }

  /** Stops accepting, and resolves when held and running requests are done. After `limitMs` it cuts the rest. */
  async close(limitMs: number): Promise<void> {
    const cancelLimit = this.#context.clock.after(limitMs, () => {
      const { size } = this.#context.open;
      if (size > 0) this.#context.warn(`the shutdown timeout is over; cutting open requests: ${size}`);
      this.#forEachConnection((connection) => connection.wire.reset());
    });
    this.#closing ??= this.#finish();
    await this.#closing;
    cancelLimit();
  }

  async #listen(address: Address, bind: Bind, entrance: Entrance, verifyHandoff?: VerifyHandoff): Promise<Address> {
    try {
      const listener = bind(
        address,
        (transport, remoteAddress, tls, unknownClient) =>
          this.#accept(
            transport,
            new ClientInfo(remoteAddress, entrance, this.#context.trustedOn(unknownClient), verifyHandoff, tls),
          ),
        this.#context,
        verifyHandoff ? undefined : this.#context.proxyProtocol,
      );
      this.#listeners.push(listener);
      this.#context.listeningPorts.add(listener.port);
      return { host: address.host, port: listener.port };
    } catch (error) {
      if (error instanceof UserError) throw error;
      const problem = BIND_PROBLEMS[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
      throw new UserError(`cannot listen on ${address.host}:${address.port}: ${problem}`);
    }
  }

  async #finish(): Promise<void> {
    for (const listener of this.#listeners) listener.stop();
    this.#planned?.opened.stop();
    this.drain();
    if (this.#connections.size > 0) {
      await new Promise<void>((resolve) => {
        this.#onEmpty = resolve;
      });
    }
    this.#cancelSweep?.();
    this.#cancelSweep = undefined;
    this.#context.pools.close();
    this.#context.passwords.close();
  }

  /** `begin` is called before the first byte is read. */
  #accept(
    transport: Transport,
    clientInfo: ClientInfo,
    begin?: (connection: DownstreamConnection) => void,
    onClosed?: (connection: DownstreamConnection) => void,
  ): Wire | undefined {
    const { limits, descriptors } = this.#context;
    if (this.#connections.size >= limits.connections || descriptors.used >= descriptors.limit) {
      this.#refused++;
      this.#context.warn("too many connections; refusing new ones");
      transport.terminate();
      return undefined;
    }
    const connection = new DownstreamConnection(transport, clientInfo, this.#context, (closed) => {
      onClosed?.(closed);
      this.#forget(closed, clientInfo);
    });
    connection.wire.onFault = this.#onFault;
    descriptors.used++;
    this.#accepted++;
    this.#connections.add(connection);
    this.#scheduleSweep();
    try {
      if (this.#draining) connection.drain();
      begin?.(connection);
      const alpn = clientInfo.tls?.alpn;
      if (alpn === "h2" || alpn === "http/1.1") connection.useProtocol(alpn);
    } catch (error) {
      connection.wire.fault(error);
    }
    return connection.wire;
  }

  #forget(connection: DownstreamConnection, clientInfo: ClientInfo): void {
    clientInfo.closed = true;
    this.#context.descriptors.used--;
    this.#connections.remove(connection);
    if (this.#connections.size === 0) this.#onEmpty?.();
  }

  readonly #onFault = (error: unknown): void => this.#context.faults.report("connection", error);

  /** An exception ends the one connection that it came from. */
  #forEachConnection(work: (connection: DownstreamConnection) => void): void {
    for (const connection of this.#connections) {
      try {
        work(connection);
      } catch (error) {
        connection.wire.fault(error);
      }
    }
  }

  #scheduleSweep(): void {
    this.#cancelSweep ??= this.#context.clock.after(SWEEP_MS, () => this.#sweep());
  }

  #shed(): void {
    const { budget, limits } = this.#context;
    const uses = [...this.#connections].flatMap((connection) => connection.memoryUses());
    shed([...budget.memoryUses(), ...uses], limits.bufferedBytes);
    this.#leftoverBytes = 0;
    for (const connection of this.#connections) this.#leftoverBytes += connection.leftoverBytes;
  }

  #sweep(): void {
    const { clock, open, pools, budget, limits } = this.#context;
    const nowMs = clock.nowMs();
    this.#cancelSweep = undefined;
    this.#context.replayRoomBytes = limits.replayBytes;
    open.sweep(nowMs);
    this.#leftoverBytes = 0;
    this.#forEachConnection((connection) => {
      connection.sweep(nowMs);
      this.#leftoverBytes += connection.leftoverBytes;
    });
    if (budget.bytes + this.#leftoverBytes > limits.bufferedBytes) guard(() => this.#shed(), this.#onFault);
    if (pools.sweep(nowMs) || this.#connections.size + open.size > 0) this.#scheduleSweep();
  }
}
