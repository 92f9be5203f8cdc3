import { BODY_SIZE, type GuardRow, guardRows } from "../../reports/guards-wording.ts";
import type { RouteReport } from "../../reports/route-report.ts";
import { type Row, section } from "./table.ts";

/** The guards of these routes and of their targets, each once, and warnings of those that protect nothing. */
export function guardsSection(routes: readonly RouteReport[]): string[] {
  const all = routes.flatMap((route) => [route, ...route.targets].flatMap(({ guards = [] }) => guards));
  const distinct = new Map(all.flatMap(guardRows).map((row) => [row.join(), row])).values();
  // Under `--ingress-nginx` every Ingress has a body limit, so those that agree share a row.
  const groups = Map.groupBy(distinct, (row) => (row[0] === BODY_SIZE ? row[1] : row));
  const rows = [...groups.values()].map((group): Row => {
    const [guard, setting, from] = group[0] as GuardRow;
    return [guard, setting, group.length > 1 ? `${from} and ${group.length - 1} more` : from];
  });
  const ignored = new Set(routes.flatMap(({ targets }) => targets.flatMap(({ ignoredGuards = [] }) => ignoredGuards)));
  return [
    ...section("Guards", ["GUARD", "SETTING", "FROM"], rows),
    ...[...ignored].flatMap((message) => ["", `Warning: ${message}`]),
  ];
}
