import { readFrontFor, triesToBeFront } from "../../manifest/front.ts";
import type { View } from "../../model/plan.ts";
import type { CoreService } from "../core/objects.ts";

/**
 * What a port of a front Service stands for. A route that names a front goes straight there, since the gateway would
 * otherwise connect to itself. Absent for any other Service, and for a front whose target is a front too.
 */
export function behindFront(
  view: View,
  service: CoreService,
  port: string | number | undefined,
): { name: string; port: number } | undefined {
  const name = readFrontFor(service);
  if (name === undefined) return undefined;
  const own = service.spec?.ports?.find((candidate) => candidate.name === port || candidate.port === port);
  const target = view.get<CoreService>("Service", service.metadata.namespace ?? "", name);
  return own === undefined || (target && triesToBeFront(target)) ? undefined : { name, port: own.port };
}
