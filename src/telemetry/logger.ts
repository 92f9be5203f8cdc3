import pino from "pino";
import type { LogFields, Logger } from "../model/logger.ts";
import { printable } from "../model/util/printable.ts";
import { LineWriter } from "./line-writer.ts";
import type { LogLevel } from "./log-levels.ts";

const DIM = 2;
const LEVEL_STYLES: Record<LogLevel, number> = { debug: DIM, info: 36, warn: 33, error: 31 };

type Entry = LogFields & { level: LogLevel; time: string; msg: string };

/** All loggers share one writer, so that their lines stay whole and in order. */
let stderr: LineWriter | undefined;

/** Writes to standard error: readable lines on a terminal, and otherwise one JSON object a line. */
export function createLogger({ level }: { level: LogLevel }): Logger {
  const format = process.stderr.isTTY ? (json: string) => readable(JSON.parse(json)) : printable;
  stderr ??= new LineWriter(process.stderr, (lines) =>
    format(JSON.stringify({ level: "warn", time: new Date(), lines, msg: "log lines dropped" })),
  );
  const log = pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write: (line) => stderr?.write(format(line.trimEnd())) },
  );
  return {
    debug: (message, fields = {}) => log.debug(fields, message),
    info: (message, fields = {}) => log.info(fields, message),
    warn: (message, fields = {}) => log.warn(fields, message),
    error: (message, fields = {}) => log.error(fields, message),
  };
}

function readable({ level, time, msg, ...fields }: Entry): string {
  return [
    styled(DIM, new Date(time).toTimeString().slice(0, 8)),
    styled(LEVEL_STYLES[level], level.toUpperCase().padEnd(5)),
    printable(msg),
    ...Object.entries(fields).map(([name, value]) => styled(DIM, `${name}=`) + printable(quoted(String(value)))),
  ].join(" ");
}

function quoted(value: string): string {
  return /^[^\s"]+$/.test(value) ? value : JSON.stringify(value);
}

function styled(style: number, text: string): string {
  return process.env.NO_COLOR ? text : `\u001b[${style}m${text}\u001b[0m`;
}
