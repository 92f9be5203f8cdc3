import { SetMap } from "../../../model/util/set-map.ts";

/** Items grouped by a key, such as pods by their owner. Each listener is notified of one key only. */
export class Indexer<T> {
  readonly #items = new SetMap<string, T>();
  readonly #listeners = new SetMap<string, () => void>();
  readonly #keyOf: (item: T) => string;

  constructor(keyOf: (item: T) => string) {
    this.#keyOf = keyOf;
  }

  get(key: string): T[] {
    return [...this.#items.get(key)];
  }

  replace(before: T | undefined, after: T | undefined): void {
    if (before) this.#items.delete(this.#keyOf(before), before);
    if (after) this.#items.add(this.#keyOf(after), after);
    for (const item of [before, after]) if (item) this.notify(this.#keyOf(item));
  }

  /** Call the result to stop. */
  listen(key: string, listener: () => void): () => void {
    this.#listeners.add(key, listener);
    return () => this.#listeners.delete(key, listener);
  }

  notify(key: string): void {
    for (const listener of this.#listeners.get(key)) listener();
  }
}
