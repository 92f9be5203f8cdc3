import type { ObjectKey } from "../model/object.ts";
import { SetMap } from "../model/util/set-map.ts";

const NONE: readonly string[] = [];

/**
 * Which topics (see `ObjectIndex`) each object's last plan read, so that a change outdates just the plans that read it.
 */
export class PlanDependencies {
  readonly #readers = new SetMap<string, ObjectKey>();
  readonly #topics = new Map<ObjectKey, readonly string[]>();

  readersOf(topic: string): Iterable<ObjectKey> {
    return this.#readers.values(topic);
  }

  topicsOf(reader: ObjectKey): readonly string[] {
    return this.#topics.get(reader) ?? NONE;
  }

  /** Replaces the topics that `reader` depends on. Returns those that no plan reads any more. */
  set(reader: ObjectKey, topics: ReadonlySet<string>): readonly string[] {
    const before = this.topicsOf(reader);
    const kept = before.filter((topic) => topics.has(topic));
    if (kept.length === before.length && kept.length === topics.size) return NONE;
    const added = [...topics.difference(new Set(kept))];
    if (topics.size > 0) this.#topics.set(reader, kept.concat(added));
    else this.#topics.delete(reader);
    for (const topic of added) this.#readers.add(topic, reader);
    const dropped = before.filter((topic) => !topics.has(topic));
    for (const topic of dropped) this.#readers.delete(topic, reader);
    return dropped.filter((topic) => !this.#readers.has(topic));
  }
}
