import type { Problem } from "../../../../model/condition.ts";
import { namespacedName } from "../../../../model/object.ts";
import type { View } from "../../../../model/plan.ts";
import { Backends } from "../../../backends/backends.ts";
import { ownPolicy } from "../../../policy/own-policy.ts";
import { ignoredSettings } from "../../../status.ts";
import { type Ingress, referenceOf } from "../../objects.ts";
import { NGINX_PREFIX, NginxReader } from "../reader.ts";
import { backendsOf, canaryOf, mainAt, mayJoin } from "./pairing.ts";
import { canarySettings } from "./settings.ts";

/** A canary has no routes of its own, so its plan only says what keeps it from getting its share. */
export function canaryProblems(ingress: Ingress, view: View): Problem[] {
  const reader = new NginxReader(ingress, view);
  reader.flag("canary");
  canarySettings(reader);
  const problems: Problem[] = [];
  const mains = new Set<Ingress>();
  const backends = new Backends(view);
  const { refusal } = ownPolicy("Ingress", ingress, view);
  if (refusal) problems.push(refusal);
  for (const { place, host, backend } of backendsOf(ingress)) {
    backends.resolve(referenceOf(reader.source.namespace, backend), 1);
    const main = mainAt(place, host, view);
    if (main === undefined) {
      const message = `This canary gets no requests for ${place}, since no Ingress that Rouse serves has that host, path and path type. Add one, or remove ${NGINX_PREFIX}canary.`;
      problems.push({ reason: "CanaryWithoutMain", message });
      continue;
    }
    mains.add(main);
    if (!mayJoin(ingress, main)) {
      const message = `This canary gets no requests for ${place}, since ${namespacedName(main)} has a proxy-ssl-secret, which no other namespace may use. Move the canary to namespace ${main.metadata.namespace}.`;
      problems.push({ reason: "CanaryWithoutMain", message });
      continue;
    }
    const first = canaryOf(main, place, host, view);
    if (first === undefined || namespacedName(first) === namespacedName(ingress)) continue;
    const message = `This canary gets no requests for ${place}, which already has the canary ${namespacedName(first)}. Remove one of them.`;
    problems.push({ reason: "RouteConflict", message });
  }
  for (const { reason, message } of backends.unresolved) {
    problems.push({ reason, message: `${message} The main Ingress gets this canary's requests meanwhile.` });
  }
  // Flagger and Argo Rollouts copy the main Ingress's annotations to the canary, and those do apply.
  const differs = (name: string): boolean =>
    mains.values().some(({ metadata }) => metadata.annotations?.[name] !== ingress.metadata.annotations?.[name]);
  const ignored = reader
    .unread()
    .map((name) => NGINX_PREFIX + name)
    .filter(differs);
  return [
    ...reader.problems,
    ...problems,
    ...ignoredSettings(ignored, "a canary has its main Ingress's, so set it there"),
  ];
}
