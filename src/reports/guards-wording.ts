// How the dashboard and the command line put guards into words. This file also runs in the browser.
import { formatMemory } from "../model/workload/resources.ts";
import type { GuardsReport } from "./guards-report.ts";

const MOST_RANGES_SHOWN = 5;
export const BODY_SIZE = "max body size";

export type GuardRow = [guard: string, setting: string, from: string];

export function guardRows({
  source,
  clientCertificate,
  basicAuth,
  limits,
  maxBodyBytes,
  ...guards
}: GuardsReport): GuardRow[] {
  const settings = {
    "client certificate":
      clientCertificate &&
      `${clientCertificate.optional ? "optional" : "required"}, CA in ${clientCertificate.ca.join(", ")}`,
    "allow sources": rangesText(guards.allowSources),
    "deny sources": rangesText(guards.denySources),
    "basic auth": basicAuth && `Secret ${basicAuth.secret}, users: ${basicAuth.users}`,
    "external auth": guards.externalAuth?.server,
    satisfy: guards.satisfyAny && "any",
    "rate limit": limits?.rates
      .map(({ requests, periodMs, burst }) => `${requests}/${periodMs === 1_000 ? "s" : "m"} (${burst} at once)`)
      .join(", "),
    "open requests": limits?.openRequests?.toString(),
    "not limited": rangesText(limits?.exempt),
    [BODY_SIZE]: maxBodyBytes === undefined ? undefined : formatMemory(maxBodyBytes),
  };
  const from = `${source.kind} ${source.namespace}/${source.name}`;
  return Object.entries(settings).flatMap(([guard, setting]): GuardRow[] => (setting ? [[guard, setting, from]] : []));
}

function rangesText(ranges: readonly string[] = []): string {
  const more = ranges.length - MOST_RANGES_SHOWN;
  return ranges.slice(0, MOST_RANGES_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
