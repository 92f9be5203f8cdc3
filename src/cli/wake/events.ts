import { KINDS, type ObjectRef } from "../../model/object.ts";
import { KEPT_AWAKE, type KeptAwake, parseKeptAwake } from "../../model/status/kept-awake.ts";
import type { ApiClient } from "../../platform/kubernetes/api/client.ts";
import { EVENTS, resourcePath } from "../../platform/kubernetes/api/paths.ts";
import { type PodEvent, type RawEvent, readEvents } from "../../platform/kubernetes/workload/pod-events.ts";
import type { Access } from "./access.ts";

/** One write of `awake-until`, which the gateway is to answer. */
export interface Question {
  untilMs: number;
  /** The Events from before the write. They are told apart by their content, since the gateway has another clock. */
  earlier: readonly PodEvent[];
}

export type Answer = KeptAwake & { atMs: number };

/** The latest first. Undefined if the user may not list them. */
export function listEvents(api: ApiClient, access: Access, ref: ObjectRef): Promise<PodEvent[] | undefined> {
  return access.read("list Events", async () => {
    const { items } = await api.json<{ items?: RawEvent[] | null }>({
      path: resourcePath(EVENTS, ref.namespace),
      query: { fieldSelector: `involvedObject.kind=${KINDS[ref.kind].kind},involvedObject.name=${ref.name}` },
    });
    return readEvents(items);
  });
}

/** The newest answer that the gateway has given since it learnt of this `awake-until`, or of a later one. */
export function answerTo({ untilMs, earlier }: Question, events: readonly PodEvent[]): Answer | undefined {
  const answers = events.flatMap((event) => {
    const said = event.reason === KEPT_AWAKE ? parseKeptAwake(event.message) : undefined;
    const isNew = said && said.untilMs >= untilMs && !earlier.some((other) => Bun.deepEquals(other, event));
    return isNew ? [{ ...said, atMs: event.lastAtMs }] : [];
  });
  return answers.sort((a, b) => b.atMs - a.atMs || b.untilMs - a.untilMs)[0];
}
