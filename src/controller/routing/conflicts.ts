import type { Problem } from "../../model/condition.ts";
import type { ObjectRef } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";

/** One problem for each route of this object that loses to an older object's. */
export function conflictProblems(view: View, source: ObjectRef): Problem[] {
  return view.conflicts(source).map(({ host, path, winner }) => {
    const first = `${winner.kind} ${winner.namespace}/${winner.name}, which came first`;
    const message =
      path === undefined
        ? `Clients of ${host || "*"} are verified against the CA of ${first}, so this route accepts no certificate. Give the Gateways different hostnames or the same CA.`
        : `Requests for ${host || "*"}${path} go to ${first}.`;
    return { reason: "RouteConflict", message };
  });
}
