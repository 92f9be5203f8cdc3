import { expect, test } from "bun:test";
import { join } from "node:path";
import { eventually } from "../support/eventually.ts";
import { isAlive } from "../support/processes.ts";
import { becomes } from "../support/reports.ts";
import { request } from "../support/request.ts";
import { ANY_PORTS, rouse, serve } from "../support/standalone.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { APP, knativeService, localApp, toYaml } from "../support/workload.ts";

const sleeper = (name, container) => knativeService(name, { scaling: { "initial-scale": 0 }, containers: [container] });

async function expectOneLine(args, text) {
  const { lines, exited } = rouse(["serve", ...ANY_PORTS, ...args]);
  expect(await exited).toBe(1);
  expect(lines).toEqual([expect.stringContaining(text)]);
}

test.concurrent("no process outlives a gateway that is killed, even one that ignores SIGTERM", async () => {
  const script = `trap '' TERM; sleep 300 & CHILD=$! ON_SIGTERM=ignore "${process.execPath}" "${APP}"; sleep 300`;
  await using gateway = await serve([sleeper("family", { command: ["sh", "-c", script] })]);
  const pids = [
    (await gateway.request("family")).json.pid,
    JSON.parse((await gateway.request("family", "/env")).text).env.CHILD,
  ];
  expect(pids.filter(isAlive)).toEqual(pids);
  gateway.child.kill("SIGKILL");
  await eventually(() => expect(pids.filter(isAlive)).toEqual([]));
});

test.concurrent("on SIGTERM the gateway finishes held and running requests, ends its processes, and exits", async () => {
  const waiting = `until test -e go; do sleep 0.1; done; exec "${process.execPath}" "${APP}"`;
  await using gateway = await serve([sleeper("warm", localApp()), sleeper("cold", { command: ["sh", "-c", waiting] })]);
  const answers = Promise.all([gateway.request("warm", "/hold"), gateway.request("cold")]);
  const [{ address }] = (await becomes(() => gateway.revision("warm-00001"), { inFlight: 1 })).instances;
  await becomes(() => gateway.revision("cold-00001"), { queued: 1 });
  await becomes(() => request(address, address), { json: { inFlight: 2 } });

  gateway.child.kill("SIGTERM");
  await becomes(() => request(gateway.addressOf("admin"), "localhost", "/readyz"), { status: 503 });
  gateway.folder.write("go", "");
  await request(address, address, "/release");
  expect((await answers).map(({ status }) => status)).toEqual([200, 200]);
  expect(await gateway.exited).toBe(0);
  expect(gateway.lines.filter((line) => line.endsWith("got SIGTERM"))).toHaveLength(2);
  expect((await answers).map(({ json }) => json.pid).filter(isAlive)).toEqual([]);
});

test.concurrent("a request that outlasts --shutdown-timeout is cut, with a warning", async () => {
  await using gateway = await serve([sleeper("warm", localApp())], { flags: ["--shutdown-timeout", "1s"] });
  const answer = gateway.request("warm", "/hold").catch(() => "cut");
  await becomes(() => gateway.revision("warm-00001"), { inFlight: 1 });
  gateway.child.kill("SIGTERM");
  expect([await answer, await gateway.exited]).toEqual(["cut", 0]);
  expect(gateway.logs.map(({ msg }) => msg)).toContainEqual(expect.stringContaining("cutting open requests: 1"));
});

test.concurrent("a process gets Knative's variables and none of the gateway's, and its output is prefixed", async () => {
  await using gateway = await serve([sleeper("hello", localApp())], {
    env: { ROUSE_DOMAIN: "localhost", SHARED: "yes" },
  });
  const { env, cwd } = JSON.parse((await gateway.request("hello", "/env")).text);
  expect(env).toMatchObject({ K_SERVICE: "hello", K_CONFIGURATION: "hello", K_REVISION: "hello-00001", SHARED: "yes" });
  expect(env.ROUSE_DOMAIN).toBeUndefined();
  expect(cwd).toBe(gateway.folder.path);
  await eventually(() => expect(gateway.lines).toContain(`[${env.ROUSE_INSTANCE}] listening on ${env.PORT}`));
});

