import { isatty } from "node:tty";
import pino from "pino";
import type { LogFields, Logger } from "../model/logger.ts";
import type { LogLevel } from "./log-levels.ts";
import { printable } from "./printable.ts";

const STDERR = 2;
/** While writes fail, lines beyond this are dropped. */
const MAX_UNWRITTEN_BYTES = 4 * 1024 * 1024;
const DIM = 2;
const LEVEL_STYLES: Record<LogLevel, number> = { debug: DIM, info: 36, warn: 33, error: 31 };

type Entry = LogFields & { level: LogLevel; time: string; msg: string };

/** Writes to standard error: readable lines on a terminal, and otherwise one JSON object a line. */
export function createLogger({ level }: { level: LogLevel }): Logger {
  const format = isatty(STDERR) ? (json: string) => readable(JSON.parse(json)) : printable;
  const log = pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: (line) => `${format(line.trimEnd())}\n` },
    },
    // Synchronous, so that the last lines before an exit are never lost.
    pino.destination({ fd: STDERR, sync: true, maxLength: MAX_UNWRITTEN_BYTES }).on("error", ignoreWriteError),
  );
  return {
    debug: (message, fields = {}) => log.debug(fields, message),
    info: (message, fields = {}) => log.info(fields, message),
    warn: (message, fields = {}) => log.warn(fields, message),
    error: (message, fields = {}) => log.error(fields, message),
  };
}

/** A full disk or a closed terminal must not stop the traffic, and there is nowhere left to report it. */
function ignoreWriteError(): void {}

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
