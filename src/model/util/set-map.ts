/** A set takes several times the memory of a short list, which up to this length is also as quick to search. */
const LONGEST_LIST = 8;

/** A map to sets that keeps no empty set. Most keys have one value, which is kept bare, so it must not be undefined or a collection. */
export class SetMap<Key, Value> {
  readonly #values = new Map<Key, Value | Value[] | Set<Value>>();

  /** Later changes may or may not show in the result. */
  get(key: Key): ReadonlySet<Value> {
    const values = this.values(key);
    return values instanceof Set ? values : new Set(values);
  }

  /** Like `get`, but cheaper. */
  values(key: Key): readonly Value[] | ReadonlySet<Value> {
    const values = this.#values.get(key) ?? [];
    return Array.isArray(values) || values instanceof Set ? values : [values];
  }

  has(key: Key): boolean {
    return this.#values.has(key);
  }

  keys(): Iterable<Key> {
    return this.#values.keys();
  }

  add(key: Key, value: Value): void {
    const values = this.#values.get(key);
    if (values === undefined) this.#values.set(key, value);
    else if (values instanceof Set) values.add(value);
    else {
      const list = Array.isArray(values) ? values : [values];
      if (list.includes(value)) return;
      this.#values.set(key, list.length < LONGEST_LIST ? list.concat([value]) : new Set(list).add(value));
    }
  }

  delete(key: Key, value: Value): void {
    const values = this.#values.get(key);
    if (values instanceof Set) {
      if (values.delete(value) && values.size === 0) this.#values.delete(key);
    } else if (Array.isArray(values)) {
      const left = values.filter((other) => other !== value);
      this.#values.set(key, left.length > 1 ? left : (left[0] as Value));
    } else if (values === value) this.#values.delete(key);
  }

  deleteAll(key: Key): void {
    this.#values.delete(key);
  }
}
