// Replays a trace of requests under each policy, and prints its cold starts and instance-minutes.
// See docs/reference/cold-starts.md.
import { Command, InvalidArgumentError } from "commander";
import { messageOf } from "../src/model/util/errors.ts";
import { arrivalsOf, parseTrace, type Trace } from "./trace/file.ts";
import { replay, specWith } from "./trace/simulation.ts";

const POLICIES = {
  default: {},
  "fixed-10m": { "autoscaling.knative.dev/window": "10m" },
  "fixed-30m": { "autoscaling.knative.dev/window": "30m" },
  predict: { "rouse.dev/predict": "true" },
};

const command = new Command("bench/trace.ts")
  .argument("<file>", "a CSV file with the columns function, trigger, and one count of requests for each minute")
  .option("--seed <number>", "chooses the arrivals inside each minute", wholeNumber, 1)
  .option("--whole-minutes", "every request arrives as its minute begins")
  .parse();
const [file] = command.args;
const trace = await read(file);

const totals = Object.entries(POLICIES).map(([name, annotations]) => ({
  name,
  spec: specWith(annotations),
  coldStarts: 0,
  instanceMs: 0,
}));
for (const row of trace.rows) {
  const arrivals = arrivalsOf(row, command.opts());
  for (const total of totals) {
    const { coldStarts, instanceMs } = replay(total.spec, arrivals, trace.minutes * 60_000);
    total.coldStarts += coldStarts;
    total.instanceMs += instanceMs;
  }
}
const policies = totals.map(({ name, coldStarts, instanceMs }) => [
  name,
  { coldStarts, instanceMinutes: Math.round(instanceMs / 6_000) / 10 },
]);
console.log(JSON.stringify({ policies: Object.fromEntries(policies) }));

async function read(path: string): Promise<Trace> {
  try {
    return parseTrace(await Bun.file(path).bytes());
  } catch (error) {
    return command.error(`error: ${path}: ${messageOf(error)}`);
  }
}

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Write a whole number of at most 9 digits.");
  return Number(text);
}
