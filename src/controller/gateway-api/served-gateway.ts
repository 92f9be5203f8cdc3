import { ANNOTATIONS } from "../../manifest/names.ts";
import { ownClass } from "../../manifest/own-class.ts";
import type { Problem } from "../../model/condition.ts";
import { KINDS, namespacedName } from "../../model/object.ts";
import type { Index, View } from "../../model/plan.ts";
import type { Gateway, GatewayClass } from "./objects.ts";
import { hasOwnService } from "./service/addresses.ts";

/** A Gateway of Rouse's, with what decides how all its listeners are served. */
export interface ServedGateway {
  /** It has only its name, its UID and its spec. */
  gateway: Gateway;
  /** Why none of its listeners serves. */
  problem?: Problem;
  /** It has a Service of its own, and does not share Service `rouse`. */
  ownService: boolean;
  /** Whether all its listeners are isolated. If not, `isIsolated` decides for each. */
  isolated: boolean;
}

export const NO_PARAMETERS: Problem = { reason: "InvalidParameters", message: "Rouse takes no parametersRef." };

/** The second key makes a change of the annotation outdate the plans that looked the Gateway up. */
const BY_NAME: Index<Gateway> = {
  kind: "Gateway",
  keys: (gateway) => [namespacedName(gateway), `${namespacedName(gateway)} ${isolationSetting(gateway)}`],
  specOnly: true,
};

/**
 * Absent unless the Gateway exists and is Rouse's. This never reads its status, which counts its routes, or each new
 * route would outdate the plans of all the others.
 */
export function servedGateway(namespace: string, name: string, view: View): ServedGateway | undefined {
  // Asking by name lets `rouse check` see that the Gateway is missing. Only the index gives its UID and annotation.
  const spec = view.getSpec<Gateway>("Gateway", namespace, name);
  const found = spec && view.find(BY_NAME, `${namespace}/${name}`)[0];
  if (found === undefined) return undefined;
  const gateway: Gateway = { ...KINDS.Gateway, metadata: { namespace, name, uid: found.metadata.uid }, spec };
  const acceptance = acceptanceByClass(gateway, view);
  if (acceptance === undefined) return undefined;
  const ownService = hasOwnService(gateway, view);
  const isolated = ownService || isolationSetting(found) === "true";
  return { gateway, problem: acceptance.problem, ownService, isolated };
}

export function allowsListenerSets({ spec }: Gateway): boolean {
  return (spec?.allowedListeners?.namespaces?.from ?? "None") !== "None";
}

function isolationSetting({ metadata }: Gateway): string {
  return metadata.annotations?.[ANNOTATIONS.listenerIsolation] ?? "false";
}

export function isolationProblems(gateway: Gateway): Problem[] {
  if (["true", "false"].includes(isolationSetting(gateway))) return [];
  const message = `${ANNOTATIONS.listenerIsolation} must be "true" or "false", so it has no effect.`;
  return [{ reason: "InvalidAnnotation", message }];
}

/** Absent if the Gateway's class is missing or another controller's. With a problem, none of the listeners serves. */
function acceptanceByClass(gateway: Gateway, view: View): { problem?: Problem } | undefined {
  const spec = view.get<GatewayClass>("GatewayClass", "", gateway.spec?.gatewayClassName ?? "")?.spec;
  if (spec?.controllerName !== ownClass(view).controller) return undefined;
  return spec.parametersRef || gateway.spec?.infrastructure?.parametersRef ? { problem: NO_PARAMETERS } : {};
}
