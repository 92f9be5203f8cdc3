import { KNATIVE_PLANNERS } from "../controller/knative/planners.ts";
import { type Address, formatAddress } from "../model/addresses/address.ts";
import { Faults } from "../model/faults.ts";
import type { Planner } from "../model/plan.ts";
import { LocalPlatform, type LocalPlatformOptions } from "../platform/local/local-platform.ts";
import { defaultStatePath, StateFile } from "../platform/local/state-file.ts";
import { systemClock as clock } from "../system-clock.ts";
import { LineWriter } from "../telemetry/line-writer.ts";
import { createLogger } from "../telemetry/logger.ts";
import { reachable } from "./address.ts";
import { type Gateway, NO_REPLICAS } from "./gateway.ts";
import { runGateway } from "./lifecycle.ts";
import type { GatewayOptions, StandaloneOptions } from "./options.ts";
import { planSettings } from "./plan-settings.ts";

/** The welcome text lists this many Services, and points to `rouse get services` for the rest. */
const MOST_LISTED = 20;

/** Serves local processes until a signal ends it. */
export async function serveStandalone(
  options: GatewayOptions & StandaloneOptions,
  source: Pick<LocalPlatformOptions, "paths" | "services">,
  planners: readonly Planner[] = KNATIVE_PLANNERS,
): Promise<void> {
  const logger = createLogger({ level: options.logLevel });
  const faults = new Faults(clock, logger);
  const settings = { ...planSettings(options), validated: true };
  const stdout = new LineWriter(process.stdout);
  const output = (line: string): void => stdout.write(line);
  const { stateFile = defaultStatePath(source) } = options;
  if (stateFile === undefined)
    logger.info("there is no home folder, so savings and predictions survive a restart only with --state-file");
  const platform = new LocalPlatform({ ...source, ...settings, clock, logger, faults, output });
  await runGateway(options, {
    logger,
    faults,
    settings,
    platform,
    storage: stateFile ? new StateFile(stateFile, logger, () => platform.serviceCount) : undefined,
    planners,
    replicas: NO_REPLICAS,
    apiErrors: () => 0,
    start: ({ controller }) => controller.startAfresh(),
    serving: (gateway, listen, admin) => output(welcome(gateway, listen, admin)),
    stop: ({ records }) => records.flush(),
  });
}

function welcome(gateway: Gateway, listen: Address, admin: Address): string {
  const services = gateway.controller.services();
  const listed = services.slice(0, MOST_LISTED);
  const width = Math.max(0, ...listed.map(({ name }) => name.length));
  const lines = listed.map(({ name, url }) => `  ${name.padEnd(width)}  ${url}`);
  if (services.length > listed.length) lines.push(`  and ${services.length - listed.length} more: rouse get services`);
  const first = services
    .map(({ url }) => URL.parse(url))
    .find((url) => url && !url.hostname.endsWith(".cluster.local"));
  if (first) {
    const resolves = first.hostname.endsWith(".localhost");
    lines.push("", `Try:        curl ${resolves ? first.origin : `-H 'Host: ${first.hostname}' ${urlOf(listen)}`}`);
  }
  return ["", "Rouse is serving:", ...lines, `Dashboard:  ${urlOf(admin)}`, ""].join("\n");
}

function urlOf(address: Address): string {
  return `http://${formatAddress(reachable(address))}/`;
}
