import { expect, test } from "bun:test";
import { join } from "node:path";
import { arrivalsOf, parseTrace } from "../../bench/trace/file.ts";
import { REQUEST_MS, replay, START_MS, specWith } from "../../bench/trace/simulation.ts";
import { PredictingGateway } from "../revision/predicting-gateway.ts";
import { tempFolder } from "../support/temp-folder.ts";

const MINUTES = Array.from({ length: 120 }, (_, minute) => minute);
const LINES = [
  ["function", "trigger", ...MINUTES.map((minute) => minute + 480)],
  ["report", "timer", ...MINUTES.map((minute) => Number(minute % 20 === 0))],
  ["shop", "http", ...MINUTES.map((minute) => ([3, 4, 9, 30, 100].includes(minute) ? 3 : 0))],
];
const CLEAN = LINES.map((line) => `${line}\n`).join("");
const parse = (text) => parseTrace(Buffer.from(text));

async function run(text, ...flags) {
  using folder = tempFolder();
  if (text !== undefined) folder.write("trace.csv", text);
  const script = join(import.meta.dir, "../../bench/trace.ts");
  const { stdout, stderr, exitCode } = await Bun.$`${process.execPath} ${script} trace.csv ${flags}`
    .cwd(folder.path)
    .nothrow()
    .quiet();
  return { out: `${stdout}`, error: `${stderr}`, exitCode };
}

test("it prints the cost of each policy", async () => {
  const { out } = await run(`${LINES[0]}\n${LINES[1]}\n`, "--whole-minutes");
  // A cold request keeps its instance for the start, its own time, and the window.
  expect(JSON.parse(out)).toEqual({
    policies: {
      default: { coldStarts: 6, instanceMinutes: 6.2 },
      "fixed-10m": { coldStarts: 6, instanceMinutes: 60.2 },
      "fixed-30m": { coldStarts: 1, instanceMinutes: 120 },
      predict: { coldStarts: 2, instanceMinutes: 41.7 },
    },
  });
});

test("a bad or missing file gets one line of error, and no figures", async () => {
  const failed = (pattern) => ({ out: "", error: expect.stringMatching(pattern), exitCode: 1 });
  expect(await run(`${CLEAN}late,http,1\n`)).toEqual(failed(/^error: trace.csv: line 4: .*\n$/));
  expect(await run(undefined)).toEqual(failed(/^error: trace.csv: .*no such file.*\n$/));
});

test.each([
  ["a byte order mark", `\uFEFF${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["mixed line ends", CLEAN.replace("\n", "\r\n")],
  ["quoted fields", CLEAN.replaceAll(/[^,\n]+/g, '"$&"')],
  ["all of those", `\uFEFF${CLEAN.replaceAll(/[^,\n]+/g, '"$&"').replaceAll("\n", "\r\n")}\r\n`],
  ["semicolons", CLEAN.replaceAll(",", ";")],
  ["tabs", CLEAN.replaceAll(",", "\t")],
  ["blank lines", `\n${CLEAN.replace("\n", "\n \n")}\n\n`],
  ["no last line end", CLEAN.trim()],
  ["spaces and capitals", CLEAN.replaceAll(",", " , ").replace("timer", "Timer").replace("function", "Function")],
])("a file with %s reads as a clean one does", (_, text) => {
  expect(parse(text)).toEqual(parse(CLEAN));
});

test.each([
  ["", "the file is empty"],
  ["function,trigger,1\n", "line 1: no function follows the header"],
  ["a,timer,1\nb,http,2\n", 'line 1: the header must be "function,trigger,"'],
  ["function,trigger,1,3\na,http,0,0\n", 'line 1: column 4 is "3"'],
  ["function,trigger,1,2\n\na,http,0\n", "line 3: it has 3 columns, and the header has 4"],
  ["function,trigger,1,2\r\na,http,0,0\r\nb,http,0,-1\r\n", 'line 3: minute 2 has "-1"'],
  ["function,trigger,1,2\na,http,,1\n", 'line 2: minute 1 has ""'],
  ["function,trigger,1,2\na,http,0.5,1\n", 'line 2: minute 1 has "0.5"'],
  ["function,trigger,1\na,http,1\nTotal,,1\n", "line 3: it is a total"],
  ['function,trigger,1\na,"http"x,1\n', "line 2"],
])("%j is refused", (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

test("a timer's requests come at one second of their minutes, and others anywhere in theirs", () => {
  const [timer, http] = parse(CLEAN).rows.map((row) => arrivalsOf(row, { seed: 1 }));
  expect([timer, http].map((arrivals) => new Set(arrivals.map((atMs) => atMs % 60_000)).size)).toEqual([1, 15]);
  expect([...new Set(http.map((atMs) => Math.floor(atMs / 60_000)))]).toEqual([3, 4, 9, 30, 100]);
});

test.each(parse(CLEAN).rows.flatMap((row) => [true, false].map((predict) => [row.name, predict, row])))(
  "for %s with predict %p, the replay agrees with a whole revision",
  async (_, predict, row) => {
    const [arrivals, endMs] = [arrivalsOf(row, { seed: 1 }), 120 * 60_000];
    const gateway = new PredictingGateway({ predict: predict || undefined, startMs: START_MS });
    const { clock, workload } = gateway;
    const beginMs = clock.nowMs();
    const waitedFor = new Set();
    for (const atMs of arrivals) {
      await clock.advance(beginMs + atMs - clock.nowMs());
      if (!gateway.send("app-1", { durationMs: REQUEST_MS })) continue;
      await clock.advance(20);
      waitedFor.add(workload.started);
    }
    await clock.advance(beginMs + endMs - clock.nowMs());
    const changes = [...workload.writes, { atMs: clock.nowMs() }];
    const instanceMs = workload.writes.reduce((sum, it, at) => sum + it.replicas * (changes[at + 1].atMs - it.atMs), 0);

    const cost = replay(specWith({ "rouse.dev/predict": `${predict}` }), arrivals, endMs);
    expect(cost.coldStarts).toBe(waitedFor.size);
    expect(cost.instanceMs / instanceMs).toBeCloseTo(1, 2);
  },
);
