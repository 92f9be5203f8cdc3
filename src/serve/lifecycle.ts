import { type AdminServer, startAdmin } from "../../routes/server.ts";
import { Gateway, type GatewayParts } from "../gateway.ts";
import { formatAddress } from "../model/address.ts";
import { STANDALONE_CAPABILITIES } from "../model/capabilities.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../model/defaults.ts";
import { UsageError } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import type { PlanSettings } from "../model/plan.ts";
import type { Entrance } from "../model/route.ts";
import { STRATEGIES } from "../probe/registry.ts";
import { CertificateStore } from "../proxy/listeners/tls-certificates.ts";
import { watchCertificateFiles } from "../proxy/listeners/tls-files.ts";
import { bindTls } from "../proxy/listeners/tls-listener.ts";
import { systemClock as clock } from "../system-clock.ts";
import { createObserver } from "../telemetry/observers.ts";
import { type Address, bindable, isFree } from "./address.ts";
import type { GatewayOptions } from "./options.ts";

/** What differs between the platforms. */
export interface Hosting
  extends Pick<GatewayParts, "logger" | "faults" | "platform" | "planners" | "settings" | "replicas" | "apiErrors"> {
  /** Runs once the platform has delivered its objects, and resolves when their routes are in effect. */
  start(gateway: Gateway): Promise<void>;
  serving?(gateway: Gateway, listen: Address, admin: Address): void;
  /** Runs after a signal, while connections are still accepted. */
  leave?(): Promise<void>;
  /** Runs once the last request has ended. */
  stop?(): Promise<void>;
}

export function planSettings({ domain, progressDeadline }: GatewayOptions): PlanSettings {
  return {
    domain,
    progressDeadlineMs: progressDeadline,
    allowHostAccess: false,
    probeStrategies: Object.keys(STRATEGIES),
    clusterDomain: DEFAULT_CLUSTER_DOMAIN,
    capabilities: STANDALONE_CAPABILITIES,
  };
}

/** Starts a gateway, serves until SIGTERM or SIGINT, finishes its requests, and exits. */
export async function runGateway(options: GatewayOptions, hosting: Hosting): Promise<void> {
  const { logger } = hosting;
  const observer = await createObserver({ ...options, accessLog: options.accessLog ?? false, logger });
  const certificates = new CertificateStore(logger);
  const stopWatching = await watchDefaultCertificate(options, certificates, hosting);
  const gateway = new Gateway({
    ...hosting,
    clock,
    observer,
    trustedProxies: options.trustedProxies ?? [],
    maxConnections: options.maxConnections,
    maxWaiting: options.maxWaiting,
    setCertificates: (source, changed) => certificates.replace(source, changed),
    servedCertificate: (host) => certificates.served(host),
  });
  const stopping = new AbortController();
  const signalled = nextSignal(logger).then(() => stopping.abort());
  let admin: AdminServer | undefined;
  try {
    admin = startAdmin({ ...hosting, address: options.admin, inspector: gateway, clock, token: options.adminToken });
    await Promise.race([open(gateway, options, hosting, admin.address, certificates, stopping.signal), signalled]);
    await signalled;
    logger.info("shutting down", { openRequests: gateway.proxy.counters().openRequests });
    gateway.serving = false;
    gateway.proxy.drain();
    await hosting.leave?.();
    await gateway.proxy.close(options.shutdownTimeout);
  } finally {
    stopWatching?.();
    await Promise.all([gateway.proxy.close(0), hosting.stop?.(), observer?.stop(), admin?.stop()]);
    await gateway.stop();
  }
  process.exit(0);
}

/** Goes no further once `stopping` fires: a gateway that is shutting down must not open ports or call itself ready. */
async function open(
  gateway: Gateway,
  options: GatewayOptions,
  hosting: Hosting,
  admin: Address,
  certificates: CertificateStore,
  stopping: AbortSignal,
): Promise<void> {
  const { logger, platform, settings } = hosting;
  const wanted = { http: options.listen, https: options.listenTls, internal: options.listenInternal };
  const bound = new Map<Entrance, Address>();
  const listen = async (when: (address: Address) => boolean): Promise<void> => {
    for (const [entrance, address] of Object.entries(wanted) as [Entrance, Address | undefined][]) {
      if (address && !bound.has(entrance) && when(address))
        bound.set(
          entrance,
          await gateway.proxy.listen(
            bindable(address),
            entrance,
            entrance === "https" ? bindTls(certificates, clock) : undefined,
          ),
        );
    }
  };

  // A port opens only once its routes are in place, or an early client would get a 404. But plans need to know
  // a port that the system picks, and a busy one must fail before any workload starts.
  await listen((address) => address.port === 0 || !isFree(bindable(address)));
  const http = bound.get("http") ?? options.listen;
  if (!settings.capabilities.coreServices && http.port !== 80) settings.publicPort = http.port;
  for (const step of [
    () => platform.start(gateway.controller),
    () => hosting.start(gateway),
    () => listen(() => true),
  ]) {
    await step();
    if (stopping.aborted) return;
  }

  gateway.serving = true;
  for (const [listener, address] of [...bound, ["admin", admin] as const]) {
    logger.info("listening", { listener, address: formatAddress(address) });
  }
  hosting.serving?.(gateway, http, admin);
}

async function watchDefaultCertificate(
  { tlsCert, tlsKey, listenTls }: GatewayOptions,
  certificates: CertificateStore,
  { logger, settings }: Hosting,
): Promise<(() => void) | undefined> {
  if (!tlsCert !== !tlsKey) throw new UsageError("--tls-cert and --tls-key go together; give both");
  if (tlsCert && !listenTls) throw new UsageError("--tls-cert has no effect without --listen-tls HOST:PORT");
  // In a cluster, certificates also come from Secrets.
  if (listenTls && !tlsCert && !settings.capabilities.hasSecrets)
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
    const heard = (signal: NodeJS.Signals): void => {
      firstAtMs ??= clock.nowMs();
      resolve();
      if (signal !== "SIGINT" || clock.nowMs() - firstAtMs < REPEATED_SIGNAL_MS) return;
      logger.warn("interrupted again: exiting with requests still open");
      process.exit(130);
    };
    process.on("SIGTERM", heard).on("SIGINT", heard);
  });
}
