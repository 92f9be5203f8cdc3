import { printable } from "../../model/util/printable.ts";

export type Row = (string | number)[];

/** Aligns rows in columns. An empty cell shows as a dash, so that `awk` counts the same fields in every line. */
export function table(rows: Row[]): string[] {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell)) || "-"));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** Aligned `Label: value` lines, without those that have no value. A value of several lines stays in its column. */
export function fields(values: Record<string, string | undefined>): string[] {
  const entries = Object.entries(values).filter((entry): entry is [string, string] => Boolean(entry[1]));
  const width = Math.max(...entries.map(([label]) => label.length)) + 3;
  return entries.flatMap(([label, value]) =>
    value
      .trimEnd()
      .split("\n")
      .map((line, index) => (index === 0 ? `${label}:` : "").padEnd(width) + line),
  );
}

/** A titled, indented table after an empty line; nothing if there are no rows. */
export function section(title: string, header: Row, rows: Row[]): string[] {
  return rows.length === 0 ? [] : ["", `${title}:`, ...table([header, ...rows]).map((line) => `  ${line}`)];
}
