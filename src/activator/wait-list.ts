interface Place<T> {
  readonly item: T;
  before: Place<T> | undefined;
  after: Place<T> | undefined;
}

/** A first-in-first-out list that an item can leave from anywhere in constant time. */
export class WaitList<T> {
  readonly #places = new Map<T, Place<T>>();
  #first: Place<T> | undefined;
  #last: Place<T> | undefined;

  get size(): number {
    return this.#places.size;
  }

  get first(): T | undefined {
    return this.#first?.item;
  }

  append(item: T): void {
    this.#link({ item, before: this.#last, after: undefined });
  }

  /** Puts `item` before the first one that it `precedes`. */
  insert(item: T, precedes: (other: T) => boolean): void {
    let after = this.#first;
    while (after && !precedes(after.item)) after = after.after;
    this.#link({ item, before: after ? after.before : this.#last, after });
  }

  remove(item: T): boolean {
    const place = this.#places.get(item);
    if (!place) return false;
    this.#places.delete(item);
    if (place.before) place.before.after = place.after;
    else this.#first = place.after;
    if (place.after) place.after.before = place.before;
    else this.#last = place.before;
    return true;
  }

  #link(place: Place<T>): void {
    this.#places.set(place.item, place);
    if (place.before) place.before.after = place;
    else this.#first = place;
    if (place.after) place.after.before = place;
    else this.#last = place;
  }
}
