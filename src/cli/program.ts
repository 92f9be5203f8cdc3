import { Command } from "commander";
import { printableLines } from "../model/util/printable.ts";
import { VERSION } from "../version.ts";
import { registerCheck } from "./check.ts";
import { registerDashboard } from "./dashboard.ts";
import { registerDescribe } from "./describe.ts";
import { registerExplain } from "./explain.ts";
import { registerGet } from "./get.ts";
import { registerInstall } from "./install.ts";
import { registerRun } from "./run.ts";
import { registerServe } from "./serve.ts";
import { registerUninstall } from "./uninstall.ts";
import { registerWake } from "./wake.ts";

const EXAMPLES = `
Examples:
  rouse run -- node server.js     put one program behind scale-to-zero
  rouse serve -f services/        run Knative Service YAML as local processes
  rouse describe hello            ask why a service is slow or down

Exit status: 0 on success, 1 on failure, 2 for a mistake in the command line.`;

/** Every command is registered on each start, so a command's file loads what is heavy only inside its action. */
export function createProgram(): Command {
  const program = new Command("rouse")
    .description("A scale-to-zero gateway: it holds a request, wakes the workload, and puts it back to sleep.")
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(printableLines(text.replace(/^error:/, "rouse:"))) })
    .addHelpText("after", EXAMPLES);
  registerServe(program);
  registerRun(program);
  registerCheck(program);
  registerInstall(program);
  registerUninstall(program);
  registerGet(program);
  registerDescribe(program);
  registerExplain(program);
  registerDashboard(program);
  registerWake(program);
  return program;
}
