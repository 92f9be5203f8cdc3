// One replica of the gateway may hand a request to another, which then gives it a slot. The first has routed and
// edited it, so the second only has to find the queue.

import { Field, Name } from "../http/field.ts";
import type { RequestHead } from "../http/head.ts";
import type { RevisionKey } from "../model/revision.ts";

const HANDOFF = "Rouse-Peer-Handoff";

export interface Handoff {
  revision: RevisionKey;
  port: string;
}

/** Checks that the value came from a replica, and says what it asks for. */
export type OpenHandoff = (value: string) => Handoff | undefined;

/** A copy, because the same request may later go to an instance, which must not see the field. */
export function withHandoff(head: RequestHead, value: string): RequestHead {
  return { ...head, fields: [...head.fields, Field.of(HANDOFF, value)] };
}

/** Removes the fields that only peers send, and opens the handoff among them. */
export function takeHandoff(head: RequestHead, open: OpenHandoff): Handoff | undefined {
  const field = head.fields.findLast((candidate) => candidate.hasName(HANDOFF.toLowerCase()));
  head.fields = head.fields.filter(({ id }) => id !== Name.Peer);
  return field && open(field.value);
}
