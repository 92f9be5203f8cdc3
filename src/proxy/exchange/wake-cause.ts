import type { RequestHead } from "../../http/head.ts";
import type { WakeCause } from "../../model/workload/wake-up.ts";
import { pathOf } from "../../router/request.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import type { Destination } from "../routing/destination.ts";
import { RouteQuery } from "../routing/query.ts";

/** The record is kept in memory and sent to other replicas, and a client could make each part 64 KiB long. */
const MAX_BYTES = 200;

/** The request as its client sent it, before any rewrite. Returns nothing if a peer handed it over. */
export function wakeCauseOf(destination: Destination, head: RequestHead, client: ClientInfo): WakeCause | undefined {
  if (client.verifyHandoff !== undefined) return undefined;
  // A call to an auth service keeps no query.
  const { query = new RouteQuery(head, client) } = destination;
  return {
    kind: "request",
    host: shortText(query.host),
    path: shortText(pathOf(query.target)),
    client: shortText(client.clientOf({ ...head, fields: query.fields ?? head.fields })),
    agent: shortText(query.header("user-agent") ?? ""),
  };
}

/** Reads the bytes as UTF-8. That also makes a copy, where a substring would keep the whole head alive. */
function shortText(bytes: string): string {
  const text = Buffer.from(bytes.slice(0, MAX_BYTES), "latin1").toString();
  return bytes.length > MAX_BYTES ? `${text}...` : text;
}
