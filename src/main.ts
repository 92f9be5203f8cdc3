import { CommanderError } from "commander";
import { createProgram } from "./cli/program.ts";
import { messageOf, UserError } from "./model/errors.ts";
import { printableLines } from "./telemetry/printable.ts";

const EXIT_FAILURE = 1;
const EXIT_USAGE = 2;

function describeFailure(error: unknown): string {
  if (error instanceof UserError) return error.message;
  if (process.env.ROUSE_DEBUG && error instanceof Error && error.stack) return error.stack;
  return `unexpected error: ${messageOf(error)} (ROUSE_DEBUG=1 shows where)`;
}

// A reader that has seen enough, as in `rouse get routes | head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await createProgram().parseAsync();
} catch (error) {
  // Commander has already printed its message, or the help that was asked for.
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : EXIT_USAGE);
  process.stderr.write(`rouse: ${printableLines(describeFailure(error))}\n`);
  // Listeners that a command opened before it failed would keep the process alive.
  process.exit(EXIT_FAILURE);
}
