/** Breadth first, and without `start` itself. A Set's iterator also visits what is added on the way. */
export function reachableFrom<T>(start: T, next: (from: T) => Iterable<T> | undefined): Set<T> {
  const found = new Set([start]);
  for (const from of found) for (const other of next(from) ?? []) found.add(other);
  found.delete(start);
  return found;
}
