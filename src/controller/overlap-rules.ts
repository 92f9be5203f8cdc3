// The kinds of object that two installations may both want in one namespace.
import { triesToBeFront } from "../manifest/front.ts";
import { ownClass } from "../manifest/own-class.ts";
import { FRONTS, KNATIVE, UNROUTED } from "../model/installations.ts";
import type { Plan } from "../model/plan.ts";
import type { CoreService } from "./core/objects.ts";
import { hasNginxClass, hasOwnClass, NGINX_CONTROLLER } from "./ingress/class.ts";
import type { Ingress } from "./ingress/objects.ts";
import type { OverlapRule } from "./other-installations.ts";

const NARROW = "Keep the two apart with --namespaces";

export const KNATIVE_OVERLAP: OverlapRule = {
  responsibility: () => KNATIVE,
  warns: ({ metadata }) => !metadata.ownerReferences?.length,
  what: "Knative objects",
  remedy: `${NARROW}, or give one --no-knative.`,
};

export const FRONT_OVERLAP: OverlapRule<CoreService> = {
  responsibility: () => FRONTS,
  warns: triesToBeFront,
  what: "front Services",
  remedy: `${NARROW}, if the other should.`,
};

export const CLASS_OVERLAP: OverlapRule = {
  responsibility: (_, view) => ownClass(view).controller,
  warns: (_, plan) => servesSomething(plan()),
  what: "this class",
  remedy: `${NARROW}, or give each its own --ingress-class.`,
};

export const INGRESS_OVERLAP: OverlapRule<Ingress> = {
  ...CLASS_OVERLAP,
  responsibility: (ingress, view) =>
    view.settings.ingressNginx && hasNginxClass(ingress, view) && !hasOwnClass(ingress, view)
      ? NGINX_CONTROLLER
      : ownClass(view).controller,
};

/** What an installation with these flags tells the others that it serves. */
export function responsibilitiesOf(flags: { controller: string; knative: boolean; ingressNginx?: boolean }): string[] {
  const { controller, knative, ingressNginx } = flags;
  return [FRONTS, UNROUTED, controller, ...(knative ? [KNATIVE] : []), ...(ingressNginx ? [NGINX_CONTROLLER] : [])];
}

function servesSomething({ routes, ports }: Plan): boolean {
  return routes !== undefined || ports !== undefined;
}
