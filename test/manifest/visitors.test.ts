import { expect, test } from "bun:test";
import { workloadSettings } from "../../src/manifest/settings.ts";
import { summarize } from "../../src/manifest/summary.ts";
import { formatSummary } from "../../src/manifest/summary-text.ts";
import { CONTEXT } from "./support.ts";

function read(name, text) {
  const { settings, errors, warnings } = workloadSettings(
    { metadata: { annotations: { "rouse.dev/scale": "true", [`rouse.dev/${name}`]: text } } },
    CONTEXT,
  );
  expect(errors).toEqual([]);
  expect(warnings.filter(({ reason }) => reason !== "InvalidValue")).toEqual([]);
  return { ...settings, problems: warnings.map(({ message }) => message) };
}

test.each([
  ["2s", 2_000],
  ["0", 0],
  [" 500MS\r\n", 500],
])("a waiting page after %j", (text, waitingPageMs) => {
  expect(read("waiting-page", text)).toMatchObject({ waitingPageMs, problems: [] });
});

test.each(["2", "true", "-1s", "2h", ""])("a waiting page after %j is named and left out", (text) => {
  const { waitingPageMs, problems } = read("waiting-page", text);
  expect([waitingPageMs, problems]).toEqual([undefined, [expect.stringContaining(`"${text}" is not valid; write`)]]);
});

test("lists may have spaces, lines and repeats, and agents any case", () => {
  expect(read("no-wake-paths", "/static/*,\r\n /healthz\n/*\n/healthz,")).toMatchObject({
    noWakePaths: ["/*", "/healthz", "/static/*"],
    problems: [],
  });
  expect(read("no-wake-agents", "Better Uptime\r\nBOT, bot,\n")).toMatchObject({
    noWakeAgents: ["better uptime", "bot"],
    problems: [],
  });
  expect(read("no-wake-agents", " ")).not.toHaveProperty("noWakeAgents");
});

test.each(["healthz", "*", "/static*", "/*/a", "/a/**", "/*.js", "/a?b", "/a /b"])(
  "the path %j is named, and the others apply",
  (entry) => {
    expect(read("no-wake-paths", `/ok, ${entry}`)).toMatchObject({
      noWakePaths: ["/ok"],
      problems: [expect.stringContaining(`"${entry}" is not a path`)],
    });
  },
);

test.each([
  ["*bot*", "not as a pattern"],
  ["crawl|spider", "not as a pattern"],
  ["- spider", "a YAML list"],
  ["böt", "not printable ASCII"],
  ["AppleWebKit/537.36 (KHTML", "unpaired parenthesis"],
])("the agent %j is named, and the others apply", (entry, problem) => {
  expect(read("no-wake-agents", `ok, ${entry}`)).toMatchObject({
    noWakeAgents: ["ok"],
    problems: [expect.stringContaining(problem)],
  });
});

test.each([
  ["[bot, crawler]", 2],
  ["[bot]", 1],
  ["'bot', 'spider'", 2],
  ["'bot, spider'", 2],
  ['["bot", "spider"]', 2],
  ["{bot, spider}", 2],
])("agents written as %s are named", (text, count) => {
  const { noWakeAgents, problems } = read("no-wake-agents", text);
  expect([noWakeAgents, problems]).toEqual([undefined, Array(count).fill(expect.stringContaining("a YAML list"))]);
});

test("an agent may have brackets and apostrophes of its own", () => {
  expect(read("no-wake-agents", "renovate[bot], Let's Encrypt")).toMatchObject({
    noWakeAgents: ["let's encrypt", "renovate[bot]"],
    problems: [],
  });
});

test("the summary shows the page and what does not wake it", () => {
  const annotations = {
    "rouse.dev/scale": "true",
    "rouse.dev/waiting-page": "2s",
    "rouse.dev/no-wake-paths": "/static/*",
    "rouse.dev/no-wake-agents": "Bot, uptime",
  };
  const lines = formatSummary(summarize({ kind: "Deployment", metadata: { name: "web", annotations } }, CONTEXT));
  expect(lines).toContain("  no wake     /static/*");
  expect(lines).toContain('  no wake     agents "bot", "uptime"');
  expect(lines).toContain("  browsers    waiting page after 2s");
});
