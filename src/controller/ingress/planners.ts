import { refOf } from "../../model/object.ts";
import type { Plan, Planner, View } from "../../model/plan.ts";
import { withAuthServices } from "../backends/auth-services.ts";
import { Backends } from "../backends/backends.ts";
import { unenforcedGuards } from "../policy/enforcement.ts";
import { refusalsOf, withPolicy } from "../policy/reading.ts";
import { conflictProblems } from "../routing/conflicts.ts";
import { allowedHosts } from "../routing/hosts.ts";
import { statusIsOurs, warnings } from "../status.ts";
import { readAnnotations } from "./annotations.ts";
import { ingressCertificates } from "./certificates.ts";
import { isServed } from "./class.ts";
import { NginxRoutes } from "./nginx/routing/routes.ts";
import type { Ingress } from "./objects.ts";
import { ingressRoutes, patternProblems, withHttpsRedirect } from "./routes.ts";
import { bypassProblems, hasAddress, ingressStatus, publish } from "./status.ts";

export const INGRESS_PLANNERS: Planner[] = withAuthServices([{ kind: "Ingress", plan: planIngress }]);

function planIngress(ingress: Ingress, view: View): Plan {
  if (!isServed(ingress, view)) return statusIsOurs(ingress, view) ? { writes: publish(ingress, []) } : {};
  const source = refOf("Ingress", ingress);
  const options = readAnnotations(ingress, view);
  const { httpsRedirect, canary, refusal, problems } = options;
  const ruleHosts = (ingress.spec?.rules ?? []).map(({ host = "" }) => host);
  const { hosts, reserved } = allowedHosts(view, source.namespace, ruleHosts);
  const backends = new Backends(view, options.transport);
  const asked = canary ? [] : ingressRoutes(ingress, new Set(hosts), view, backends);
  const guarded = withPolicy(asked, options);
  const nginx = options.routing && new NginxRoutes(options.routing, backends, refusal !== undefined);
  const routes = backends.byScheme(
    nginx?.from(guarded, hosts) ?? (httpsRedirect ? guarded.flatMap((route) => withHttpsRedirect(route)) : guarded),
  );
  if (refusal && (nginx || routes.length > 0)) backends.unresolved.push(refusal);
  const tls = ingressCertificates(ingress, view, nginx?.otherNames(hosts));

  problems.push(...reserved, ...tls.problems, ...(nginx?.problems ?? patternProblems(ingress)));
  problems.push(...backends.unresolved, ...backends.warnings, ...conflictProblems(view, source));
  const status = ingressStatus(ingress, view);
  // Tools wait for an address as they do for Ready. One that is there already stays, because DNS follows it.
  const withheld = !hasAddress(ingress) && unenforcedGuards(source, routes, view);
  const revisions = backends.revisionsOf(routes);
  problems.push(...(status.problem ? [status.problem] : []), ...bypassProblems(ingress, revisions, view));
  return {
    routes: options.hsts ? routes.map((route) => ({ ...route, hsts: true })) : routes,
    revisions,
    certificates: tls.certificates,
    writes: withheld ? [] : (status.writes ?? []),
    notices: warnings(source.kind, ingress, problems),
    refusals: refusalsOf(backends.unresolved, options),
    againAtMs: status.againAtMs ? Math.min(status.againAtMs, tls.againAtMs ?? Infinity) : tls.againAtMs,
  };
}
