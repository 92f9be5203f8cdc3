import { ownClass } from "../../../manifest/own-class.ts";
import type { Condition, Problem } from "../../../model/condition.ts";
import { createdAtMs, refOf } from "../../../model/object.ts";
import type { Plan, View } from "../../../model/plan.ts";
import type { Write } from "../../../model/platform.ts";
import { mergePolicies } from "../../../model/routing/policy.ts";
import type { Route } from "../../../model/routing/route.ts";
import { unenforcedGuards } from "../../policy/enforcement.ts";
import { GUARD_IGNORED } from "../../policy/ignored-guards.ts";
import { ownPolicy } from "../../policy/own-policy.ts";
import { refusalsOf, withPolicy } from "../../policy/reading.ts";
import { isAcmeChallenge } from "../../routing/acme.ts";
import { conflictProblems } from "../../routing/conflicts.ts";
import { joined, statusWrites, warnings } from "../../status.ts";
import { lacksCertificate, uncoveredRouteHosts } from "../listener/certificates.ts";
import type { GatewayRoute, ParentStatus, RouteKind } from "../objects.ts";
import { isOurs, stamped, unreadAnnotations, verdict } from "../status.ts";
import { attach } from "./attachment.ts";
import { hiddenHosts } from "./hidden-hosts.ts";
import { PlacementClaims } from "./placement-claims.ts";
import { type Placement, placementsOf } from "./placements.ts";
import type { CompiledRule } from "./rules.ts";
import { rulesByGateway } from "./rules-by-gateway.ts";

export function planGatewayRoute(kind: RouteKind, route: GatewayRoute, view: View): Plan {
  const parents = (route.spec?.parentRefs ?? []).flatMap((parentRef) => attach(kind, route, parentRef, view) ?? []);
  if (parents.length === 0) return { writes: publish(kind, route, [], view) };

  const source = refOf(kind, route);
  const byParent = rulesByGateway(route.spec?.rules ?? [], source, parents, view);
  const groups = [...new Set(byParent.values())];
  const own = ownPolicy(kind, route, view);
  if (own.refusal) for (const { backends } of groups) backends.unresolved.push(own.refusal);
  const guarded = own.policy?.guards !== undefined || own.refusal !== undefined;
  const wanted = groups.flatMap((group) => {
    const serving = group.parents.flatMap((it) => it.listeners).filter((it) => !lacksCertificate(it, view));
    return placementsOf(serving, source.namespace, view).map((placement) => ({ group, placement }));
  });
  const origin = { source, createdAtMs: createdAtMs(route) };
  const claims = new PlacementClaims();
  const asked = claims
    .claim(wanted)
    .flatMap(({ group, placement }) => group.rules.flatMap((rule) => routesOf(rule, placement, origin, guarded)));
  const routes = withPolicy(asked, own);

  const ignored = ignoredFields(groups[0]?.rules.flatMap((rule) => rule.ignored) ?? []);
  const unenforced = unenforcedGuards(source, routes, view);
  const statuses = [...byParent].map(([{ parentRef, problem }, { rules, backends }]): ParentStatus => {
    const before = route.status?.parents?.find((it) => isOurs(it, view) && Bun.deepEquals(it.parentRef, parentRef));
    const unguarded = joined(backends.warnings.filter(({ reason }) => reason === GUARD_IGNORED));
    const conditions = [
      ...acceptance(problem, rules, ignored, unenforced),
      verdict("ResolvedRefs", joined(backends.unresolved), unguarded?.message),
    ];
    return {
      parentRef,
      controllerName: ownClass(view).controller,
      conditions: stamped(conditions, before?.conditions, route, view.nowMs),
    };
  });
  const listeners = parents.flatMap((parent) => parent.listeners);
  const onlyChallenges = routes.length > 0 && routes.every(isAcmeChallenge);
  const problems = [
    ...parents.flatMap(({ reserved }) => reserved),
    ...hiddenHosts(listeners),
    ...(onlyChallenges ? [] : listeners.flatMap((listener) => uncoveredRouteHosts(listener, view))),
    ...groups.flatMap(({ backends }) => backends.warnings),
    ...claims.problems,
    ...conflictProblems(view, source),
    ...own.problems,
    ...unreadAnnotations(route),
  ];
  return {
    routes,
    revisions: groups.flatMap(({ backends }) => backends.revisionsOf(routes)),
    writes: publish(kind, route, statuses, view),
    refusals: refusalsOf(
      groups.flatMap(({ backends }) => backends.unresolved),
      own,
    ),
    unserved: statuses
      .flatMap(({ conditions }) => conditions)
      .filter(({ type, status }) => (type === "Accepted" && status === "False") || type === "PartiallyInvalid")
      .map(({ reason = "", message = "" }) => ({ reason, message })),
    notices: warnings(source.kind, route, ignored ? [...problems, ignored] : problems),
  };
}

function routesOf(
  { matches, widened, targets, policy: rulePolicy }: CompiledRule,
  { guards, ...placement }: Placement,
  origin: Pick<Route, "source" | "createdAtMs">,
  guarded: boolean,
): Route[] {
  const policy = mergePolicies(guards && { guards: [guards] }, rulePolicy);
  const common = { ...origin, ...placement, ...(policy && { policy }) };
  // The requests of a dropped match would fall to another route, which may lead to the same backend with no guard.
  const refused = guarded ? widened : [];
  return [
    ...matches.map((match) => ({ ...common, ...match, targets })),
    ...refused.map((match) => ({ ...common, ...match, targets: [{ weight: 1 }] })),
  ];
}

function ignoredFields(fields: string[]): Problem | undefined {
  if (fields.length === 0) return undefined;
  return { reason: "SettingIgnored", message: `Rouse does not support ${fields.join(", ")}, which has no effect.` };
}

function acceptance(
  unattached: Problem | undefined,
  rules: CompiledRule[],
  ignored: Problem | undefined,
  unenforced: Problem | undefined,
): Condition[] {
  if (unattached) return [verdict("Accepted", unattached)];
  const faults = joined(rules.flatMap(({ fault }) => (fault ? [{ reason: "UnsupportedValue", message: fault }] : [])));
  if (faults && !rules.some((rule) => rule.works)) return [verdict("Accepted", faults)];
  const accepted: Condition = unenforced
    ? { type: "Accepted", status: "Unknown", ...unenforced }
    : verdict("Accepted", undefined, ignored?.message);
  return faults ? [accepted, { type: "PartiallyInvalid", status: "True", ...faults }] : [accepted];
}

/**
 * Writes our entries in `status.parents` and keeps those of other controllers. A change of order alone causes no write.
 */
function publish(kind: RouteKind, route: GatewayRoute, ours: ParentStatus[], view: View): Write[] {
  const before = route.status?.parents ?? [];
  const oursBefore = before.filter((status) => isOurs(status, view));
  if (Bun.deepEquals(oursBefore, ours)) return [];
  return statusWrites(kind, route, { parents: [...before.filter((status) => !isOurs(status, view)), ...ours] });
}
