import { type ApiObject, type Kind, keyOf, type ObjectKey } from "../model/object.ts";
import type { Index, PlanSettings, View } from "../model/plan.ts";
import { patternsCovering } from "../model/routing/hostname.ts";
import { isGuarded } from "../model/routing/route.ts";
import type { RevisionKey } from "../model/workload/revision.ts";
import type { Effects } from "./effects.ts";
import { type ObjectIndex, specTopic } from "./object-index.ts";

/** The topics for what plans read from the running gateway. `ObjectIndex` names those for objects. */
export const TOPICS = {
  peers: "peers",
  status: (revision: RevisionKey): string => `status ${revision}`,
  certificate: (host: string): string => `certificate ${host}`,
  refusal: (source: ObjectKey): string => `refusal ${source}`,
};

export interface ViewSources {
  settings: PlanSettings;
  cache: ObjectIndex;
  effects: Effects;
  refusal(source: ObjectKey): string | undefined;
}

/** A view that adds the topic of everything a plan reads to `topics`. */
export function recordingView(
  { settings, cache, effects, refusal }: ViewSources,
  nowMs: number,
  topics: Set<string>,
): View {
  return {
    settings,
    nowMs,
    get<T extends ApiObject>(kind: Kind, namespace: string, name: string): T | undefined {
      const key = keyOf({ kind, namespace, name });
      topics.add(key);
      return cache.get(kind, key) as T | undefined;
    },
    getSpec(kind, namespace, name) {
      const key = keyOf({ kind, namespace, name });
      topics.add(specTopic(key));
      return cache.get(kind, key)?.spec;
    },
    find<T extends ApiObject>(index: Index<T>, key: string): T[] {
      const { topic, objects } = cache.find(index, key);
      topics.add(topic);
      return objects as T[];
    },
    revisionStatus(revision) {
      topics.add(TOPICS.status(revision));
      return effects.revisionStatus(revision);
    },
    // An object asks only for its own, and is planned again whenever they change.
    conflicts: (source) => effects.conflicts(keyOf(source)),
    servedCertificate(host, entrance) {
      for (const name of patternsCovering(host)) topics.add(TOPICS.certificate(name));
      return effects.servedCertificate(host, entrance);
    },
    servedByPeers(source, routes) {
      const served = effects.servedByPeers(keyOf(source), routes);
      // A yes needs no watching, because a replica that joins later loads every route before it turns ready. But
      // one of an older release may load a route without its guards.
      if (!served || routes.some(isGuarded)) topics.add(TOPICS.peers);
      return served;
    },
    portServers() {
      topics.add(TOPICS.peers);
      return effects.portServers();
    },
    refusedWrite(source) {
      topics.add(TOPICS.refusal(keyOf(source)));
      return refusal(keyOf(source));
    },
  };
}
