import { expect, test } from "bun:test";
import { join } from "node:path";
import { Readable } from "node:stream";
import { readLines } from "../../../src/platform/local/output.ts";
import { systemClock } from "../../../src/system-clock.ts";
import { eventually } from "../../support/eventually.ts";
import { isAlive } from "../../support/processes.ts";
import { knativeService, toYaml } from "../../support/workload.ts";
import { startPlatform } from "./rig.ts";

const shell = (script, fields) => ({ command: ["sh", "-c", script], ...fields });
const yaml = (name, version) => toYaml(knativeService(name, { containers: [{ command: [version] }] }));
const versionOf = (rig, name) =>
  rig.objects.get(`KnativeService/default/${name}`)?.spec.template.spec.containers[0].command[0];
const DEPLOYMENT = "Deployment/default/app-deployment";

async function faultOf({ logs }) {
  const find = () => logs.find(({ message }) => message === "unexpected error");
  await eventually(() => expect(find()).toBeDefined());
  return find();
}

/** Throws the first time that `when` holds for its arguments. */
function throwsOnce(when) {
  let thrown = false;
  return (...args) => {
    if (thrown || !when(...args)) return;
    thrown = true;
    throw new Error("injected");
  };
}

test.concurrent.each([
  ["a line", "echo bad; echo good"],
  ["a last line with no end", "echo good; printf bad"],
])("an exception over %s of output loses only that line", async (_, script) => {
  await using rig = await startPlatform({ before: { output: throwsOnce((line) => line.endsWith("bad")) } });
  const app = await rig.deploy({ containers: [shell(`test -e ran && exec sleep 60; touch ran; ${script}`)] });
  expect(await faultOf(rig)).toMatchObject({ object: DEPLOYMENT, error: "injected" });
  await eventually(() => expect(app.instances()).toMatchObject([{ restarts: 1, running: true }]));
  expect(rig.output).toEqual([expect.stringMatching(/good$/)]);
});

test("output with no line ends is made to wait by its length", async () => {
  let [lines, pauses] = [0, 0];
  await readLines(
    Readable.from([Buffer.alloc(200_000)], { objectMode: false }),
    () => lines++,
    () => void pauses++,
  );
  expect(pauses).toBeGreaterThanOrEqual(lines);
});

test.concurrent("an exception while a process runs ends that process, and another is started", async () => {
  const fail = throwsOnce((delayMs) => delayMs > 70_000);
  const clock = { ...systemClock, after: (delayMs, callback) => fail(delayMs) ?? systemClock.after(delayMs, callback) };
  await using rig = await startPlatform({ clock });
  const livenessProbe = { tcpSocket: {}, initialDelaySeconds: 77 };
  const app = await rig.deploy({ containers: [shell("echo $$$$; exec sleep 60", { livenessProbe })] });
  expect(await faultOf(rig)).toMatchObject({ object: DEPLOYMENT, error: "injected" });
  const alive = () => rig.output.map((line) => Number(line.split(" ")[1])).filter(isAlive);
  await eventually(() => expect([app.instances()[0].running, alive().length]).toEqual([true, 1]));
});

test.concurrent("a listener that throws hears of the change again", async () => {
  await using rig = await startPlatform();
  const app = await rig.deploy({ containers: [shell("exec sleep 60")] }, 0);
  const fail = throwsOnce(() => true);
  const heard = Promise.withResolvers();
  const workload = rig.platform.open(app.ref, [], () => fail() ?? heard.resolve(workload.state()));
  await rig.platform.write({ op: "delete", ref: app.ref });
  expect(await heard.promise).toBeUndefined();
  expect(await faultOf(rig)).toMatchObject({ object: DEPLOYMENT });
});

test.concurrent("an exception over one Service holds up no other, and that one is announced again", async () => {
  const changed = throwsOnce((_, { metadata }) => metadata.name === "a");
  await using rig = await startPlatform({ before: { changed } });
  rig.write("both.yaml", `${yaml("a", "v1")}---\n${yaml("b", "v1")}`);
  await eventually(() => expect([versionOf(rig, "a"), versionOf(rig, "b")]).toEqual(["v1", "v1"]));
  expect(await faultOf(rig)).toMatchObject({ object: "KnativeService/default/a" });
});

test.concurrent("an edit whose reload throws is applied by a later one", async () => {
  const log = throwsOnce((message) => message === "manifests reloaded");
  await using rig = await startPlatform({ files: { "a.yaml": yaml("a", "v1") }, before: { log } });
  rig.write("a.yaml", yaml("a", "v2"));
  await eventually(() => expect(versionOf(rig, "a")).toBe("v2"));
  expect(await faultOf(rig)).toMatchObject({ area: "watch" });
});

test.concurrent("with no descriptor left, an edit and a start wait, and no workload is blamed", async () => {
  const script = join(import.meta.dir, "out-of-descriptors.ts");
  const child = Bun.spawn(["sh", "-c", 'ulimit -n 100; exec "$@"', "sh", process.execPath, script]);
  expect(await child.stdout.json()).toEqual({
    refusals: [expect.stringContaining("EMFILE")],
    reasons: ["Unschedulable"],
    version: "v2",
    restarts: 0,
  });
});

test.concurrent("variables that double each other are a mistake of that container", async () => {
  await using rig = await startPlatform();
  const env = [{ name: "A", value: "a" }, ...Array(60).fill({ name: "A", value: "$(A)$(A)" })];
  const app = await rig.deploy({ containers: [shell("true", { env })] });
  await eventually(() => expect(app.seen.at(-1).blocked.message).toContain("expand to more than 2 MiB"));
});

test.concurrent("the largest scale that a manifest can ask for is cut short, with a reason", async () => {
  await using rig = await startPlatform();
  const app = await rig.deploy({ containers: [shell("exec sleep 60")] }, 2 ** 31 - 1);
  expect(app.workload.state()).toMatchObject({ blocked: { message: expect.stringContaining("at most 1000") } });
  await app.workload.scale(2, []);
  expect(app.instances().filter(({ terminating }) => !terminating)).toHaveLength(2);
});

test.concurrent.each([
  ["Liveness", 2],
  ["Startup", 0],
])("a %s probe that kills a program is named, though it exits with %d", async (name, code) => {
  await using rig = await startPlatform();
  const probe = { exec: { command: ["test", "-e", "absent"] }, periodSeconds: 1, failureThreshold: 2 };
  const container = shell(`trap 'echo bye; exit ${code}' TERM; sleep 60 & wait`, {
    [`${name.toLowerCase()}Probe`]: probe,
  });
  const app = await rig.deploy({ containers: [container] });
  const { reason, message } = await eventually(() => app.seen.find(({ lastCrash }) => lastCrash).lastCrash);
  expect(reason).toBe(`ExitCode${code}`);
  expect(message).toMatch(new RegExp(`${name} probe failed: exit code 1\nbye$`));
});
