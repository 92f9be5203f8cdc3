import type { RequestHead } from "../../http/head.ts";
import type { Cause } from "../../model/status/failure.ts";
import type { ProxyContext } from "../context.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import { findDestination, type Routed } from "../routing/destination.ts";
import { takeHandoff } from "../routing/handoff.ts";
import { findTidiedDestination } from "../routing/tidied.ts";
import type { Recorder } from "./recorder.ts";
import { addRequestIds } from "./request-ids.ts";

/** Routes a new request and gives it the gateway's own fields. Returns a cause if it has no route. */
export function routeArrival(
  context: ProxyContext,
  head: RequestHead,
  client: ClientInfo,
  recorder: Recorder | undefined,
): Routed | Cause {
  if (client.verifyHandoff !== undefined) {
    // The replica that handed the request over has routed and edited it, and names the revision.
    const handoff = takeHandoff(head, client.verifyHandoff);
    return handoff === undefined ? "no-route" : (context.rerouter.destinationOf(handoff) ?? "revision-removed");
  }
  client.removeUntrustedFields(head);
  let routed = client.port?.closed ? "misdirected" : findDestination(context, head, client);
  if (typeof routed === "string" && routed !== "misdirected")
    routed = findTidiedDestination(context, head, client) ?? routed;
  client.addForwardingFields(head);
  const clientTraceparent = addRequestIds(head, context.observer?.tracing === true);
  recorder?.arrived(head, clientTraceparent);
  return routed;
}
