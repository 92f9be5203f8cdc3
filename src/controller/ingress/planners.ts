import type { Problem } from "../../model/condition.ts";
import { FIELD_MANAGER, refOf } from "../../model/object.ts";
import type { Plan, Planner, View } from "../../model/plan.ts";
import type { Write } from "../../model/platform.ts";
import type { Certificate } from "../../model/route.ts";
import { Backends } from "../backends/backends.ts";
import { conflictProblems } from "../backends/conflicts.ts";
import { hostProblem } from "../backends/hosts.ts";
import { type Address, createdAtMs, warnings } from "../backends/objects.ts";
import { ownAddresses } from "../backends/own-service.ts";
import { tlsSecret } from "../backends/secrets.ts";
import { WORKLOAD_PLANNERS } from "../backends/workload-planner.ts";
import { readAnnotations } from "./annotations.ts";
import { isServed } from "./class.ts";
import type { Ingress } from "./objects.ts";
import { ingressRoutes, withHttpsRedirect } from "./routes.ts";

/** Includes the planners of existing workloads, which Gateway API routes rely on too. */
export const INGRESS_PLANNERS: Planner[] = [{ kind: "Ingress", plan: planIngress }, ...WORKLOAD_PLANNERS];

function planIngress(ingress: Ingress, view: View): Plan {
  if (!isServed(ingress, view)) {
    const owners = ingress.metadata.fieldOwners?.filter((owner) => owner.subresource === "status") ?? [];
    const statusIsOurs = owners.length > 0 && owners.every((owner) => owner.manager === FIELD_MANAGER);
    return statusIsOurs ? { writes: publish(ingress, []) } : {};
  }
  const source = refOf("Ingress", ingress);
  const { httpsRedirect, problems } = readAnnotations(ingress);
  const allowed = (host: string): boolean => {
    const problem = hostProblem(view, source.namespace, host);
    if (problem) problems.push(problem);
    return problem === undefined;
  };

  const hosts = new Set((ingress.spec?.rules ?? []).map(({ host = "" }) => host).filter(allowed));
  const backends = new Backends(view);
  const routes = ingressRoutes(ingress, hosts, view, backends);

  const certificates: Certificate[] = [];
  for (const { secretName, hosts: named } of ingress.spec?.tls ?? []) {
    // With no Secret named, the gateway's default certificate serves.
    if (!secretName) continue;
    const { pem, problem } = tlsSecret(view, source.namespace, secretName);
    const covered = named?.length ? named.filter(allowed) : [...hosts].filter((host) => host !== "");
    if (problem) problems.push(problem);
    if (covered.length === 0 && !named?.length) problems.push(namesNoHost(secretName));
    if (pem) certificates.push({ source, createdAtMs: createdAtMs(ingress), hosts: covered, ...pem });
  }

  problems.push(...backends.unresolved, ...backends.doubts, ...conflictProblems(view, source));
  return {
    routes: httpsRedirect ? routes.flatMap(withHttpsRedirect) : routes,
    revisions: backends.revisionsOf(routes),
    certificates,
    writes: publish(ingress, ownAddresses(view)),
    notices: warnings(source, ingress, problems),
  };
}

function namesNoHost(secretName: string): Problem {
  return { reason: "SettingIgnored", message: `Secret ${secretName} serves no host; list them in spec.tls[].hosts.` };
}

function publish(ingress: Ingress, addresses: Address[]): Write[] {
  if (Bun.deepEquals(ingress.status?.loadBalancer?.ingress ?? [], addresses)) return [];
  const { resourceVersion } = ingress.metadata;
  const status = { loadBalancer: addresses.length > 0 ? { ingress: addresses } : {} };
  return [{ op: "status", ref: refOf("Ingress", ingress), resourceVersion, status }];
}
