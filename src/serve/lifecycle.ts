import { type AdminServer, startAdmin } from "../../routes/server.ts";
import { type Address, formatAddress } from "../model/addresses/address.ts";
import { addressProblem } from "../model/addresses/address-rule.ts";
import { sleep } from "../model/clock.ts";
import type { Logger } from "../model/logger.ts";
import type { Entrance } from "../model/routing/route.ts";
import { UsageError } from "../model/util/errors.ts";
import { CertificateStore } from "../proxy/listeners/tls-certificates.ts";
import { watchCertificateFiles } from "../proxy/listeners/tls-files.ts";
import { bindTls } from "../proxy/listeners/tls-listener.ts";
import { systemClock as clock } from "../system-clock.ts";
import { createObserver } from "../telemetry/observers.ts";
import { bindable, isFree } from "./address.ts";
import { collectWhileLoading } from "./collect-garbage.ts";
import { Gateway, type GatewayParts } from "./gateway.ts";
import { inspectorOf } from "./inspector.ts";
import type { GatewayOptions } from "./options.ts";
import { ownPorts } from "./own-ports.ts";

/** The parts and hooks that differ between standalone and a cluster. The hooks run in the order given here. */
export interface PlatformSetup
  extends Pick<
    GatewayParts,
    "logger" | "faults" | "platform" | "planners" | "settings" | "replicas" | "portHost" | "storage" | "namespaces"
  > {
  apiErrors(): number;
  /** Runs once the platform has delivered its objects, and resolves when their routes are in effect. */
  start(gateway: Gateway): Promise<void>;
  /** Runs before the ports open. From then on, other replicas may send requests to this one. */
  join?(gateway: Gateway): Promise<void>;
  /** Runs once every port is open and the gateway is ready. */
  serving?(gateway: Gateway, listen: Address, admin: Address): void;
  /** Runs after a signal, while connections are still accepted. Returns what is left of the shutdown timeout. */
  leave?(gateway: Gateway, timeoutMs: number): Promise<number>;
  /** How long connections are accepted after that, unless `--shutdown-delay` says. */
  shutdownDelayMs?: number;
  /** Runs once the last request has ended, and stores the records. */
  stop(gateway: Gateway): Promise<void>;
}

/** Starts a gateway, serves until SIGTERM or SIGINT, finishes its requests, and exits. */
export async function runGateway(options: GatewayOptions, setup: PlatformSetup): Promise<void> {
  const { logger } = setup;
  if (options.proxyProtocol && !options.trustedProxies?.length)
    throw new UsageError("--proxy-protocol needs --trusted-proxies with the load balancer's addresses");
  const observer = await createObserver({ ...options, accessLog: options.accessLog ?? false, logger });
  const certificates = new CertificateStore(logger);
  const stopWatching = await watchDefaultCertificate(options, certificates, setup);
  const { coreServices } = setup.settings.capabilities;
  const gateway: Gateway = new Gateway({
    ...setup,
    clock,
    observer,
    trustedProxies: options.trustedProxies ?? [],
    proxyProtocol: options.proxyProtocol,
    healthPath: options.healthPath,
    clientIdleMs: options.clientIdleTimeout,
    addressRule:
      coreServices &&
      ((addresses) => {
        const pods = setup.portHost?.pods() ?? [];
        return addressProblem(addresses, ownPorts(gateway, coreServices.gatewayNamespace, pods, admin?.address.port));
      }),
    maxConnections: options.maxConnections,
    maxWaiting: options.maxWaiting,
    setCertificates: (source, changed) => certificates.replace(source, changed),
    bindTls: (entrance) => bindTls(certificates, gateway.router, entrance),
    servedCertificate: (host, entrance) => certificates.served(host, entrance),
  });
  const stopping = new AbortController();
  const signalled = nextSignal(logger).then(() => stopping.abort());
  let admin: AdminServer | undefined;
  try {
    const inspector = inspectorOf(gateway, setup);
    admin = startAdmin({ ...setup, address: options.admin, inspector, clock, token: options.adminToken });
    await Promise.race([startUp(gateway, options, setup, admin.address, certificates, stopping.signal), signalled]);
    await signalled;
    logger.info("shutting down", { openRequests: gateway.proxy.counters().openRequests });
    // No load balancer sends requests to a gateway that has never been ready.
    const delayMs = gateway.serving ? options.shutdownDelay : undefined;
    gateway.serving = false;
    gateway.proxy.drain({ delayed: delayMs !== undefined });
    const leftMs = await setup.leave?.(gateway, options.shutdownTimeout);
    const acceptsMs = delayMs ?? setup.shutdownDelayMs;
    if (acceptsMs) await sleep(clock, acceptsMs);
    await gateway.proxy.close(leftMs ?? options.shutdownTimeout);
  } finally {
    stopWatching?.();
    await Promise.all([gateway.proxy.close(0), setup.stop(gateway), observer?.stop(), admin?.stop()]);
    await gateway.stop();
  }
  process.exit(0);
}

