import { expect, test } from "bun:test";
import { $ } from "bun";
import { stringify } from "yaml";
import { ingress, object, WEB } from "../cli/check/support.ts";
import { MAIN } from "../support/standalone.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { HELLO } from "./support.ts";

async function check(files, flags, input = "") {
  using folder = tempFolder(files);
  const command = $`${process.execPath} ${MAIN} check ${flags} < ${new Response(input)}`;
  const { exitCode, stdout, stderr } = await command.cwd(folder.path).quiet().nothrow();
  return { exitCode, stdout: String(stdout), stderr: String(stderr) };
}

test.concurrent("it prints the resolved settings, and warnings apart", async () => {
  const { exitCode, stdout, stderr } = await check({ "a.yaml": HELLO.replace('"5"', "5") }, ["-f", "a.yaml"]);
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/^Service default\/hello\n.*scale +1 to 5,/s);
  expect(stderr).toMatch(/^warning: a.yaml:10:9: .*add the quotes.*\n$/);
});

test.concurrent("it reads files and standard input, and prints JSON", async () => {
  const { exitCode, stdout } = await check(
    { "a.yaml": HELLO },
    ["-f", "a.yaml", "-f", "-", "-o", "json"],
    HELLO.replace("hello", "piped"),
  );
  expect(exitCode).toBe(0);
  expect(Object.keys(JSON.parse(stdout))).toEqual(["items", "warnings"]);
  expect(JSON.parse(stdout).items).toMatchObject([
    { name: "hello", settings: { scaling: { maxScale: 5 } } },
    { name: "piped" },
  ]);
});

test.concurrent("a mistake is in the JSON and on standard error", async () => {
  const { exitCode, stdout, stderr } = await check({ "a.yaml": HELLO.replace("env:", "evn:") }, [
    "-f",
    "a.yaml",
    "-o",
    "json",
  ]);
  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout).errors).toMatchObject([
    { file: "a.yaml", line: 14, field: "spec.template.spec.containers[0].evn" },
  ]);
  expect(stderr).toStartWith("error: a.yaml:14:11: ");
});

test.concurrent.each([
  ["missing.yaml", "error: missing.yaml: no such file or folder\n"],
  ["empty.yaml", "error: empty.yaml: holds no Knative object, and no workload with Rouse's annotations\n"],
])("%s fails with one line", async (file, stderr) => {
  expect(await check({ "empty.yaml": "" }, ["-f", file])).toEqual({ exitCode: 1, stdout: "", stderr });
});

test.concurrent("it shows a Service's own times beside its template's, and fails on a bad one", async () => {
  const withOwn = (schedule) =>
    HELLO.replace(
      "  name: hello\n",
      `  name: hello\n  annotations:\n    rouse.dev/schedule: ${schedule}\n    rouse.dev/awake-until: 2027-01-05T16:30:00+01:00\n`,
    ).replace("      annotations:\n", "      annotations:\n        rouse.dev/schedule: Sat 10:00-14:00 UTC\n");
  const good = await check({ "a.yaml": withOwn("Mon-Fri 08:00-18:00 Europe/Berlin =2") }, ["-f", "a.yaml"]);
  expect([good.exitCode, good.stderr]).toEqual([0, ""]);
  expect(good.stdout.split("\n").filter((line) => /schedule|awake/.test(line))).toEqual([
    "  schedule    Sat 10:00-14:00 UTC",
    "  schedule    Mon-Fri 08:00-18:00 Europe/Berlin =2, for the revisions that have traffic",
    "  awake until 2027-01-05T15:30:00Z, for the revisions that have traffic",
  ]);
  const bad = await check({ "a.yaml": withOwn("Mon 08:00-18:00 UTC =6") }, ["-f", "a.yaml"]);
  expect(bad).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/^error: a.yaml:6:5: .*max-scale \(5\)/) });
});

const EXPORT = {
  apiVersion: "v1",
  kind: "List",
  items: [ingress("bad", { "server-snippet": "deny all;" }), ingress("good"), WEB],
};

test.concurrent("it gives each object of an export a verdict, the worst last, however the file was saved", async () => {
  const utf16 = Buffer.from(`\uFEFF${stringify(EXPORT).replaceAll("\n", "\r\n")}`, "utf16le");
  // An export may be larger than a file of manifests.
  const json = JSON.stringify({ ...EXPORT, metadata: { padding: "x".repeat(4 * 2 ** 20) } });
  const flags = ["--ingress-nginx", "-f", "-"];
  const [text, same] = await Promise.all([check({}, flags, utf16), check({}, [...flags, "-o", "json"], json)]);
  expect([text.exitCode, text.stderr]).toEqual([1, ""]);
  expect(text.stdout).toMatch(
    /^Ingress team\/good: works\nService team\/web: works\nIngress team\/bad: will be refused\n {2}.*server-snippet.*\n\n.*\nSummary: works 2, differs 0, will be refused 1.\n$/,
  );
  expect(JSON.parse(same.stdout)).toMatchObject({
    verdicts: [{ name: "bad", findings: [{ effect: "will be refused" }] }, { verdict: "works" }, { verdict: "works" }],
    summary: { works: 2, "will be refused": 1 },
  });
});

test.concurrent("it reads every item of a large export by kubectl, and finds a mistake's line there", async () => {
  const padding = object("ConfigMap", "padding", { data: { text: `- a\n\n${"x".repeat(4 * 2 ** 20)}\n` } });
  const items = stringify([padding, ...EXPORT.items, { apiVersion: "v1" }]);
  const text = `apiVersion: v1\nitems:\n${items}kind: List\nmetadata:\n  resourceVersion: ""\n`;
  const { stdout, stderr } = await check({}, ["--ingress-nginx", "-f", "-"], text);
  expect(stdout).toEndWith("Summary: works 2, differs 0, will be refused 1.\n");
  expect(stderr).toStartWith(`error: -:${text.split("\n").lastIndexOf("- apiVersion: v1") + 1}:3: kind: is missing`);
});

test.concurrent("another controller's Ingress beside a Knative Service does not fail it", async () => {
  const { exitCode, stdout } = await check({ "a.yaml": HELLO, "b.yaml": stringify(ingress("a")) }, ["-f", "."]);
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/^Service default\/hello\n.*only with --ingress-nginx.*does not set the exit code/s);
});

test.concurrent("a guard that protects nothing fails the check, even beside Knative objects", async () => {
  const metadata = { name: "edge", annotations: { "rouse.dev/allow-sources": "10.0.0.0/8" } };
  const spec = { gatewayClassName: "rouse", listeners: [{ name: "http", port: 80, protocol: "HTTP" }] };
  const gateway = stringify({ apiVersion: "gateway.networking.k8s.io/v1", kind: "Gateway", metadata, spec });
  const { exitCode, stdout } = await check({ "a.yaml": HELLO, "b.yaml": gateway }, ["-f", "."]);
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/Gateway default\/edge: differs\n.*protects nothing here/);
});
