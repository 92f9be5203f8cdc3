import type { ObjectKey } from "../model/object.ts";
import { SetMap } from "../model/set-map.ts";

/**
 * Which topics (see `ObjectIndex`) each object's last plan read, so that a change outdates just the plans that read it.
 */
export class PlanDependencies {
  readonly #readers = new SetMap<string, ObjectKey>();
  readonly #topics = new Map<ObjectKey, ReadonlySet<string>>();

  readersOf(topic: string): ReadonlySet<ObjectKey> {
    return this.#readers.get(topic);
  }

  topicsOf(reader: ObjectKey): Iterable<string> {
    return this.#topics.get(reader) ?? [];
  }

  /** Replaces the topics that `reader` depends on. Returns those that no plan reads any more. */
  set(reader: ObjectKey, topics: ReadonlySet<string>): string[] {
    const before = [...this.topicsOf(reader)];
    if (topics.size > 0) this.#topics.set(reader, topics);
    else this.#topics.delete(reader);
    for (const topic of topics) this.#readers.add(topic, reader);
    for (const topic of before) {
      if (!topics.has(topic)) this.#readers.delete(topic, reader);
    }
    return before.filter((topic) => this.#readers.get(topic).size === 0);
  }
}
