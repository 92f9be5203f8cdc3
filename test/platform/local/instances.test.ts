import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expand, inheritable } from "../../../src/platform/local/environment.ts";
import { systemClock } from "../../../src/system-clock.ts";
import { Peer } from "../../proxy/support/rig.ts";
import { eventually } from "../../support/eventually.ts";
import { isAlive } from "../../support/processes.ts";
import { tempFolder } from "../../support/temp-folder.ts";
import { APP, localApp } from "../../support/workload.ts";
import { startPlatform } from "./rig.ts";

const shell = (script, fields) => ({ command: ["sh", "-c", script], ...fields });
const printed = (rig, pattern) => eventually(() => rig.output.join("\n").match(pattern)[1]);
const firstCrash = (app) => eventually(() => app.seen.find(({ lastCrash }) => lastCrash).lastCrash);

test.each([
  ["--port=$(PORT)", "--port=80"],
  ["$(PORT)$(PORT)", "8080"],
  ["$(UNKNOWN) $(constructor)", "$(UNKNOWN) $(constructor)"],
  ["$$(PORT)", "$(PORT)"],
  ["$$$(PORT)", "$80"],
  ["$PORT $(PORT", "$PORT $(PORT"],
])("%s expands to %s", (text, expanded) => expect(expand(text, new Map([["PORT", "80"]]))).toBe(expanded));

test("the gateway's own settings and port are not inherited", () => {
  expect(inheritable({ ROUSE_ADMIN_TOKEN: "secret", PORT: "1", HOME: "/home" })).toEqual({ HOME: "/home" });
});

