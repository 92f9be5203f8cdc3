import type { Clock } from "../model/clock.ts";
import type { Endpoint } from "../model/endpoint.ts";
import type { Protocol } from "../model/revision.ts";
import { Http1Pool } from "./http1-pool.ts";
import { Http2Pool } from "./http2-pool.ts";
import type { Pool } from "./pool.ts";

/** A pool for each endpoint and protocol in use. A pool lasts as long as it has connections. */
export class Pools {
  readonly #clock: Clock;
  readonly #http1 = new Map<Endpoint, Pool>();
  readonly #h2c = new Map<Endpoint, Pool>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  has(endpoint: Endpoint, protocol: Protocol): boolean {
    return this.#mapOf(protocol).has(endpoint);
  }

  get(endpoint: Endpoint, protocol: Protocol): Pool {
    const pools = this.#mapOf(protocol);
    let pool = pools.get(endpoint);
    if (pool === undefined) {
      pool = protocol === "h2c" ? new Http2Pool(endpoint, this.#clock) : new Http1Pool(endpoint, this.#clock);
      pools.set(endpoint, pool);
    }
    return pool;
  }

  /** Returns whether any connection is left. */
  sweep(nowMs: number): boolean {
    for (const pools of [this.#http1, this.#h2c]) {
      for (const [endpoint, pool] of pools) if (!pool.sweep(nowMs)) pools.delete(endpoint);
    }
    return this.#http1.size + this.#h2c.size > 0;
  }

  close(): void {
    for (const pool of [...this.#http1.values(), ...this.#h2c.values()]) pool.close();
  }

  #mapOf(protocol: Protocol): Map<Endpoint, Pool> {
    return protocol === "h2c" ? this.#h2c : this.#http1;
  }
}
