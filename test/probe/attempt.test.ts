import { expect, test } from "bun:test";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { attempt } from "../../src/probe/attempt.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

async function listening(onConnection) {
  const server = createServer(onConnection);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port, [Symbol.dispose]: () => server.close() };
}

test("an exception in a socket's listener rejects the attempt, and closes its connection", async () => {
  const closed = Promise.withResolvers();
  using server = await listening((socket) =>
    socket.on("close", closed.resolve).on("error", closed.resolve).write("hi"),
  );
  const clock = new SimulatedClock();
  const bug = () => {
    throw new Error("a bug");
  };
  const target = { host: "127.0.0.1", port: server.port, timeoutMs: 1_000, clock };
  const outcome = attempt(target, (socket, _, guarded) => socket.on("data", guarded(bug)));
  expect(await outcome.catch(({ message }) => message)).toBe("a bug");
  await closed.promise;
  expect(clock.pendingTimers).toBe(0);
});

test("with no descriptor left, every kind of probe says that the failure is the gateway's", async () => {
  using server = await listening();
  const script = `
    import { openSync } from "node:fs";
    import { runDeclaredProbe } from "./probe/declared.ts";
    import { STRATEGIES } from "./probe/registry.ts";
    import { systemClock } from "./system-clock.ts";
    const target = { host: "127.0.0.1", port: ${server.port}, timeoutMs: 30000, clock: systemClock };
    try { for (;;) openSync("/dev/null"); } catch {}
    const probes = [...Object.values(STRATEGIES), (target) => runDeclaredProbe({ httpGet: {} }, target)];
    console.log(JSON.stringify(await Promise.all(probes.map((probe) => probe(target)))));`;
  const child = Bun.spawn(["sh", "-c", 'ulimit -n 64 && exec "$0" -e "$1"', process.execPath, script], {
    cwd: join(import.meta.dir, "../../src"),
  });
  const failure = { ok: false, local: true, detail: expect.stringContaining("EMFILE") };
  expect(await new Response(child.stdout).json()).toEqual(Array(6).fill(failure));
});
