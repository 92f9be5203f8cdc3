import { ownAwakeTimes } from "../../manifest/settings.ts";
import type { View } from "../../model/plan.ts";
import { type AwakeTimes, combineAwakeTimes } from "../../model/workload/schedule.ts";
import { type Configuration, ownerName, type Revision } from "../knative-objects/objects.ts";
import { routesWithTraffic } from "./routing-state.ts";

/**
 * A revision's own times, combined with those of the objects above it for as long as it has traffic. A Service hands
 * its annotations down to its Route, so the Route speaks for it.
 */
export function awakeTimesOf(
  revision: Revision,
  own: AwakeTimes,
  configuration: Configuration | undefined,
  view: View,
): AwakeTimes {
  const routes = routesWithTraffic(revision, view);
  const standsAlone = configuration && ownerName(configuration, "KnativeService") === undefined;
  const above = standsAlone && routes.length > 0 ? [...routes, configuration] : routes;
  return combineAwakeTimes([own, ...above.map((object) => ownAwakeTimes(object))]);
}
