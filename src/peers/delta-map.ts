/** A map that remembers which keys have changed, so that a report can hold either all entries or only the changes. */
export class DeltaMap<T> {
  readonly #values = new Map<string, T>();
  readonly #changed = new Set<string>();
  readonly #limit: number;

  /** Beyond `limit` entries, the one that was set longest ago is deleted. */
  constructor(limit = Number.POSITIVE_INFINITY) {
    this.#limit = limit;
  }

  /** `undefined` deletes the entry. Returns whether the map has changed. */
  set(key: string, value: T | undefined): boolean {
    if (this.#values.get(key) === value) return false;
    this.#values.delete(key);
    if (value !== undefined) this.#values.set(key, value);
    this.#changed.add(key);
    if (this.#values.size > this.#limit) this.set(this.#values.keys().next().value ?? key, undefined);
    return true;
  }

  all(): Record<string, T> {
    return Object.fromEntries(this.#values);
  }

  /** Counts every entry as changed. */
  resend(): void {
    for (const key of this.#values.keys()) this.#changed.add(key);
  }

  get hasChanges(): boolean {
    return this.#changed.size > 0;
  }

  /** Takes up to `limit` of the entries that have changed, with null for those that were deleted. */
  takeChanges(limit = Number.POSITIVE_INFINITY): Record<string, T | null> {
    const keys = this.#changed.values().take(limit).toArray();
    for (const key of keys) this.#changed.delete(key);
    return Object.fromEntries(keys.map((key) => [key, this.#values.get(key) ?? null]));
  }
}
