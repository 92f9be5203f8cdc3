import { expect, test } from "bun:test";
import { parseAddress } from "../../src/cli/options/parsers.ts";
import { createProgram } from "../../src/cli/program.ts";
import { VERSION } from "../../src/version.ts";
import { MAIN } from "../support/standalone.ts";
import { cli } from "./support.ts";

const { commands } = createProgram();
const page = (name) => Bun.file(`${import.meta.dir}/../../docs/reference/${name}.md`).text();

test("--version and --help succeed", async () => {
  expect(await cli(["--version"])).toEqual({ stdout: `${VERSION}\n`, stderr: "", code: 0 });
  expect(await cli(["get", "--help"])).toMatchObject({ stdout: expect.stringContaining("Examples:"), code: 0 });
});

test.each([
  [[], "Usage: rouse"],
  [["srve"], "Did you mean serve?"],
  [["get", "pods"], "services, routes, revisions"],
  [["get", "routes", "--admin", "9090"], "Expected HOST:PORT"],
  [["explain", "ftp://a/"], "http or https"],
  [["serve", "--namespaces", ""], "namespace's name"],
  [["serve", "--namespaces", ","], "namespace's name"],
  [["serve", "--admin-token", ""], "Expected a token"],
  [["serve", "--health-path", "healthz"], "Expected a path"],
  [["serve", "--client-idle-timeout", "0s"], "Expected 1s or more"],
  [["run", "--proxy-protocol", "--", "true"], "needs --trusted-proxies"],
  [["serve", "--admin-token", "pässword"], /^rouse: the admin token must be printable ASCII\n$/],
  [["run", "--concurrency", "many", "--", "true"], '--concurrency: "many" is not valid'],
  [["run", "--trusted-proxies", "foo", "--", "true"], '"foo" is not an address'],
  [["run", "--otlp-endpoint", "localhost:1", "--", "true"], "http or https URL"],
  [["run", "--tls-key", "key.pem", "--", "true"], "go together"],
  [["run"], "missing required argument"],
  [
    ["run", "--window", "soon", "--concurrency", "5000", "--", "true"],
    /--concurrency: .*--window: |--window: .*--concurrency: /s,
  ],
  [["run", "--name", "My App", "--", "true"], "--name: "],
  [["run", "--annotation", "rouse.dev/probe=ping", "--", "true"], "--annotation rouse.dev/probe: "],
])("rouse %j is a usage error", async (args, said) => {
  const { stdout, stderr, code } = await cli(args);
  expect(stderr).toMatch(said);
  expect([stdout, code]).toEqual(["", 2]);
});

test("an empty ROUSE_ADMIN counts as unset for the commands that ask a gateway", async () => {
  expect((await cli(["get"], { ROUSE_ADMIN: "" })).stderr).toMatch("missing required argument");
});

test("--trusted-proxies adds up when it is repeated", () => {
  const serve = createProgram().commands.find((command) => command.name() === "serve");
  serve.parseOptions(["--trusted-proxies", "10.0.0.0/8,::1", "--trusted-proxies", "192.0.2.1"]);
  expect(serve.opts().trustedProxies).toEqual(["10.0.0.0/8", "::1", "192.0.2.1"]);
});

test("a failure is one line and status 1", async () => {
  expect(await cli(["run", "--", "no such\u001bprogram"])).toEqual({
    stdout: "",
    stderr: 'rouse: cannot run "no such\\u001bprogram": it is not an executable file, nor one on PATH\n',
    code: 1,
  });
});

test("a fault in a callback is one line too, and a trace only on request", async () => {
  const main = JSON.stringify(MAIN);
  const script = `
    process.argv = ["bun", "check", "-f", "-"];
    process.on("newListener", (name) => name === "uncaughtException" && setTimeout(function tick() { throw new Error("boom"); }));
    await import(${main});`;
  const stderrWith = async (env) => {
    const child = Bun.spawn([process.execPath, "-e", script], { env, stdin: "pipe", stderr: "pipe" });
    expect(await child.exited).toBe(1);
    return child.stderr.text();
  };
  expect(await stderrWith({})).toMatch(/^rouse: unexpected error in tick .*: boom .*\n$/);
  expect(await stderrWith({ ROUSE_DEBUG: "1" })).toMatch(/boom\n +at tick/);
});

test("starting loads none of the heavy libraries", () => {
  const script = `await import("../../src/cli/program.ts"); console.log(Object.keys(require.cache).join("\\n"))`;
  const loaded = String(Bun.spawnSync([process.execPath, "-e", script], { cwd: import.meta.dir }).stdout);
  expect(loaded).toContain("node_modules/commander/");
  expect(loaded).not.toMatch(/node_modules\/(@kubernetes|@opentelemetry|hono|pino|yaml|zod)\//);
  expect(loaded).not.toMatch(/^ws$|cli\/gateway\/(leader|relay)/m);
});

test.each([
  ["127.0.0.1:80", { host: "127.0.0.1", port: 80 }],
  [":0", { host: "", port: 0 }],
  ["[::1]:65535", { host: "::1", port: 65_535 }],
  ["my-host.example:1", { host: "my-host.example", port: 1 }],
])("%s is an address", (text, address) => expect(parseAddress(text)).toEqual(address));

test.each(["", "80", "host", "host:", "host:65536", "host:-1", "::1:80", "http://host:80"])(
  "%j is no address",
  (text) => {
    expect(() => parseAddress(text)).toThrow("HOST:PORT");
  },
);

/** Where the manual gives a command's flags, besides the command's own section. */
const SHARED_SECTIONS = {
  run: "rouse serve",
  get: "Asking",
  describe: "Asking",
  explain: "Asking",
  dashboard: "Asking",
};

test.each(commands.map((command) => [command.name(), command]))(
  "the manual has every flag of %s",
  async (name, command) => {
    const sections = (await page("commands")).split(/^#+ /m);
    const wanted = sections.filter(
      (text) => text.startsWith(`rouse ${name}\n`) || text.startsWith(SHARED_SECTIONS[name]),
    );
    const text = name === "install" ? await page("values") : wanted.join("");
    const missing = command.options
      .map(({ long }) => long)
      .filter((flag) => !new RegExp(`${flag}(?![\\w-])`).test(text));
    expect(missing).toEqual([]);
  },
);

test("the manual's tables have no flag that does not exist", async () => {
  const flags = commands.flatMap(({ options }) => options.map(({ long }) => long));
  const documented = [...(await page("commands")).matchAll(/^\| `(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => flag);
  expect(flags).toEqual(expect.arrayContaining(documented));
});
