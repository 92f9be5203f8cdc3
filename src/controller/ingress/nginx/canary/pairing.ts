// Finds the canary of an Ingress's path, and the main Ingress of a canary's.

import { createdAtMs, namespacedName } from "../../../../model/object.ts";
import type { Index, View } from "../../../../model/plan.ts";
import { hostProblem } from "../../../routing/hosts.ts";
import { isServed } from "../../class.ts";
import type { Ingress, IngressBackend, IngressPath } from "../../objects.ts";
import { nginxAnnotation, TRUE } from "../reader.ts";

/** What a canary must have in common with its main Ingress, in words that a message can use. */
export type Place = string;

export const DEFAULT_BACKEND: Place = "the default backend";

export function placeOf(
  host: string,
  { path, pathType = "ImplementationSpecific" }: Omit<IngressPath, "backend">,
): Place {
  return `${host}${path || "/"} (${pathType})`;
}

export function isCanary(ingress: Ingress): boolean {
  return TRUE.includes(nginxAnnotation(ingress, "canary")?.trim() ?? "");
}

export function backendsOf({ spec }: Ingress): { place: Place; host: string; backend: IngressBackend }[] {
  const paths = (spec?.rules ?? []).flatMap(({ host = "", http }) =>
    (http?.paths ?? []).map((path) => ({ place: placeOf(host, path), host, backend: path.backend })),
  );
  return spec?.defaultBackend ? [...paths, { place: DEFAULT_BACKEND, host: "", backend: spec.defaultBackend }] : paths;
}

function byPlace(canaries: boolean): Index<Ingress> {
  const keys = (ingress: Ingress): Place[] => [...new Set(backendsOf(ingress).map(({ place }) => place))];
  return { kind: "Ingress", keys: (ingress) => (isCanary(ingress) === canaries ? keys(ingress) : []) };
}

const CANARIES = byPlace(true);
const MAINS = byPlace(false);

/** The Ingress that a canary at this place joins. If there are several, the oldest counts, as it does among routes. */
export function mainAt(place: Place, host: string, view: View): Ingress | undefined {
  return oldestFirst(MAINS, place, host, view)[0];
}

/** As in ingress-nginx, a canary may be in any namespace. One in the main Ingress's own namespace comes first. */
export function canaryOf(main: Ingress, place: Place, host: string, view: View): Ingress | undefined {
  const canaries = oldestFirst(CANARIES, place, host, view).filter((canary) => mayJoin(canary, main));
  return canaries.find((canary) => inOneNamespace(canary, main)) ?? canaries[0];
}

/** A canary is reached with its main Ingress's client certificate, which no other namespace may use. */
export function mayJoin(canary: Ingress, main: Ingress): boolean {
  return inOneNamespace(canary, main) || !nginxAnnotation(main, "proxy-ssl-secret")?.trim();
}

function inOneNamespace(one: Ingress, other: Ingress): boolean {
  return one.metadata.namespace === other.metadata.namespace;
}

function oldestFirst(index: Index<Ingress>, place: Place, host: string, view: View): Ingress[] {
  const mayUseHost = ({ metadata }: Ingress): boolean => !hostProblem(view, metadata.namespace ?? "", host);
  return view
    .find(index, place)
    .filter((ingress) => isServed(ingress, view) && mayUseHost(ingress))
    .sort(
      (one, other) => createdAtMs(one) - createdAtMs(other) || (namespacedName(one) < namespacedName(other) ? -1 : 1),
    );
}
