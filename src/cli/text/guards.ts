import { formatMemory } from "../../model/resources.ts";
import type { GuardsReport } from "../../reports/guards-report.ts";
import type { RouteReport } from "../../reports/route-report.ts";
import { type Row, section } from "./table.ts";

const MOST_RANGES_SHOWN = 5;
const BODY_SIZE = "max body size";

/** The guards of these routes and of their targets, each once, and warnings of those that protect nothing. */
export function guardsSection(routes: readonly RouteReport[]): string[] {
  const all = routes.flatMap((route) => [route, ...route.targets].flatMap(({ guards = [] }) => guards));
  const distinct = new Map(all.flatMap(rowsOf).map((row) => [row.join(), row])).values();
  // Under `--ingress-nginx` every Ingress has a body limit, so those that agree share a row.
  const groups = Map.groupBy(distinct, (row) => (row[0] === BODY_SIZE ? row[1] : row));
  const rows = [...groups.values()].map((group): Row => {
    const [guard, setting, from] = group[0] as [string, string, string];
    return [guard, setting, group.length > 1 ? `${from} and ${group.length - 1} more` : from];
  });
  const ignored = new Set(routes.flatMap(({ targets }) => targets.flatMap(({ ignoredGuards = [] }) => ignoredGuards)));
  return [
    ...section("Guards", ["GUARD", "SETTING", "FROM"], rows),
    ...[...ignored].flatMap((message) => ["", `Warning: ${message}`]),
  ];
}

function rowsOf({ source, clientCertificate, basicAuth, limits, maxBodyBytes, ...guards }: GuardsReport): Row[] {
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
  return Object.entries(settings).flatMap(([guard, setting]) => (setting ? [[guard, setting, from]] : []));
}

function rangesText(ranges: readonly string[] = []): string {
  const more = ranges.length - MOST_RANGES_SHOWN;
  return ranges.slice(0, MOST_RANGES_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
