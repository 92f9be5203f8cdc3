import { guard } from "../model/faults.ts";
import type { Endpoint } from "../model/workload/endpoint.ts";
import type { Protocol } from "../model/workload/revision.ts";
import type { Sockets } from "./descriptor-budget.ts";
import { type Dial, type DialContext, dial } from "./dial.ts";
import { Http1Pool } from "./http1-pool.ts";
import { Http2Pool } from "./http2-pool.ts";
import type { Pool } from "./pool.ts";

export type PoolSource = Pick<Pools, "has" | "get">;

/** A pool for each endpoint and protocol in use. A pool lasts as long as it has connections. */
export class Pools {
  /**
   * Mirrors' copies have HTTP/2 connections of their own. On a shared one they could fill the window that real requests
   * need, or make the server end the connection.
   */
  readonly forCopies: PoolSource = {
    has: (endpoint, protocol) => this.#mapOf(protocol, this.#h2cForCopies).has(endpoint),
    get: (endpoint, protocol, sockets) =>
      this.#getFrom(this.#mapOf(protocol, this.#h2cForCopies), endpoint, protocol, sockets),
  };
  readonly #context: DialContext;
  readonly #http1 = new Map<Endpoint, Pool>();
  readonly #h2c = new Map<Endpoint, Pool>();
  readonly #h2cForCopies = new Map<Endpoint, Pool>();
  readonly #all = [this.#http1, this.#h2c, this.#h2cForCopies];

  constructor(context: DialContext) {
    this.#context = context;
  }

  has(endpoint: Endpoint, protocol: Protocol): boolean {
    return this.#mapOf(protocol, this.#h2c).has(endpoint);
  }

  /** Whether a request to this endpoint would need a new HTTP/1 connection. */
  mustDial(endpoint: Endpoint): boolean {
    return endpoint.protocol === "http1" && this.#http1.get(endpoint)?.hasIdle !== true;
  }

  /** `sockets` are those of the endpoint's revision. */
  get(endpoint: Endpoint, protocol: Protocol, sockets: Sockets): Pool {
    return this.#getFrom(this.#mapOf(protocol, this.#h2c), endpoint, protocol, sockets);
  }

  /** Returns whether any connection is left. */
  sweep(nowMs: number): boolean {
    for (const pools of this.#all) {
      for (const [endpoint, pool] of pools) if (!this.#sweep(pool, nowMs)) pools.delete(endpoint);
    }
    return this.#all.some(({ size }) => size > 0);
  }

  close(): void {
    for (const pool of this.#all.flatMap((pools) => [...pools.values()])) pool.close();
  }

  #getFrom(pools: Map<Endpoint, Pool>, endpoint: Endpoint, protocol: Protocol, sockets: Sockets): Pool {
    let pool = pools.get(endpoint);
    if (pool === undefined) {
      pool = this.#make(endpoint, protocol, sockets);
      pools.set(endpoint, pool);
    }
    return pool;
  }

  #make(endpoint: Endpoint, protocol: Protocol, sockets: Sockets): Pool {
    const address = { ...endpoint, protocol };
    const connect: Dial = (dialer, faulted) => dial(address, this.#context, sockets, dialer, faulted);
    return new (protocol === "h2c" ? Http2Pool : Http1Pool)(endpoint, this.#context.clock, connect);
  }

  /** A pool that throws is closed, and the next request makes a new one. */
  #sweep(pool: Pool, nowMs: number): boolean {
    try {
      return pool.sweep(nowMs);
    } catch (error) {
      const report = (thrown: unknown): void => this.#context.faults.report("connection", thrown);
      report(error);
      guard(() => pool.close(), report);
      return false;
    }
  }

  #mapOf(protocol: Protocol, h2c: Map<Endpoint, Pool>): Map<Endpoint, Pool> {
    return protocol === "h2c" ? h2c : this.#http1;
  }
}