test.concurrent("a process gets its port, variables, arguments and folder", async () => {
  await using rig = await startPlatform();
  const env = [
    { name: "URL", value: "http://localhost:$(PORT)/$(LATER)" },
    { name: "LATER", value: "x" },
    { name: "log.level", value: "a b" },
    { name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
    { name: "TOKEN", valueFrom: { secretKeyRef: { name: "a", key: "b", optional: true } } },
  ];
  const app = await rig.deploy({ containers: [localApp({}, { env, args: ["$(LATER)", "two words", "$HOME"] })] });
  const report = await (await app.call("/env")).json();
  const [{ name, ports }] = app.instances();
  expect(report).toMatchObject({ cwd: rig.folder, args: ["x", "two words", "$HOME"] });
  expect(report.env).toMatchObject({
    PORT: `${ports.http}`,
    URL: `http://localhost:${ports.http}/$(LATER)`,
    "log.level": "a b",
    POD: name,
    ROUSE_INSTANCE: name,
    PATH: process.env.PATH,
  });
  expect(report.env.TOKEN).toBeUndefined();
});

test.concurrent("a value that only a cluster has keeps the container from starting", async () => {
  await using rig = await startPlatform();
  const env = [{ name: "TOKEN", valueFrom: { secretKeyRef: { name: "a", key: "b" } } }];
  const app = await rig.deploy({ containers: [localApp({}, { env })] });
  const blocked = { reason: "CreateContainerConfigError", message: expect.stringContaining("TOKEN") };
  await eventually(() => expect(app.seen.at(-1)).toMatchObject({ running: false, blocked }));
});

test.concurrent("instances that have yet to listen never share a port", async () => {
  await using one = await startPlatform();
  await using other = await startPlatform();
  const apps = await Promise.all([one, other].map((rig) => rig.deploy({ containers: [shell("exec sleep 60")] }, 40)));
  const all = () => apps.flatMap((app) => app.instances());
  await eventually(() => expect(all().filter(({ running }) => running)).toHaveLength(80));
  expect(new Set(all().map(({ ports }) => ports.http)).size).toBe(80);
});

test.concurrent("output is prefixed, and cannot steer a terminal or forge a line", async () => {
  await using rig = await startPlatform();
  const script = String.raw`printf '\033[31mred\033[0m\033]0;title\007\ta\rb\010\342\200\256\r\nno end' >&2`;
  const app = await rig.deploy({ containers: [shell(script)] });
  await firstCrash(app);
  const prefix = `[${app.seen[0].name}]`;
  expect(rig.output.slice(0, 2)).toEqual([`${prefix} red\ta\\u000db\\u0008\\u202e`, `${prefix} no end`]);
});

test.concurrent("a process can open its output by name, as programs made for containers do", async () => {
  await using rig = await startPlatform();
  const app = await rig.deploy({ containers: [shell("echo out > /dev/stdout && echo err > /dev/stderr")] });
  expect(await firstCrash(app)).toMatchObject({
    reason: "ExitCode0",
    message: expect.stringMatching(/out\nerr|err\nout/),
  });
});

test.concurrent("a flood of output loses no line and holds up nothing, and a crash still shows its end", async () => {
  const linesInATurn = { now: 0, most: 0 };
  const output = () => {
    if (linesInATurn.now === 0) setImmediate(() => Object.assign(linesInATurn, { now: 0 }));
    linesInATurn.most = Math.max(linesInATurn.most, ++linesInATurn.now);
  };
  await using rig = await startPlatform({ before: { output } });
  const app = await rig.deploy({ containers: [shell("test -e ran && exec sleep 60; touch ran; seq 50000; exit 1")] });
  expect((await firstCrash(app)).message).toMatch(/: 49981\n[\d\n]+\n50000$/);
  expect(rig.output).toHaveLength(50_000);
  expect(linesInATurn.most).toBeLessThan(1_000);
});

test.concurrent("a crash has its exit code and last output, and the instance comes back", async () => {
  await using rig = await startPlatform();
  const app = await rig.deploy({ containers: [localApp()] });
  await app.call("/");
  const [before] = app.instances();
  await fetch(`http://${before.host}:${before.ports.http}/crash?code=7`).catch(() => {});
  const crash = await firstCrash(app);
  expect(crash).toMatchObject({ reason: "ExitCode7", message: expect.stringContaining("crashing on purpose") });
  expect(app.seen.find(({ lastCrash }) => lastCrash)).toMatchObject({ running: false, ownerReady: false });
  await app.call("/");
  expect(app.instances()).toMatchObject([{ id: before.id, restarts: 1, running: true, lastCrash: crash }]);
  expect(app.instances()[0].incarnation).not.toBe(before.incarnation);
});

test.concurrent("restarts come at once, then after 0.25 s, doubling to 30 s", async () => {
  const waits = [];
  const clock = { nowMs: () => 0, after: (delayMs, callback) => systemClock.after(waits.push(delayMs) && 1, callback) };
  await using rig = await startPlatform({ clock, paths: [] });
  await rig.deploy({ containers: [{ command: ["./absent"] }] });
  const expected = [0, 250, 500, 1_000, 2_000, 4_000, 8_000, 16_000, 30_000, 30_000];
  await eventually(() => expect(waits.slice(0, 10)).toEqual(expected));
});

test.concurrent.each([
  [{ command: ["no-such-program"] }, "ExitCode127", 'command "no-such-program" was not found in PATH'],
  [{ command: ["./absent"] }, "ExitCode127", "/absent was not found"],
  [{ command: ["./notes.txt"] }, "ExitCode126", "/notes.txt is not an executable file"],
  [{ command: ["sh"], workingDir: "/no/such/folder" }, "ExitCode126", "/no/such/folder does not exist"],
  [shell("kill -9 $$$$"), "ExitCode137", "exit code 137 and no output"],
  [shell("exit 0"), "ExitCode0", "exit code 0 and no output"],
])("%j is a crash", async (container, reason, text) => {
  await using rig = await startPlatform({ files: { "notes.txt": "" } });
  const crash = await firstCrash(await rig.deploy({ containers: [container] }));
  expect(crash).toMatchObject({ reason, message: expect.stringContaining(text) });
});

test.concurrent("a start with too few descriptors fails with that reason, and leaves nothing behind", async () => {
  using folder = tempFolder();
  const script = join(import.meta.dir, "short-of-descriptors.ts");
  const env = { ...process.env, TMPDIR: folder.path };
  const child = Bun.spawn(["sh", "-c", 'ulimit -n 100; exec "$@"', "sh", process.execPath, script], { env });
  expect(await child.exited).toBe(0);
  const endings = (await child.stdout.json()).map(({ code, output }) => `${code} ${/EMFILE|^ran$/.exec(output)}`);
  expect([...new Set(endings)]).toEqual(["126 EMFILE", "0 ran"]);
  expect(readdirSync(folder.path)).toEqual([]);
});

test.concurrent("what a crashed process left behind is killed", async () => {
  await using rig = await startPlatform();
  await rig.deploy({ containers: [shell("sleep 60 & echo child $!; exit 1")] });
  const child = await printed(rig, /child (\d+)/);
  await eventually(() => expect(isAlive(child)).toBe(false));
});

test.concurrent.skipIf(!Bun.which("perl"))("a process can wait for all of its children (needs perl)", async () => {
  await using rig = await startPlatform();
  const app = await rig.deploy({ containers: [{ command: ["perl", "-e", "fork or exit; 1 while wait > 0; exit 5"] }] });
  expect((await firstCrash(app)).reason).toBe("ExitCode5");
});

test.concurrent("scaling down removes the instances that were named, and is no crash", async () => {
  await using rig = await startPlatform();
  const app = await rig.deploy({ containers: [shell("exec sleep 60")] }, 3);
  const [first, second, third] = app.instances().map(({ id }) => id);
  await eventually(() => expect(app.instances().every(({ running }) => running)).toBe(true));
  expect(app.workload.wouldRemove(2, [first])).toEqual([first, third]);
  await app.workload.scale(2, [first]);
  expect(app.workload.state()).toMatchObject({ replicas: 2, instances: [{ terminating: true }, {}, {}] });
  await eventually(() => expect(app.instances().map(({ id }) => id)).toEqual([second, third]));
  expect(app.seen.filter(({ lastCrash }) => lastCrash)).toEqual([]);
});

test.concurrent("a process that ignores SIGTERM is killed after its grace period", async () => {
  await using rig = await startPlatform();
  const app = await rig.deploy({ containers: [localApp({ ON_SIGTERM: "ignore" })], terminationGracePeriodSeconds: 3 });
  const { pid } = await (await app.call("/")).json();
  await rig.platform.write({ op: "delete", ref: app.ref });
  expect(app.workload.state()).toBeUndefined();
  await printed(rig, /(got SIGTERM)/);
  await rig.platform.stop();
  expect(isAlive(pid)).toBe(false);
});

test.concurrent("a server behind a wrapper script gets SIGTERM, and time to finish", async () => {
  await using rig = await startPlatform();
  const wrapper = shell(`ON_SIGTERM=finish "${process.execPath}" "${APP}"; echo done`);
  const app = await rig.deploy({ containers: [wrapper] });
  await app.call("/");
  // The request stays open until the test sends its body.
  const [{ host, ports }] = app.instances();
  const client = new Peer(connect(ports.http, host));
  client.send("POST / HTTP/1.1\r\nHost: app\r\nContent-Length: 1\r\n\r\n");
  await eventually(async () => expect((await (await app.call("/")).json()).inFlight).toBe(2));
  await app.workload.scale(0, []);
  await printed(rig, /(got SIGTERM)/);
  expect(await client.send("x").take()).toStartWith("HTTP/1.1 200 ");
  await eventually(() => expect(app.instances()).toEqual([]));
});

test.concurrent("init containers run in order, and are retried, before any other starts", async () => {
  await using rig = await startPlatform();
  const flaky = shell("test -e tried && echo one >> order || { touch tried; exit 3; }");
  const initContainers = [flaky, shell("echo two >> order")];
  const app = await rig.deploy({ initContainers, containers: [shell("echo main >> order; exec sleep 60")] });
  await eventually(async () => expect(await Bun.file(join(rig.folder, "order")).text()).toBe("one\ntwo\nmain\n"));
  expect(app.instances()).toMatchObject([{ ownerReady: true, restarts: 1, lastCrash: { reason: "ExitCode3" } }]);
});

test.concurrent("an init sidecar starts first and stops last", async () => {
  await using rig = await startPlatform();
  const until = (name, pause) =>
    `trap 'sleep ${pause}; echo ${name} down; exit' TERM; echo ${name} up; touch ${name}; sleep 60 & wait`;
  const startupProbe = { exec: { command: ["test", "-e", "side"] }, periodSeconds: 1, failureThreshold: 60 };
  const sidecar = shell(until("side", 0), { restartPolicy: "Always", startupProbe });
  await rig.deploy({ initContainers: [sidecar], containers: [shell(until("main", 0.2))] });
  await eventually(async () => expect(await Bun.file(join(rig.folder, "main")).exists()).toBe(true));
  await rig.platform.stop();
  expect(rig.output.join("\n").match(/\w+ (up|down)/g)).toEqual(["side up", "main up", "main down", "side down"]);
});

test.concurrent.each([
  ["HTTP", {}, { httpGet: { path: "/health/ready", port: 8080 } }, "ready"],
  ["gRPC", { PROTOCOL: "both" }, { grpc: { port: 8080 } }, "grpc"],
])("a readiness probe over %s goes to the instance's own port", async (_, env, action, check) => {
  await using rig = await startPlatform();
  const readinessProbe = { ...action, periodSeconds: 1, failureThreshold: 1 };
  const app = await rig.deploy({ containers: [localApp(env, { readinessProbe })] });
  await eventually(() => expect(app.seen.at(-1)).toMatchObject({ ownerReady: true, needsOwnerReady: false }));
  expect(Object.values(app.seen.at(-1).readinessProbe)[0].port).toBe(app.seen.at(-1).ports.http);
  await app.call(`/health/${check}?set=false`);
  await eventually(() =>
    expect(app.seen.at(-1)).toMatchObject({ ownerReady: false, blocked: { reason: "ProbeFailed" } }),
  );
});

test.concurrent("an exec probe that hangs fails at its timeout, and is killed", async () => {
  await using rig = await startPlatform();
  const readinessProbe = { exec: { command: ["sh", "-c", "echo $$$$ > probe; exec sleep 60"] } };
  const app = await rig.deploy({ containers: [shell("exec sleep 60", { readinessProbe })] });
  await eventually(() =>
    expect(app.seen.at(-1).blocked.message).toBe("Readiness probe failed: no exit within 1000 ms"),
  );
  expect(isAlive(Number(await Bun.file(join(rig.folder, "probe")).text()))).toBe(false);
});

test.concurrent("a failing liveness probe restarts the container, and the crash says so", async () => {
  await using rig = await startPlatform();
  const livenessProbe = { tcpSocket: { port: 8080 }, periodSeconds: 1, failureThreshold: 2 };
  const app = await rig.deploy({ containers: [shell("exec sleep 60", { livenessProbe })] });
  const message = expect.stringContaining("Liveness probe failed: connection refused");
  expect(await firstCrash(app)).toMatchObject({ reason: "ExitCode143", message });
  await eventually(() => expect(app.seen.at(-1).restarts).toBeGreaterThan(0));
});
