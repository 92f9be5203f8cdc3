import type { Settings } from "./stage.ts";

export const KIB = 1024;
export const MIB = 1024 * KIB;

/** One line of a result table, by column. */
export type Line = Record<string, string>;

export interface Row {
  title: string;
  /** The programs that it needs beside the workload's, and "root" if it needs that. */
  needs: string[];
  measure(settings: Settings): Promise<Line[]>;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}

/** The median, with the least and the greatest in brackets. */
export function spread(values: number[], digits: number): string {
  const [middle, least, greatest] = [median(values), Math.min(...values), Math.max(...values)].map((value) =>
    value.toFixed(digits),
  );
  return values.length > 1 ? `${middle} (${least}-${greatest})` : `${middle}`;
}

export function verdict(target: string, isMet: boolean): string {
  return `${target}: ${isMet ? "met" : "missed"}`;
}

export function markdownTable(lines: Line[]): string {
  const columns = [...new Set(lines.flatMap((line) => Object.keys(line)))];
  const widthOf = (column: string): number =>
    Math.max(column.length, ...lines.map((line) => line[column]?.length ?? 0));
  const format = (cell: (column: string) => string): string =>
    `| ${columns.map((column) => cell(column).padEnd(widthOf(column))).join(" | ")} |`;
  const heading = [format((column) => column), format((column) => "-".repeat(widthOf(column)))];
  return [...heading, ...lines.map((line) => format((column) => line[column] ?? ""))].join("\n");
}
