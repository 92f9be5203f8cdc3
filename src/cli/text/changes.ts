import type { RevisionReport } from "../../model/status/report.ts";
import type { RouteReport, TargetReport } from "../../reports/route-report.ts";
import { describeMatch } from "../../reports/wording.ts";
import { type Row, section } from "./table.ts";

/** What a target's rewrite or redirect changes in a request's URL, or "" if nothing. */
export function changesOf({ redirect, rewrite, substitution }: TargetReport): string {
  const { host, path } = redirect ?? rewrite ?? {};
  const changes = {
    scheme: redirect?.scheme,
    host: host ?? substitution?.host,
    port: redirect?.port,
    [path?.type === "prefix" ? "prefix" : "path"]: path?.value,
    ...(substitution && { [redirect ? "URL" : "path"]: substitution.path }),
    "X-Forwarded-Prefix": substitution?.forwardedPrefix,
  };
  return Object.entries(changes)
    .flatMap(([part, value]) => (value === undefined ? [] : `${part} to ${value}`))
    .join(", ");
}

/** What these routes change in the requests for one revision. */
export function rewritesSection(routes: readonly RouteReport[], to: RevisionReport): string[] {
  const leadsThere = ({ revision }: TargetReport): boolean =>
    revision?.kind === to.kind && revision.namespace === to.namespace && revision.name === to.name;
  const rows = routes.flatMap((route): Row[] => {
    const target = route.targets.find(leadsThere);
    const changes = target && changesOf(target);
    const from = `${route.kind} ${route.namespace}/${route.name}`;
    return changes ? [[route.host || "(any)", describeMatch(route), changes, from]] : [];
  });
  return section("Rewrites", ["HOST", "MATCH", "CHANGES", "FROM"], rows);
}
