const SLICE_SIZE = 200;
const SORTED_AT_ONCE = 2_000;

/** Gives `items` a few at a time, and lets the event loop serve requests in between. */
export async function* inSlices<T>(items: readonly T[]): AsyncGenerator<T[]> {
  for (let start = 0; start < items.length; start += SLICE_SIZE) {
    if (start > 0) await nextTurn();
    yield items.slice(start, start + SLICE_SIZE);
  }
}

export async function mapInSlices<T, U>(items: readonly T[], convert: (item: T) => U): Promise<U[]> {
  const results: U[] = [];
  for await (const slice of inSlices(items)) results.push(...slice.map(convert));
  return results;
}

/** A merge sort of sorted slices. */
export async function sortInSlices(texts: readonly string[]): Promise<string[]> {
  if (texts.length <= SORTED_AT_ONCE) return texts.toSorted();
  const middle = texts.length >> 1;
  const left = await sortInSlices(texts.slice(0, middle));
  await nextTurn();
  const right = await sortInSlices(texts.slice(middle));
  const merged: string[] = [];
  for (let l = 0, r = 0; merged.length < texts.length; ) {
    if (merged.length % SORTED_AT_ONCE === 0) await nextTurn();
    const takesLeft = r === right.length || (l < left.length && (left[l] as string) <= (right[r] as string));
    merged.push((takesLeft ? left[l++] : right[r++]) as string);
  }
  return merged;
}

/** A response body that asks for each piece only when the last one has been taken. */
export function streamOf(pieces: AsyncGenerator<string>): ReadableStream {
  return new ReadableStream({
    async pull(controller) {
      let piece = await pieces.next();
      while (piece.value === "") piece = await pieces.next();
      if (piece.done) controller.close();
      else controller.enqueue(Buffer.from(piece.value));
    },
  });
}

function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}
