/** A map that remembers which keys have changed, so that a report can hold either all entries or only the changes. */
export class DeltaMap<T> {
  readonly #values = new Map<string, T>();
  readonly #changed = new Set<string>();

  /** `undefined` deletes the entry. Returns whether the map has changed. */
  set(key: string, value: T | undefined): boolean {
    if (this.#values.get(key) === value) return false;
    if (value === undefined) this.#values.delete(key);
    else this.#values.set(key, value);
    this.#changed.add(key);
    return true;
  }

  all(): Record<string, T> {
    return Object.fromEntries(this.#values);
  }

  /** The entries that have changed since the last call, with null for those that were deleted. */
  takeChanges(): Record<string, T | null> {
    const changes = [...this.#changed].map((key) => [key, this.#values.get(key) ?? null]);
    this.#changed.clear();
    return Object.fromEntries(changes);
  }
}
