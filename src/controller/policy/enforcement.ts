import type { Problem } from "../../model/condition.ts";
import type { ObjectRef } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { isGuarded, type Route } from "../../model/routing/route.ts";

/** Present while another replica, such as one of an older release, serves the object without these routes' guards. */
export function unenforcedGuards(source: ObjectRef, routes: readonly Route[], view: View): Problem | undefined {
  if (!routes.some(isGuarded) || view.servedByPeers(source, routes)) return undefined;
  const message = "Not every gateway replica enforces the route's guards yet. If this lasts, finish upgrading Rouse.";
  return { reason: "Pending", message };
}
