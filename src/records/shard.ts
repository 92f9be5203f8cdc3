import { formatRecords, parseRecords, type Topics } from "./format.ts";

/** The records that are stored together, and this replica's changes to them. */
export class Shard {
  /** The stored text could not be read, so it must not be written over. */
  unreadable = false;
  #stored: Topics = new Map();
  /** Changes that have not been seen stored. `undefined` stands for a removal. */
  readonly #pending: Topics = new Map();
  /** The changes in the latest write, to tell them from another replica's when they come back. */
  #sent: Topics = new Map();

  get changed(): boolean {
    return this.#pending.values().some(({ size }) => size > 0);
  }

  get(topic: string, key: string): unknown {
    const pending = this.#pending.get(topic);
    return (pending?.has(key) ? pending : this.#stored.get(topic))?.get(key);
  }

  keys(topic: string): string[] {
    return [...keysOf(topic, this.#stored, this.#pending)].filter((key) => this.get(topic, key) !== undefined);
  }

  set(topic: string, key: string, value: object | undefined): void {
    // A write that is under way may yet change what is stored.
    const settled = !this.#sent.get(topic)?.has(key);
    if (settled && Bun.deepEquals(value, this.#stored.get(topic)?.get(key))) this.#pending.get(topic)?.delete(key);
    else recordsOf(this.#pending, topic).set(key, value);
  }

  /** The text to store, or nothing if there is nothing to write. */
  render(): string | undefined {
    if (this.unreadable || !this.changed) return undefined;
    const next = copyOf(this.#stored);
    for (const [topic, changes] of this.#pending) {
      const records = recordsOf(next, topic);
      for (const [key, value] of changes) {
        if (value === undefined) records.delete(key);
        else records.set(key, value);
      }
    }
    this.#sent = copyOf(this.#pending);
    return formatRecords(next);
  }

  /**
   * Takes the text that is stored now, and returns the records that someone else has changed. This replica's own changes
   * to those are dropped, because they were made without knowing of that. Throws if the text cannot be read.
   */
  read(text: string): [topic: string, key: string][] {
    this.unreadable = true;
    const now = parseRecords(text);
    this.unreadable = false;
    const before = this.#stored;
    this.#stored = now;
    const foreign: [string, string][] = [];
    for (const topic of new Set([...before.keys(), ...now.keys(), ...this.#pending.keys()])) {
      const [pending, sent] = [this.#pending.get(topic), this.#sent.get(topic)];
      for (const key of keysOf(topic, before, now, this.#pending)) {
        const [old, value] = [before.get(topic)?.get(key), now.get(topic)?.get(key)];
        if (sent?.has(key) && Bun.deepEquals(sent.get(key), value)) {
          if (pending?.get(key) === sent.get(key)) pending?.delete(key);
          sent.delete(key);
        } else if (!Bun.deepEquals(old, value)) {
          pending?.delete(key);
          sent?.delete(key);
          foreign.push([topic, key]);
        }
      }
    }
    return foreign;
  }
}

function recordsOf(topics: Topics, topic: string): Map<string, unknown> {
  const records = topics.get(topic) ?? new Map();
  topics.set(topic, records);
  return records;
}

function keysOf(topic: string, ...sources: Topics[]): Set<string> {
  return new Set(sources.flatMap((source) => [...(source.get(topic)?.keys() ?? [])]));
}

function copyOf(topics: Topics): Topics {
  return new Map(Array.from(topics, ([topic, records]) => [topic, new Map(records)]));
}
