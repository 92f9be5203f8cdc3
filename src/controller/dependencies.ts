import type { ObjectKey } from "../model/object.ts";

const NONE: readonly string[] = [];

/**
 * Which topics (see `ObjectIndex`) each object's last plan read, so that a change outdates just the plans that read it.
 */
export class PlanDependencies {
  /** Most topics have one reader, and a set for each would take more memory than all the rest. */
  readonly #readers = new Map<string, ObjectKey | Set<ObjectKey>>();
  readonly #topics = new Map<ObjectKey, readonly string[]>();

  readersOf(topic: string): Iterable<ObjectKey> {
    const readers = this.#readers.get(topic) ?? NONE;
    return typeof readers === "string" ? [readers] : readers;
  }

  #reads(reader: ObjectKey, topic: string): boolean {
    const readers = this.#readers.get(topic);
    return typeof readers === "object" ? readers.has(reader) : readers === reader;
  }

  topicsOf(reader: ObjectKey): readonly string[] {
    return this.#topics.get(reader) ?? NONE;
  }

  /** Replaces the topics that `reader` depends on. Returns those that no plan reads any more. */
  set(reader: ObjectKey, topics: ReadonlySet<string>): readonly string[] {
    const before = this.topicsOf(reader);
    const kept = before.filter((topic) => topics.has(topic));
    if (kept.length === before.length && kept.length === topics.size) return NONE;
    const added = [...topics].filter((topic) => !this.#reads(reader, topic));
    if (topics.size > 0) this.#topics.set(reader, kept.concat(added));
    else this.#topics.delete(reader);
    for (const topic of added) this.#add(topic, reader);
    const dropped = before.filter((topic) => !topics.has(topic));
    for (const topic of dropped) this.#delete(topic, reader);
    return dropped.filter((topic) => !this.#readers.has(topic));
  }

  #add(topic: string, reader: ObjectKey): void {
    const readers = this.#readers.get(topic);
    if (typeof readers === "object") readers.add(reader);
    else this.#readers.set(topic, readers === undefined ? reader : new Set([readers, reader]));
  }

  #delete(topic: string, reader: ObjectKey): void {
    const readers = this.#readers.get(topic);
    if (typeof readers === "object") readers.delete(reader);
    if (typeof readers !== "object" || readers.size === 0) this.#readers.delete(topic);
  }
}
