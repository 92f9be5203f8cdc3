// Whether a gateway is acting on a workload's `awake-until`.
import { isObserved, type Service } from "../../controller/knative-objects/objects.ts";
import type { ApiClient } from "../../platform/kubernetes/api/client.ts";
import type { PodEvent } from "../../platform/kubernetes/workload/pod-events.ts";
import type { Access } from "./access.ts";
import { answerTo, listEvents, type Question } from "./events.ts";
import { conditionOf, revisionsWithTraffic } from "./knative-progress.ts";
import type { Target } from "./target.ts";

/** What a gateway says of a workload that it does not scale. */
const NOT_SCALED = ["NoRoute", "InvalidAnnotation", "VolumesAtRisk"];
const CHECK = "Check that Rouse is running, serves this namespace, and is recent enough to know rouse.dev/awake-until";

/** The Events among which the gateway's answer is. Undefined if the user may not list them. */
export async function eventsAbout(
  api: ApiClient,
  access: Access,
  { ref, object }: Target,
): Promise<PodEvent[] | undefined> {
  if (ref.kind !== "KnativeService") return listEvents(api, access, ref);
  const names = revisionsWithTraffic(object as Service);
  const lists = await Promise.all(names.map((name) => listEvents(api, access, { ...ref, kind: "Revision", name })));
  return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
}

/** Undefined if a gateway has answered. Otherwise, what the user should look at. */
export function whyNoAnswer({ ref, object }: Target, question: Question, events: PodEvent[]): string | undefined {
  if (answerTo(question, events)) return undefined;
  if (ref.kind !== "KnativeService") {
    const said = events.find(({ reason }) => NOT_SCALED.includes(reason));
    return said ? `${said.reason}: ${said.message}` : `${CHECK}, and that one of its routes leads to the workload.`;
  }

  const service = object as Service;
  const { status, reason, message } = conditionOf(service, "Ready");
  if (status === "False") return `The Service is not Ready: ${reason}: ${message}`;
  // A Service whose first revision is still starting has nothing to wake yet.
  return revisionsWithTraffic(service).length === 0 && isObserved(service) ? undefined : `${CHECK}.`;
}
