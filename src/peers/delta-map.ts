/** Values by key, which can be told whole or as the changes since they were last told. */
export class DeltaMap<T> {
  readonly #values = new Map<string, T>();
  readonly #changed = new Set<string>();

  /** Returns whether that changed anything. */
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

  takeChanges(): Record<string, T | null> {
    const changes = [...this.#changed].map((key) => [key, this.#values.get(key) ?? null]);
    this.#changed.clear();
    return Object.fromEntries(changes);
  }
}
