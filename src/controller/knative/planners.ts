import type { ApiObject, Kind } from "../../model/object.ts";
import type { Plan, Planner, View } from "../../model/plan.ts";
import { withAuthServices } from "../backends/auth-services.ts";
import { leaveToKnative, releaseFinalizer } from "./coexistence.ts";
import { planConfiguration } from "./configuration.ts";
import { planDomainMapping } from "./domain-mapping.ts";
import { planRevision } from "./revision.ts";
import { planRoute } from "./route.ts";
import { planService } from "./service.ts";

/** The planners of Knative Serving's kinds, the same on both platforms. */
export const KNATIVE_PLANNERS: Planner[] = withAuthServices([
  planner("KnativeService", planService),
  planner("Configuration", planConfiguration),
  planner("Revision", planRevision),
  planner("Route", planRoute),
  planner("DomainMapping", planDomainMapping),
]);

function planner<T extends ApiObject>(kind: Kind, plan: (object: T, view: View) => Plan): Planner<T> {
  return {
    kind,
    plan(object, view) {
      const left = leaveToKnative(kind, object, view);
      const planned = left ?? plan(object, view);
      if (!object.metadata.deletionTimestamp) return planned;
      // An object that is being deleted serves until it is gone, but must not recreate its deleted children.
      return { ...planned, writes: left ? [] : releaseFinalizer(kind, object), notices: [] };
    },
  };
}