test.concurrent("a program that is not installed fails its revision with a plain reason", async () => {
  await using gateway = await serve([knativeService("absent", { containers: [{ command: ["no-such-program"] }] })]);
  const detail = expect.stringContaining('command "no-such-program" was not found in PATH');
  await becomes(() => gateway.revision("absent-00001"), { ready: "False", reason: "ExitCode127", message: detail });
  expect(await gateway.request("absent")).toMatchObject({ status: 503, headers: { "rouse-error": "revision-failed" } });
  expect(gateway.logs.find(({ msg }) => msg === "instance crashed")).toMatchObject({
    revision: "default/absent-00001",
    detail,
  });
  expect(gateway.lines.join("\n")).not.toMatch(/\.ts:\d+/);
});

test.concurrent("a signal during the start ends the gateway before it calls itself ready", async () => {
  using folder = tempFolder();
  const stubborn = { command: ["sh", "-c", "trap '' TERM; kill $PPID; sleep 1"] };
  const others = Array.from({ length: 300 }, (_, index) => sleeper(`other-${index}`, localApp()));
  folder.write("app.yaml", toYaml(knativeService("app", { containers: [stubborn] }), ...others));
  const { logs, exited } = rouse(["serve", "-f", folder.path, ...ANY_PORTS]);
  expect(await exited).toBe(0);
  const messages = logs.map(({ msg }) => msg);
  expect(messages.slice(messages.indexOf("shutting down"))).not.toContain("listening");
});

test.concurrent.each(["--namespaces=a", "--no-knative"])("%s is refused standalone", async (flag) => {
  const { lines, exited } = rouse(["serve", "-f", "absent.yaml", flag]);
  expect([await exited, lines]).toEqual([2, [expect.stringContaining("goes with --kubernetes")]]);
});

test.concurrent("a progress deadline of zero is refused", async () => {
  const { lines, exited } = rouse(["serve", "-f", "absent.yaml", "--progress-deadline", "0s"]);
  expect([await exited, lines]).toEqual([2, [expect.stringContaining("above zero")]]);
});

test.concurrent("a variable stands for its flag, and an empty one is unset", async () => {
  const env = { ROUSE_DOMAIN: "example.test", ROUSE_LISTEN_TLS: "", ROUSE_PROGRESS_DEADLINE: "" };
  await using gateway = await serve([sleeper("app", localApp())], { env });
  await becomes(() => gateway.service("app"), { url: expect.stringContaining("http://app.default.example.test:") });
});

test.concurrent("a warning about a manifest reaches the log", async () => {
  await using gateway = await serve([sleeper("habit", { command: ["app", "--port=$PORT"] })]);
  expect(gateway.logs.find(({ msg }) => msg === "manifest warning").detail).toMatch(/habit.yaml:\d+.*write \$\(PORT\)/);
});

test.concurrent("a missing file gives one line", () =>
  expectOneLine(["-f", "absent.yaml"], "absent.yaml: no such file"));

test.concurrent("a container with no command gives one line", async () => {
  using folder = tempFolder();
  folder.write("image.yaml", toYaml(sleeper("image", { image: "example.com/app" })));
  await expectOneLine(["-f", folder.path], "command");
});

test.concurrent.each(["--listen", "--admin"])("a busy port for %s gives one line", async (flag) => {
  using folder = tempFolder();
  folder.write("app.yaml", toYaml(knativeService("app", { containers: [localApp()] })));
  using busy = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  await expectOneLine(["-f", folder.path, flag, `127.0.0.1:${busy.port}`], `127.0.0.1:${busy.port}`);
});

test.concurrent("the examples answer, with no warning", async () => {
  await using gateway = await serve([], { flags: ["-f", join(import.meta.dir, "../../examples")] });
  for (const [name, text] of [
    ["hello", "Hello from hello-00001"],
    ["slow", "from slow"],
    ["canary-split", "Bonjour"],
  ]) {
    expect((await gateway.request(name)).text).toContain(text);
  }
  expect(gateway.logs.filter(({ level }) => level !== "info")).toEqual([]);
});
