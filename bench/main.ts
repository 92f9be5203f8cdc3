import { cpus, loadavg } from "node:os";
import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { CPU_ROWS } from "./cpu.ts";
import { MEMORY_ROWS } from "./memory.ts";
import { PEERS } from "./peers.ts";
import { locate, run } from "./process.ts";
import { markdownTable, type Row } from "./report.ts";

const ROWS: Record<string, Row> = { ...CPU_ROWS, ...MEMORY_ROWS };
const ALWAYS_NEEDED = ["nginx", "h2load", "openssl"];
const ROOT = resolve(import.meta.dir, "..");

function namesFrom(known: object): (text: string) => string[] {
  return (text) => {
    const names = text.split(",").filter((name) => name !== "");
    if (names.every((name) => name in known)) return names;
    throw new InvalidArgumentError(`Choose from ${Object.keys(known).join(", ")}.`);
  };
}

function count(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number above 0.");
}

async function build(): Promise<string> {
  process.chdir(ROOT);
  await run([process.execPath, "scripts/build.ts"]);
  return "dist/rouse";
}

const program = new Command("npm run bench --")
  .description("Measures the compiled executable beside the proxies that are installed.")
  .option("--rows <names>", "what to measure", namesFrom(ROWS), Object.keys(ROWS))
  .option("--peers <names>", "what to compare with; may be empty", namesFrom(PEERS), Object.keys(PEERS))
  .option("--rounds <count>", "runs of each proxy", count, 5)
  .option("--seconds <count>", "the length of a run", count, 3)
  .option("--executable <path>", "measure this one instead of building dist/rouse")
  .parse();
const options = program.opts<{
  rows: string[];
  peers: string[];
  rounds: number;
  seconds: number;
  executable?: string;
}>();

const lacking = ALWAYS_NEEDED.filter((name) => !locate(name));
if (process.platform !== "linux") program.error("error: the benchmarks read /proc, so they need Linux");
if (lacking.length > 0) program.error(`error: install ${lacking.join(", ")} first`);
// Servers are stopped on exit, which a signal would skip.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const peers = options.peers.filter((name) => locate(name));
const settings = { ...options, peers, executable: resolve(options.executable ?? (await build())) };
console.log(`${cpus().length} cores of ${cpus()[0]?.model}; load average ${loadavg()[0]?.toFixed(1)}.`);
console.log(`Medians of ${settings.rounds} rounds of ${settings.seconds} s, with the least and greatest in brackets.`);
for (const name of options.peers) if (!peers.includes(name)) console.log(`${name} is not installed, and is left out.`);

for (const name of options.rows) {
  const row = ROWS[name] as Row;
  const missing = row.needs.filter((need) => !locate(need));
  console.log(`\n${name}: ${row.title}\n`);
  console.log(
    missing.length > 0 ? `Skipped: it needs ${missing.join(", ")}.` : markdownTable(await row.measure(settings)),
  );
}
