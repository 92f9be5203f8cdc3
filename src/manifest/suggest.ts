import { distance } from "fastest-levenshtein";

const MAX_TYPOS = 2;

/** A hint that names the known word nearest to a misspelt one, or undefined if none is near. */
export function didYouMean(word: string, known: readonly string[]): string | undefined {
  const plain = (text: string): string => text.toLowerCase().replace(/[-_\s]/g, "");
  const [nearest] = known
    .filter((candidate) => Math.abs(candidate.length - word.length) <= 2 * MAX_TYPOS)
    .map((candidate) => ({ candidate, typos: distance(plain(word), plain(candidate)) }))
    .filter(({ candidate, typos }) => typos <= Math.min(MAX_TYPOS, candidate.length / 2))
    .sort((a, b) => a.typos - b.typos);
  return nearest && `did you mean "${nearest.candidate}"?`;
}
