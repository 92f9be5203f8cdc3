const SLOTS = 64;

function slotOf(id: number): number {
  return (id >> 1) & (SLOTS - 1);
}

/**
 * A connection's open streams by identifier. Identifiers count up and most streams are short, so most find their slot
 * free. A `Map` whose keys keep changing rebuilds itself every few requests, so it holds only the others.
 */
export class StreamTable<Stream extends { readonly id: number }> {
  size = 0;
  readonly #slots = new Array<Stream | undefined>(SLOTS).fill(undefined);
  #overflow: Map<number, Stream> | undefined;

  get(id: number): Stream | undefined {
    const stream = this.#slots[slotOf(id)];
    return stream !== undefined && stream.id === id ? stream : this.#overflow?.get(id);
  }

  add(stream: Stream): void {
    const slot = slotOf(stream.id);
    this.size++;
    if (this.#slots[slot] === undefined) this.#slots[slot] = stream;
    else this.#overflow = (this.#overflow ?? new Map()).set(stream.id, stream);
  }

  /** Only for a stream that is in the table. */
  remove(stream: Stream): void {
    const slot = slotOf(stream.id);
    this.size--;
    if (this.#slots[slot] === stream) this.#slots[slot] = undefined;
    else this.#overflow?.delete(stream.id);
  }

  /** The open streams, in no set order. A stream that is removed meanwhile is not visited. */
  *values(): Generator<Stream> {
    if (this.size === 0) return;
    for (const stream of this.#slots) if (stream !== undefined) yield stream;
    if (this.#overflow !== undefined) yield* this.#overflow.values();
  }
}
