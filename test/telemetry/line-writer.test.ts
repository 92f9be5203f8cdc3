import { expect, test } from "bun:test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { MAX_BACKLOG_BYTES } from "../../src/telemetry/line-writer.ts";
import { eventually } from "../support/eventually.ts";

const LINE_BYTES = 10_000;
const MANY = Math.ceil((2 * MAX_BACKLOG_BYTES) / LINE_BYTES);

/** Logs `count` lines into a pipe, and resolves once that is done. Nothing reads the pipe before `read`. */
async function logUnread(count, then) {
  const script = `
    import { createLogger } from ${JSON.stringify(`${import.meta.dir}/../../src/telemetry/logger.ts`)};
    const logger = createLogger({ level: "info" });
    for (let n = 0; n < ${count}; n++) logger.info("line", { n, filler: "x".repeat(${LINE_BYTES}) });
    console.log(process.pid + " logged");
    ${then}`;
  // The log goes to a reader that waits for a word on descriptor 4, and standard output to descriptor 3.
  const pipeline = '{ "$0" -e "$1" </dev/null 2>&1 >&3; echo exited >&3; } 4<&- | { read -r word <&4; $word; }';
  const child = spawn("sh", ["-c", `exec 3>&2 4<&0; ${pipeline}`, process.execPath, script]);
  const heard = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].on("data", (bytes) => {
      heard[name] += bytes;
    });
  }
  const hears = (name, word) => eventually(() => expect(heard[name].includes(word)).toBe(true));
  await hears("stderr", "logged");
  async function read(command = "cat") {
    child.stdin.end(`${command}\n`);
    await once(child, "close");
    return heard.stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  }
  return { pid: Number.parseInt(heard.stderr, 10), hears, read };
}

test.concurrent("a reader that is behind holds nothing up, and then gets every line in order", async () => {
  const log = await logUnread(100, "process.exit(0)");
  expect((await log.read()).map(({ n }) => n)).toEqual([...Array(100).keys()]);
});

test.concurrent("lines that waited are written while the process runs, with no new line to push them", async () => {
  const log = await logUnread(100, 'process.on("SIGTERM", () => process.exit(0)); setTimeout(() => {}, 60_000)');
  const lines = log.read();
  await log.hears("stdout", '"n":99,');
  process.kill(log.pid);
  expect(await lines).toHaveLength(100);
});

test.concurrent("past the bound the oldest lines are dropped and counted, and the last ones are kept", async () => {
  const lines = await (await logUnread(MANY, "process.exit(0)")).read();
  const gaps = lines.filter(({ msg }) => msg === "log lines dropped");
  expect(gaps).toMatchObject([{ level: "warn", lines: MANY - (lines.length - 1) }]);
  expect(lines.at(-1).n).toBe(MANY - 1);
});

test.concurrent("a reader that never comes back does not keep the process from exiting", async () => {
  const log = await logUnread(100, "process.exit(0)");
  await log.hears("stderr", "exited");
  expect(await log.read("head -n 1")).toMatchObject([{ n: 0 }]);
});
