import { writeFileSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { messageOf } from "../src/model/util/errors.ts";
import { build, executableOf } from "./build.ts";
import { BURST } from "./burst.ts";
import { chart } from "./chart.ts";
import { CLUSTER_ROWS } from "./cluster/rows.ts";
import { CPU_ROWS } from "./cpu.ts";
import { MEMORY_ROWS } from "./memory.ts";
import { PEERS } from "./peers.ts";
import { locate, temporaryFolder } from "./process.ts";
import { REPLAY } from "./replay.ts";
import { type Line, markdownTable, type Row } from "./report.ts";
import { SLEEPER_ROWS } from "./sleepers.ts";
import { SOAK } from "./soak.ts";
import type { Settings } from "./stage.ts";
import { WAKE } from "./wake.ts";

const ROWS: Record<string, Row> = {
  ...CPU_ROWS,
  burst: BURST,
  ...MEMORY_ROWS,
  wake: WAKE,
  ...SLEEPER_ROWS,
  replay: REPLAY,
  ...CLUSTER_ROWS,
  soak: SOAK,
};
/** These take minutes each, so they run only when they are named. */
const LONG_ROWS = ["sleepers-50k", "cluster-sleepers", "leader-change", "soak"];
const USUAL_ROWS = Object.keys(ROWS).filter((name) => !LONG_ROWS.includes(name));
const ALWAYS_NEEDED = ["nginx", "h2load", "openssl"];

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

function counts(text: string): number[] {
  return [...new Set(text.split(",").map(count))].sort((one, other) => one - other);
}

const program = new Command("npm run bench --")
  .description("Measures the compiled executable beside the proxies that are installed.")
  .option("--rows <names>", `what to measure; also ${LONG_ROWS.join(", ")}`, namesFrom(ROWS), USUAL_ROWS)
  .option("--peers <names>", "what to compare with; may be empty", namesFrom(PEERS), Object.keys(PEERS))
  .option("--baseline <path-or-commit>", "another build of Rouse to compare with, in the rows that compare proxies")
  .option("--rounds <count>", "runs of each proxy", count, 5)
  .option("--seconds <count>", "the length of a run", count, 3)
  .option("--minutes <count>", "the length of the soak", count, 10)
  .option("--sleepers <counts>", "how many sleeping Services", counts, [2_000, 20_000])
  .option("--chart <path>", "draw the rows that compare proxies, as SVG")
  .option("--executable <path>", "measure this one instead of building dist/rouse")
  .parse();
const options = program.opts<Omit<Settings, "executable"> & { rows: string[]; chart?: string; executable?: string }>();

const lacking = ALWAYS_NEEDED.filter((name) => !locate(name));
if (process.platform !== "linux") program.error("error: the benchmarks read /proc, so they need Linux");
if (lacking.length > 0) program.error(`error: install ${lacking.join(", ")} first`);
// Servers are stopped by `exit` handlers, which would not run if a signal killed this process.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
// Each standalone gateway would otherwise leave a state file in the user's home folder.
process.env.XDG_STATE_HOME = temporaryFolder("rouse-bench-");

const peers = options.peers.filter((name) => locate(name));
const baseline =
  options.baseline === undefined
    ? undefined
    : await executableOf(options.baseline).catch((error) => program.error(`error: --baseline: ${messageOf(error)}`));
const settings = { ...options, peers, baseline, executable: resolve(options.executable ?? (await build())) };
console.log(`${cpus().length} cores of ${cpus()[0]?.model}; load average ${loadavg()[0]?.toFixed(1)}.`);
console.log(`Medians of ${settings.rounds} rounds of ${settings.seconds} s, with the least and greatest in brackets.`);
if (baseline) console.log(`The baseline is ${options.baseline}.`);
for (const name of options.peers) if (!peers.includes(name)) console.log(`${name} is not installed, and is left out.`);

const compared = new Map<string, Line[]>();
for (const name of options.rows) {
  const row = ROWS[name] as Row;
  const missing = row.needs.filter((need) => (need === "root" ? process.getuid?.() !== 0 : !locate(need)));
  console.log(`\n${name}: ${row.title}\n`);
  if (missing.length > 0) {
    console.log(`Skipped: it needs ${missing.join(", ")}.`);
    continue;
  }
  const startedAtMs = performance.now();
  try {
    const lines = await row.measure(settings);
    if (name in CPU_ROWS) compared.set(row.title, lines);
    console.log(`${markdownTable(lines)}\n\nTook ${((performance.now() - startedAtMs) / 1000).toFixed(0)} s.`);
  } catch (error) {
    console.log(`Failed: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
if (options.chart) writeFileSync(options.chart, chart(compared));
process.exit();
