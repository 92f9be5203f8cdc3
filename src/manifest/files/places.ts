import { LineCounter } from "yaml";
import type { Diagnostic } from "../diagnostic.ts";
import { type Finding, formatPath } from "../findings.ts";
import { nearest, type Tree } from "./tree.ts";

/** The most errors, and the most warnings, that are listed for one file. */
const MAX_LISTED = 1_000;

/** A message about one place in a document. */
export interface Placed {
  offset: number;
  field?: string;
  message: string;
}

export function place({ path, message }: Finding, tree: Tree): Placed {
  return { offset: nearest(tree, path).offset, field: formatPath(path) || undefined, message };
}

/** The errors, or the warnings, of one file. */
export class PlacedList {
  readonly #listed: Placed[] = [];
  #count = 0;

  /** Takes those of the file's next document, which begins at `start`. */
  add(placed: readonly Placed[], start: number): void {
    if (placed.length === 0) return;
    this.#count += placed.length;
    for (const each of placed.toSorted((a, b) => a.offset - b.offset).slice(0, MAX_LISTED - this.#listed.length)) {
      this.#listed.push({ ...each, offset: start + each.offset });
    }
  }

  /** Turns offsets into lines and columns. */
  diagnostics(file: string, text: string): Diagnostic[] {
    const last = this.#listed.at(-1);
    if (!last) return [];
    const lines = new LineCounter();
    lines.addNewLine(0);
    for (let end = text.indexOf("\n"); end >= 0 && end < last.offset; end = text.indexOf("\n", end + 1)) {
      lines.addNewLine(end + 1);
    }
    const listed = this.#listed.map(({ offset, ...rest }): Diagnostic => {
      const { line, col } = lines.linePos(offset);
      return { file, line, column: col, ...rest };
    });
    const more = this.#count - listed.length;
    return more > 0 ? [...listed, { file, message: `${more} more are not listed` }] : listed;
  }
}
