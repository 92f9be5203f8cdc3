/** Appends to a list that holds at most `most` items, and drops the oldest to make room. */
export function keepLatest<T>(list: T[], item: T, most: number): void {
  if (list.push(item) > most) list.shift();
}