/** Loads the configuration, opens the ports and reports ready. It stops between steps if shutdown has begun. */
async function startUp(
  gateway: Gateway,
  options: GatewayOptions,
  setup: PlatformSetup,
  admin: Address,
  certificates: CertificateStore,
  stopping: AbortSignal,
): Promise<void> {
  const { logger, settings } = setup;
  const wanted = { http: options.listen, https: options.listenTls, internal: options.listenInternal };
  const bound = new Map<Entrance, Address>();
  const listen = async (when: (address: Address) => boolean): Promise<void> => {
    for (const [entrance, address] of Object.entries(wanted) as [Entrance, Address | undefined][]) {
      if (!address || bound.has(entrance) || !when(address)) continue;
      const bind = entrance === "https" ? bindTls(certificates, gateway.router) : undefined;
      bound.set(entrance, await gateway.proxy.listen(bindable(address), entrance, bind));
    }
  };

  // A port normally opens only once its routes are in place, or an early client would get a 404. Two cases cannot
  // wait: port 0, because plans put the real number in URLs, and a busy port, which must fail before workloads start.
  await listen((address) => address.port === 0 || !isFree(bindable(address)));
  const http = bound.get("http") ?? options.listen;
  if (!settings.capabilities.coreServices && http.port !== 80) settings.publicPort = http.port;
  const steps = [
    () =>
      collectWhileLoading(clock, async () => {
        await gateway.load();
        if (!stopping.aborted) await setup.start(gateway);
      }),
    () => setup.join?.(gateway),
    () => gateway.ledger.start(),
    () => listen(() => true),
  ];
  for (const step of steps) {
    await step();
    if (stopping.aborted) return;
  }

  gateway.serving = true;
  for (const [listener, address] of [...bound, ["admin", admin] as const]) {
    logger.info("listening", { listener, address: formatAddress(address) });
  }
  setup.serving?.(gateway, http, admin);
}

async function watchDefaultCertificate(
  { tlsCert, tlsKey, listenTls }: GatewayOptions,
  certificates: CertificateStore,
  { logger, settings }: PlatformSetup,
): Promise<(() => void) | undefined> {
  if (!tlsCert !== !tlsKey) throw new UsageError("--tls-cert and --tls-key go together; give both");
  if (tlsCert && !listenTls) throw new UsageError("--tls-cert has no effect without --listen-tls HOST:PORT");
  // In a cluster, certificates also come from Secrets.
  if (listenTls && !tlsCert && !settings.capabilities.hasTlsSecrets)
    throw new UsageError("--listen-tls needs --tls-cert and --tls-key");
  if (!tlsCert || !tlsKey) return undefined;
  return watchCertificateFiles({ certPath: tlsCert, keyPath: tlsKey }, certificates, { clock, log: logger });
}

/** npm passes on the terminal's Ctrl-C, so one key press can arrive twice. */
const REPEATED_SIGNAL_MS = 1_000;

/** Resolves at the first SIGTERM or SIGINT. A later Ctrl-C ends the process at once. */
function nextSignal(logger: Logger): Promise<void> {
  let firstAtMs: number | undefined;
  return new Promise((resolve) => {
    const onSignal = (signal: NodeJS.Signals): void => {
      firstAtMs ??= clock.nowMs();
      resolve();
      if (signal !== "SIGINT" || clock.nowMs() - firstAtMs < REPEATED_SIGNAL_MS) return;
      logger.warn("interrupted again: exiting with requests still open");
      process.exit(130);
    };
    process.on("SIGTERM", onSignal).on("SIGINT", onSignal);
  });
}
