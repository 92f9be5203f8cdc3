import { nextTurn } from "../src/telemetry/slices.ts";

const SORTED_AT_ONCE = 2_000;

/** A merge sort of sorted slices, which lets the event loop serve requests in between. */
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
