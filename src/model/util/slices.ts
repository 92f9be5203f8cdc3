const SLICE_SIZE = 200;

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

/** For a loop whose steps differ in cost. Await the result at each step, giving it the step's share of one slice. */
export function pacer(): (cost: number) => Promise<void> | undefined {
  let spent = 0;
  return (cost) => {
    spent += cost;
    if (spent < 1) return undefined;
    spent = 0;
    return nextTurn();
  };
}

export async function filterInSlices<T>(items: readonly T[], wanted: (item: T) => boolean): Promise<T[]> {
  const results: T[] = [];
  for await (const slice of inSlices(items)) results.push(...slice.filter(wanted));
  return results;
}

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}
