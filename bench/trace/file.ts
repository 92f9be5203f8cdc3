// Reads a trace in the shape of the Azure Functions Trace 2019: a row for each function, and a column for each minute.
import { parse } from "csv-parse/sync";
import { seededRandom } from "../../test/support/seeded-random.ts";

/** More arrivals than this leave no second of their minute empty, so they would only slow the replay. */
const MOST_ARRIVALS_A_MINUTE = 600;

export interface TraceRow {
  name: string;
  timer: boolean;
  /** Requests in each minute. */
  counts: number[];
}

export interface Trace {
  minutes: number;
  rows: TraceRow[];
}

interface CsvLine {
  record: string[];
  info: { lines: number };
}

/** Throws an error that names the line at fault. */
export function parseTrace(bytes: Uint8Array): Trace {
  const [header, ...lines]: CsvLine[] = parse(Buffer.from(bytes), {
    bom: true,
    trim: true,
    info: true,
    delimiter: [",", ";", "\t"],
    record_delimiter: ["\r\n", "\n", "\r"],
    skip_records_with_empty_values: true,
    relax_column_count: true,
  });
  if (!header) throw new Error("the file is empty");
  const minutes = readHeader(header);
  if (lines.length === 0) throw faultIn(header, "no function follows the header");
  return { minutes: minutes.length, rows: lines.map((line) => readRow(line, minutes)) };
}

/** In milliseconds from the trace's beginning, in order. They depend on no other row, so a file can be cut in parts. */
export function arrivalsOf(row: TraceRow, { seed, wholeMinutes }: { seed: number; wholeMinutes?: boolean }): number[] {
  const random = seededRandom(Bun.hash.xxHash32(row.name, seed));
  const timerMs = Math.floor(random() * 60) * 1_000;
  const offsetMs = (): number => (wholeMinutes ? 0 : row.timer ? timerMs : Math.floor(random() * 60_000));
  return row.counts.flatMap((count, minute) => {
    const offsets = Array.from({ length: Math.min(count, MOST_ARRIVALS_A_MINUTE) }, offsetMs);
    return offsets.sort((one, other) => one - other).map((offset) => minute * 60_000 + offset);
  });
}

function readHeader(line: CsvLine): number[] {
  const [name, trigger, ...columns] = line.record;
  if (name?.toLowerCase() !== "function" || trigger?.toLowerCase() !== "trigger" || columns.length === 0)
    throw faultIn(line, 'the header must be "function,trigger," and then the number of each minute');
  return columns.map((text, index) => {
    if (/^\d+$/.test(text) && Number(text) === Number(columns[0]) + index) return Number(text);
    throw faultIn(line, `column ${index + 3} is ${JSON.stringify(text)}, but minutes must be numbered one by one`);
  });
}

function readRow(line: CsvLine, minutes: readonly number[]): TraceRow {
  const [name = "", trigger = "", ...cells] = line.record;
  if (cells.length !== minutes.length)
    throw faultIn(line, `it has ${line.record.length} columns, and the header has ${minutes.length + 2}`);
  if (/^(grand )?totals?$/i.test(name)) throw faultIn(line, "it is a total, not a function; remove it");
  const counts = cells.map((text, index) => {
    if (/^\d+(\.0*)?$/.test(text.trim())) return Number(text);
    throw faultIn(line, `minute ${minutes[index]} has ${JSON.stringify(text)}, which is not a count of requests`);
  });
  return { name: name.trim(), timer: trigger.trim().toLowerCase() === "timer", counts };
}

function faultIn({ info }: CsvLine, message: string): Error {
  return new Error(`line ${info.lines}: ${message}`);
}
