import { CommanderError } from "commander";
import { createProgram } from "./cli/program.ts";
import { messageOf, UsageError, UserError } from "./model/util/errors.ts";
import { printableLines } from "./model/util/printable.ts";
import { LineWriter } from "./telemetry/line-writer.ts";

const EXIT_FAILURE = 1;
const EXIT_USAGE = 2;

function describeFailure(error: unknown): string {
  if (error instanceof UserError) return error.message;
  const stack = (error instanceof Error && error.stack) || "";
  if (process.env.ROUSE_DEBUG && stack) return stack;
  // Name the innermost frame. It is often enough to find a bug that cannot be reproduced with ROUSE_DEBUG.
  const place = /^\s+at (.+)/m.exec(stack)?.[1];
  return `unexpected error${place ? ` in ${place}` : ""}: ${messageOf(error)} (ROUSE_DEBUG=1 shows more)`;
}

/** Exits at once, since listeners that a command opened before it failed would keep the process alive. */
function fail(error: unknown): never {
  // Commander has already printed its message, or the help that was asked for.
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : EXIT_USAGE);
  new LineWriter(process.stderr).write(`rouse: ${printableLines(describeFailure(error))}`);
  process.exit(error instanceof UsageError ? EXIT_USAGE : EXIT_FAILURE);
}

// A failed write to standard output must not end a gateway. A closed pipe (`rouse get routes | head`) is not an error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") process.exitCode = EXIT_FAILURE;
});
process.on("uncaughtException", fail).on("unhandledRejection", fail);

await createProgram().parseAsync().catch(fail);
