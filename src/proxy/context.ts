import type { RevisionQueue } from "../activator/revision-queue.ts";
import type { AddressRanges } from "../model/addresses/address-ranges.ts";
import type { AddressRule } from "../model/addresses/address-rule.ts";
import type { Clock } from "../model/clock.ts";
import type { Faults } from "../model/faults.ts";
import type { Logger } from "../model/logger.ts";
import { type Cause, type ErrorCode, failureOf } from "../model/status/failure.ts";
import type { RequestObserver } from "../model/status/request-record.ts";
import type { RevisionKey } from "../model/workload/revision.ts";
import { DescriptorBudget } from "../upstream/descriptor-budget.ts";
import { Pools } from "../upstream/pools.ts";
import { AuthServers } from "./auth-services/servers.ts";
import { trustedProxies } from "./downstream/trusted-proxies.ts";
import { ERROR_CODES } from "./exchange/answers.ts";
import type { HealthCheck } from "./exchange/health-check.ts";
import { OpenExchanges } from "./exchange/open-exchanges.ts";
import { FailureLog } from "./failure-log.ts";
import type { FilterRegistry } from "./filters/filter.ts";
import type { FilterContext } from "./filters/filter-context.ts";
import { ClientCounts } from "./filters/guards/client-counts.ts";
import { Policies } from "./filters/policy.ts";
import { FILTERS } from "./filters/registry.ts";
import { DEFAULT_LIMITS, type Limits } from "./limits.ts";
import type { ListenerContext, ProxyProtocol, ReportDrop } from "./listeners/listener.ts";
import { proxyProtocol } from "./listeners/proxy-protocol.ts";
import { BufferBudget } from "./memory/buffer-budget.ts";
import { Mirrors } from "./mirrors/mirrors.ts";
import { PasswordChecker } from "./passwords/password-checker.ts";
import type { RouteTables } from "./routing/destination.ts";
import { Rerouter } from "./routing/reroute.ts";

const NO_PROXIES = trustedProxies([]);

export interface ProxyOptions extends RouteTables {
  clock: Clock;
  logger: Logger;
  faults: Faults;
  /** The addresses and CIDR ranges of `--trusted-proxies`. */
  trustedProxies?: readonly string[];
  /** Whether those may begin a connection with a PROXY header. */
  proxyProtocol?: boolean;
  healthCheck?: HealthCheck;
  observer?: RequestObserver;
  limits?: Partial<Limits>;
  filters?: FilterRegistry;
  /** Without one, routes may have the gateway call any address. */
  addressRule?: AddressRule;
}

/** What all of a proxy's connections and exchanges have in common. */
export class ProxyContext implements RouteTables, FilterContext {
  readonly router: RouteTables["router"];
  readonly queues: ReadonlyMap<RevisionKey, RevisionQueue>;
  readonly clock: Clock;
  readonly observer: RequestObserver | undefined;
  readonly trustedProxies: AddressRanges;
  readonly proxyProtocol: ProxyProtocol | undefined;
  readonly healthCheck: HealthCheck | undefined;
  readonly limits: Limits;
  readonly faults: Faults;
  readonly failures: FailureLog;
  readonly descriptors: DescriptorBudget;
  readonly pools: Pools;
  readonly budget: BufferBudget;
  readonly policies: Policies;
  readonly rerouter = new Rerouter(this);
  readonly clientCounts = new ClientCounts();
  readonly authServers: AuthServers;
  readonly mirrors: Mirrors;
  readonly listeningPorts = new Set<number>();
  readonly pendingSockets: ListenerContext["pendingSockets"] = new Map();
  readonly passwords = new PasswordChecker();
  readonly open = new OpenExchanges();
  readonly errors = Object.fromEntries(ERROR_CODES.map((code) => [code, 0])) as Record<ErrorCode, number>;
  retries = 0;
  /** The gateway is stopping, but waits out `--shutdown-delay`, in which a load balancer may still send it requests. */
  inShutdownDelay = false;
  /** What is left of `limits.replayBytes` during a sweep. */
  replayRoomBytes = 0;

  constructor(
    options: ProxyOptions,
    readonly ownExchange: FilterContext["ownExchange"],
  ) {
    this.router = options.router;
    this.queues = options.queues;
    this.clock = options.clock;
    this.faults = options.faults;
    this.observer = options.observer;
    this.trustedProxies = trustedProxies(options.trustedProxies ?? []);
    this.healthCheck = options.healthCheck;
    this.limits = { ...DEFAULT_LIMITS, ...options.limits };
    if (options.proxyProtocol) this.proxyProtocol = proxyProtocol(this.trustedProxies, this);
    this.descriptors = new DescriptorBudget(this.limits.descriptors);
    this.pools = new Pools(this);
    this.authServers = new AuthServers({ clock: this.clock, pools: this.pools, addressRule: options.addressRule });
    this.mirrors = new Mirrors(this, options.addressRule);
    this.budget = new BufferBudget(this.limits);
    this.policies = new Policies(options.filters ?? FILTERS, this);
    this.failures = new FailureLog(options.logger);
  }

  /** Counts and logs a failure of a connection, which belongs to no request. */
  reportUnsent(cause: Cause, detail?: string): void {
    this.failures.report(failureOf(cause, "unsent", detail), {}, this.clock.nowMs());
  }

  readonly reportDrop: ReportDrop = (cause, logged) => {
    this.reportUnsent(cause);
    const refused = cause === "proxy-header" ? "refused a PROXY header" : "refused a TLS handshake";
    if (logged) this.failures.warn(refused, this.clock.nowMs(), { cause, ...logged });
  };

  /** The proxies that are believed on a connection. None is if a PROXY header has left its client unknown. */
  trustedOn(unknownClient: boolean | undefined): AddressRanges {
    return unknownClient ? NO_PROXIES : this.trustedProxies;
  }

  /** Logs an overload, but not once for each connection that meets it. */
  warn(message: string): void {
    this.failures.warn(message, this.clock.nowMs());
  }
}
