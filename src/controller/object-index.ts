import type { ApiObject, Kind, ObjectKey } from "../model/object.ts";
import type { Index } from "../model/plan.ts";
import { SetMap } from "../model/util/set-map.ts";

interface IndexState {
  id: number;
  members: SetMap<string, ObjectKey>;
}

/**
 * Holds every object that the platform has delivered. A topic is a string that names one thing a plan can read, such as
 * an object or one key of an index. As in publish and subscribe, a change to a topic outdates the plans that read it.
 */
export class ObjectIndex {
  readonly #objects = new Map<Kind, Map<ObjectKey, ApiObject>>();
  readonly #indexes = new Map<Index, IndexState>();

  get(kind: Kind, key: ObjectKey): ApiObject | undefined {
    return this.#objects.get(kind)?.get(key);
  }

  keys(kind: Kind): Iterable<ObjectKey> {
    return this.#objects.get(kind)?.keys() ?? [];
  }

  /** The objects come in order of namespace and name, so that every replica sees the same list. */
  find(index: Index, key: string): { topic: string; objects: ApiObject[] } {
    const state = this.#indexes.get(index) ?? this.#build(index);
    const members = [...state.members.values(key)].sort();
    return { topic: topicOf(state, key), objects: members.map((member) => this.get(index.kind, member) as ApiObject) };
  }

  /** Stores or removes an object, and returns the topics that changed. An object's own topic is its key. */
  set(kind: Kind, key: ObjectKey, object: ApiObject | undefined): string[] {
    const old = this.get(kind, key);
    if (isSameVersion(old, object)) return [];
    const objects = this.#objects.get(kind) ?? new Map<ObjectKey, ApiObject>();
    this.#objects.set(kind, objects);
    if (object) objects.set(key, object);
    else objects.delete(key);

    const sameSpec = isSameGeneration(old, object);
    const topics = sameSpec ? [key] : [key, specTopic(key)];
    for (const [index, state] of this.#indexes) {
      if (index.kind !== kind) continue;
      const before = keysOf(index, old);
      const after = keysOf(index, object);
      if (Bun.deepEquals(before, after)) {
        if (!index.specOnly || !sameSpec) for (const indexKey of after) topics.push(topicOf(state, indexKey));
        continue;
      }
      for (const indexKey of before) state.members.delete(indexKey, key);
      for (const indexKey of after) state.members.add(indexKey, key);
      for (const indexKey of [...before, ...after]) topics.push(topicOf(state, indexKey));
    }
    return topics;
  }

  #build(index: Index): IndexState {
    const state: IndexState = { id: this.#indexes.size, members: new SetMap() };
    for (const [key, object] of this.#objects.get(index.kind) ?? []) {
      for (const indexKey of keysOf(index, object)) state.members.add(indexKey, key);
    }
    this.#indexes.set(index, state);
    return state;
  }
}

export function specTopic(key: ObjectKey): string {
  return `spec ${key}`;
}

function topicOf(state: IndexState, key: string): string {
  return `index ${state.id} ${key}`;
}

function isSameVersion(old: ApiObject | undefined, next: ApiObject | undefined): boolean {
  if (!old || !next) return old === next;
  const { resourceVersion, uid } = old.metadata;
  return (
    resourceVersion !== undefined && resourceVersion === next.metadata.resourceVersion && uid === next.metadata.uid
  );
}

function isSameGeneration(old: ApiObject | undefined, next: ApiObject | undefined): boolean {
  const { generation, uid } = old?.metadata ?? {};
  return generation !== undefined && generation === next?.metadata.generation && uid === next.metadata.uid;
}

function keysOf(index: Index, object: ApiObject | undefined): string[] {
  try {
    return object ? index.keys(object) : [];
  } catch {
    // A malformed object must not fail the plans of others. Its own plan reports it.
    return [];
  }
}
