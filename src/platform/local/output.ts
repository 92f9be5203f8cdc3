import type { Readable } from "node:stream";
import { printable } from "../../model/util/printable.ts";
import { CRASH_OUTPUT } from "../../model/workload/instance.ts";

const MAX_LINE_LENGTH = 16_384;
/** A process that prints faster than this is made to wait, as by a slow terminal, so that requests get their turn. */
const LINES_PER_PAUSE = 200;
/** A line longer than this counts as several towards the next pause. */
const ORDINARY_LINE_LENGTH = 256;
export const OUTPUT_PAUSE_MS = 10;

/** Calls `onLine`, which must not throw, with each line, made safe for a terminal. A very long line comes in pieces. */
export async function readLines(
  stream: Readable,
  onLine: (line: string) => void,
  pause: () => Promise<void>,
): Promise<void> {
  let pending = "";
  let count = 0;
  try {
    for await (const text of stream.setEncoding("utf8")) {
      const lines = (pending + text).split(/\r?\n/);
      pending = lines.pop() ?? "";
      for (; pending.length > MAX_LINE_LENGTH; pending = pending.slice(MAX_LINE_LENGTH)) {
        lines.push(pending.slice(0, MAX_LINE_LENGTH));
      }
      for (const line of lines) {
        const shown = sanitize(line);
        onLine(shown);
        count += Math.max(1, Math.max(line.length, shown.length) / ORDINARY_LINE_LENGTH);
        for (; count >= LINES_PER_PAUSE; count -= LINES_PER_PAUSE) await pause();
      }
    }
  } catch {
    // The pipe was closed from our side.
  }
  if (pending) onLine(sanitize(pending));
}

/** Drops colours and other escape sequences, and spells out what could still move the cursor or reorder text. */
function sanitize(line: string): string {
  return printable(Bun.stripANSI(line));
}

/** The end of a process's output, which is what explains a crash. */
export class OutputTail {
  readonly #lines: string[] = [];

  add(line: string): void {
    if (this.#lines.push(line) > CRASH_OUTPUT.lines) this.#lines.shift();
  }

  toString(): string {
    return this.#lines.join("\n").trim().slice(-CRASH_OUTPUT.characters);
  }
}
