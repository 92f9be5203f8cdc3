// Each way to get Rouse, from nothing. These need the npm registry, so `npm test` leaves them out.
import { afterAll, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { devDependencies, optionalDependencies } from "../../package.json";
import { VERSION } from "../../src/version.ts";
import { eventually } from "../support/eventually.ts";
import { ALICE, passwordSecret, signedIn } from "../support/htpasswd.ts";
import { knativeService, toYaml } from "../support/workload.ts";
import { startCollector } from "../telemetry/collector.ts";
import { machineWith } from "./machine.ts";

const SERVER = `require("http").createServer((_, response) => response.end("awake")).listen(process.env.PORT, "127.0.0.1")`;

const downloads = mkdtempSync(join(tmpdir(), "rouse-downloads-"));
afterAll(() => rmSync(downloads, { recursive: true, force: true }));

/** Uses `rouse` with the clone gone, in a project whose own Bun settings would break it if it read them. */
async function expectWorking(machine, rouse) {
  rmSync(machine.clone, { recursive: true });
  const project = join(machine.home, "project");
  mkdirSync(project);
  writeFileSync(join(project, "server.cjs"), SERVER);
  writeFileSync(join(project, ".env"), "ROUSE_LOG_LEVEL=nonsense\n");
  writeFileSync(join(project, "bunfig.toml"), 'preload = ["./missing.ts"]\n');
  writeFileSync(
    join(project, "tsconfig.json"),
    '{"compilerOptions": {"jsx": "preserve", "paths": {"yaml": ["./server.cjs"]}}}',
  );

  expect(await machine.sh(`${rouse} --version`, project)).toBe(`${VERSION}\n`);
  expect(await machine.sh(`${rouse} install --image example.com/rouse:1`, project)).toContain("kind: Deployment");

  await using collector = startCollector();
  using gateway = await machine.start(`${rouse} run --otlp-endpoint ${collector.url} -- node server.cjs`, project);
  expect((await gateway.request("localhost")).text).toBe("awake");
  expect((await gateway.admin("/")).text).toContain("Scale decisions");
  expect((await gateway.admin("/metrics")).text).toContain("rouse_cold_starts_total{");
  gateway.child.kill("SIGTERM");
  expect(await gateway.child.exited).toBe(0);
  expect(collector.spans.map(({ name }) => name)).toEqual(["cold start", "GET"]);

  // Passwords are checked on a thread, whose code is a file of its own.
  const metadata = { annotations: { "rouse.dev/basic-auth-secret": "staff" } };
  const wiki = knativeService("wiki", { metadata, containers: [{ command: ["node", "server.cjs"] }] });
  writeFileSync(join(project, "wiki.yaml"), toYaml(wiki, passwordSecret("staff", ALICE)));
  using guarded = await machine.start(`${rouse} serve -f wiki.yaml`, project);
  expect((await guarded.request("wiki.default.localhost", signedIn("alice"))).text).toBe("awake");
  guarded.child.kill("SIGTERM");
  await guarded.child.exited;
}

test("npm install -g from the tarball gives a working rouse, with no flood of warnings", async () => {
  using machine = await machineWith("node", downloads);
  expect((await machine.sh("npm pack && npm install -g rouse-*.tgz 2>&1")).length).toBeLessThan(10_000);
  await expectWorking(machine, "rouse");
});

test("npm install -g from a git URL, which the manual advises against, still gives a working rouse", async () => {
  using machine = await machineWith("node", downloads);
  await machine.sh('url=git+file://$PWD && cd .. && npm install -g "$url"');
  await expectWorking(machine, "rouse");
});

test("an installed rouse gets the Bun that the tests run on", () => {
  expect(new Set(Object.values(optionalDependencies))).toEqual(new Set([devDependencies.bun]));
});

test.each([
  ["node", "npm start", "npm test -- test/telemetry"],
  ["bun", "bun run start", "bun run test test/telemetry && bun run build && dist/rouse check -f examples"],
])("a fresh clone with only %s serves the examples until SIGTERM, and runs tests", async (runtime, start, more) => {
  using machine = await machineWith(runtime, downloads);
  using gateway = await machine.start(start);
  expect((await gateway.request("hello.default.localhost")).text).toContain("Hello");
  gateway.child.kill("SIGTERM");
  await gateway.child.exited;
  await eventually(() => expect(gateway.admin("/healthz")).rejects.toThrow());
  await machine.sh(more);
  expect(await machine.sh("git status --porcelain")).toBe("");
});

test("npm run build:all writes an executable for each platform, and this one's works by itself", async () => {
  using machine = await machineWith("node", downloads);
  await machine.sh("npm run build:all");
  const headOf = async (platform) =>
    Buffer.from(await Bun.file(`${machine.clone}/dist/rouse-${platform}`).slice(0, 20).bytes()).toString("hex");
  // The format's magic number, then its code for the processor.
  expect(await headOf("linux-x64")).toMatch(/^7f454c46.*3e00$/);
  expect(await headOf("linux-arm64")).toMatch(/^7f454c46.*b700$/);
  expect(await headOf("darwin-x64")).toStartWith("cffaedfe07000001");
  expect(await headOf("darwin-arm64")).toStartWith("cffaedfe0c000001");
  await machine.sh(`mv dist/rouse-${process.platform}-${process.arch} ../rouse`);
  await expectWorking(machine, "../rouse");
});
