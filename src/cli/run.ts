import { type Command, InvalidArgumentError } from "commander";
import { addGatewayOptions, addStandaloneOptions } from "./options/serve.ts";
import type { RunOptions } from "./run/run.ts";

const EXAMPLES = `
The program must listen on the port in $PORT. In its arguments, $(PORT) stands for that port too.

Examples:
  rouse run -- node server.js
  rouse run --window 10s -- python3 -m http.server '$(PORT)'
  rouse run --concurrency 1 --max-scale 4 --listen 127.0.0.1:3000 -- ./worker`;

export function registerRun(program: Command): void {
  const command = program
    .command("run")
    .description("put one local program behind scale-to-zero, with no YAML")
    .usage("[options] -- <command...>")
    .argument("<command...>", "the program and its arguments")
    .passThroughOptions()
    .option("--name <name>", "the service's name", "app")
    .option("--window <duration>", "how long after the last request it sleeps (default: 60s)")
    .option("--concurrency <count>", "the most requests that one process gets at once (default: no limit)")
    .option("--min-scale <count>", "the fewest processes (default: 0)")
    .option("--max-scale <count>", "the most processes (default: no limit)")
    .option("--annotation <name=value>", "any revision annotation; may be repeated", collectAnnotation);
  addStandaloneOptions(addGatewayOptions(command))
    .addHelpText("after", EXAMPLES)
    .action(async (words: string[], options: RunOptions) => {
      const { runProgram } = await import("./run/run.ts");
      await runProgram(words, options, (message) => command.error(`error: ${message}`));
    });
}

function collectAnnotation(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError("Expected NAME=VALUE.");
  return { ...earlier, [name]: value };
}
