import { expect, test } from "bun:test";
import { printable } from "../../src/model/util/printable.ts";

const HOSTILE = "a\u001b[2Jb\r\nc\u009bd\u202ee\u007f";
const SCRIPT = `
  import { createLogger } from ${JSON.stringify(`${import.meta.dir}/../../src/telemetry/logger.ts`)};
  const logger = createLogger({ level: "info" });
  logger.debug("hidden");
  logger.warn("instance crashed", { revision: "hello", output: ${JSON.stringify(HOSTILE)}, code: 3, absent: undefined });
  logger.info("100%s plain");
  process.exit(0);`;

test.each([
  ["plain text, tabs and other scripts stay", "día\t日本 👩‍🚀", "día\t日本 👩‍🚀"],
  ["escapes, line ends and overrides are spelled out", HOSTILE, "a\\u001b[2Jb\\u000d\\nc\\u009bd\\u202ee\\u007f"],
])("printable: %s", (_, text, shown) => expect(printable(text)).toBe(shown));

test("into a pipe, the log is one JSON object a line, with no raw control character", () => {
  const { stdout, stderr } = Bun.spawnSync([process.execPath, "-e", SCRIPT]);
  const lines = String(stderr).trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toEqual([
    { level: "warn", time: expect.any(String), msg: "instance crashed", revision: "hello", output: HOSTILE, code: 3 },
    { level: "info", time: expect.any(String), msg: "100%s plain" },
  ]);
  expect(lines.join("")).toMatch(/^[ -~]+$/);
  expect(String(stdout)).toBe("");
});

test("on a terminal, the log is readable lines", async () => {
  let shown = "";
  const { promise: closed, resolve: exit } = Promise.withResolvers();
  const data = (_, bytes) => {
    shown += Buffer.from(bytes);
  };
  Bun.spawn([process.execPath, "-e", SCRIPT], { env: { NO_COLOR: "1" }, terminal: { data, exit } });
  await closed;
  expect(shown.replace(/^\d\d:\d\d:\d\d /gm, "").split("\r\n")).toEqual([
    'WARN  instance crashed revision=hello output="a\\u001b[2Jb\\r\\nc\\u009bd\\u202ee\\u007f" code=3',
    "INFO  100%s plain",
    "",
  ]);
});
