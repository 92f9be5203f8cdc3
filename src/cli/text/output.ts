// Text from workloads, manifests and clusters may hold control characters, so these functions escape every line.
import { printable } from "../../model/util/printable.ts";

/** Resolves once a slow pipe has taken the lines. */
export function print(lines: readonly string[], stream: NodeJS.WriteStream = process.stdout): Promise<unknown> {
  return new Promise((resolve) => stream.write(lines.map((line) => `${printable(line)}\n`).join(""), resolve));
}

/** Writes to standard error, because standard output is kept for the answer. */
export function note(line: string): void {
  print([line], process.stderr);
}

export function warn(line: string): void {
  note(`warning: ${line}`);
}
