import { lookup } from "node:dns/promises";
import { LRUCache } from "lru-cache";
import type { AbortReason, RequestSink, ResponseSink } from "../../http/exchange.ts";
import type { RequestHead } from "../../http/head.ts";
import type { Address } from "../../model/addresses/address.ts";
import type { AddressRule } from "../../model/addresses/address-rule.ts";
import type { Clock } from "../../model/clock.ts";
import type { Cause } from "../../model/status/failure.ts";
import { messageOf } from "../../model/util/errors.ts";
import type { BackendTls } from "../../model/workload/backend-tls.ts";
import type { Endpoint } from "../../model/workload/endpoint.ts";
import type { Sockets } from "../../upstream/descriptor-budget.ts";
import type { Pools } from "../../upstream/pools.ts";

/** How long the addresses of a name are used. The system's resolver does not tell a record's own time to live. */
const ADDRESSES_MS = 10_000;
const MAX_SERVERS = 10_000;
const MAX_RESENDS = 3;

/** A request with no body, and what takes its response. */
export interface ServerCall extends ResponseSink {
  /** It has its response, or has been given up. */
  readonly ended: boolean;
  /** Called when its connection is lost. Returns whether it has been sent again. */
  resend: ((reason: AbortReason) => boolean) | undefined;
  /** `sendHead` gives the head to `upstream`, and the call follows that with the end as soon as it may. */
  send(upstream: RequestSink, sendHead: () => void): void;
  refuse(cause: Cause, detail: string): void;
}

interface Unresolved {
  cause: Cause;
  detail: string;
  isGateway: boolean;
}

export interface ServerName extends Address {
  /** Absent for plain HTTP. */
  tls?: BackendTls;
}

interface ServerContext {
  readonly clock: Clock;
  readonly pools: Pools;
  readonly addressRule: AddressRule | undefined;
}

/** The auth services that are not behind the gateway. All routes that name one share its connections. */
export class AuthServers {
  readonly #context: ServerContext;
  #servers: LRUCache<string, AuthServer> | undefined;

  constructor(context: ServerContext) {
    this.#context = context;
  }

  get(name: ServerName): AuthServer {
    const key = JSON.stringify(name);
    this.#servers ??= new LRUCache({ max: MAX_SERVERS });
    const server = this.#servers.get(key) ?? new AuthServer(name, this.#context);
    this.#servers.set(key, server);
    return server;
  }
}

/** Connections go to the very addresses that the rule has seen, so a name cannot change its meaning in between. */
export class AuthServer {
  readonly #name: ServerName;
  readonly #context: ServerContext;
  readonly #sockets: Sockets = { clients: 0, upstream: 0 };
  /** Calls go to the first. One that cannot be reached is moved to the end. */
  #endpoints: Endpoint[] = [];
  #resolvedAtMs = Number.NEGATIVE_INFINITY;
  #resolving: Promise<Unresolved | undefined> | undefined;
  /** The name was last found to lead to the gateway itself. */
  #isGateway = false;

  constructor(name: ServerName, context: ServerContext) {
    this.#name = name;
    this.#context = context;
  }

  /** The gateway never connects to itself. If the name leads to it and it has a route for the call, `sendInside` is used. */
  send(call: ServerCall, head: RequestHead, nowMs: number, sendInside: (() => void) | undefined): void {
    if (nowMs - this.#resolvedAtMs >= ADDRESSES_MS) this.#resolving ??= this.#resolve();
    // While a name is resolved again, calls go on to its last addresses.
    if (this.#endpoints.length > 0) this.#attempt(call, head, 0);
    else if (this.#isGateway && sendInside) sendInside();
    else {
      this.#resolving ??= this.#resolve();
      this.#resolving
        .then((problem) => {
          if (call.ended) return;
          if (problem === undefined) this.#attempt(call, head, 0);
          else if (problem.isGateway && sendInside) sendInside();
          else call.refuse(problem.cause, problem.detail);
        })
        .catch((error) => call.refuse("internal-error", messageOf(error)));
    }
  }

  #attempt(call: ServerCall, head: RequestHead, resends: number): void {
    const endpoint = this.#endpoints[0] as Endpoint;
    const upstream = this.#context.pools.get(endpoint, "http1", this.#sockets).open(call);
    call.resend = (reason) => {
      const again = this.#mayResend(endpoint, reason, resends);
      if (again) this.#attempt(call, head, resends + 1);
      return again;
    };
    call.send(upstream, () => upstream.head(head));
  }

  /** Asking for a verdict twice does no harm, whatever the method. */
  #mayResend(failed: Endpoint, reason: AbortReason, resends: number): boolean {
    const endpoints = this.#endpoints;
    if (reason !== "unreachable") {
      return (reason === "stale" || reason === "refused") && resends < MAX_RESENDS && endpoints.length > 0;
    }
    if (endpoints[0] === failed) endpoints.push(endpoints.shift() as Endpoint);
    return resends + 1 < endpoints.length;
  }

  async #resolve(): Promise<Unresolved | undefined> {
    const { host, port, tls } = this.#name;
    try {
      const addresses = (await lookup(host, { all: true })).map(({ address }) => ({ host: address, port }));
      const problem = this.#context.addressRule?.(addresses);
      this.#resolvedAtMs = this.#context.clock.nowMs();
      if (problem !== undefined) return this.#without("auth-address", problem.message, problem.isGateway);
      this.#isGateway = false;
      // Those that stay keep their order and their connections.
      const kept = this.#endpoints.filter((endpoint) => addresses.some((address) => address.host === endpoint.host));
      const added = addresses.filter((address) => !kept.some((endpoint) => endpoint.host === address.host));
      this.#endpoints = [
        ...kept,
        ...added.map((address): Endpoint => ({ ...address, protocol: "http1", tls, retired: false })),
      ];
      return undefined;
    } catch (error) {
      return this.#without("auth-failed", messageOf(error), false);
    } finally {
      this.#resolving = undefined;
    }
  }

  #without(cause: Cause, problem: string, isGateway: boolean): Unresolved {
    this.#endpoints = [];
    this.#isGateway = isGateway;
    return { cause, detail: `${this.#name.host}: ${problem}`, isGateway };
  }
}
