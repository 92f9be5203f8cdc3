import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { listen } from "../../src/net/listen.ts";

const SS = Bun.which("ss");

test.skipIf(!SS)("a listener's accept queue is as long as the system allows (needs ss, from iproute2)", () => {
  using listener = listen({ host: "127.0.0.1", port: 0 }, { data() {} }, console);
  const [, , length] = String(Bun.spawnSync([SS, "-ltnH", `sport = :${listener.port}`]).stdout).split(/\s+/);
  expect(Number(length)).toBe(Math.min(65_535, Number(readFileSync("/proc/sys/net/core/somaxconn", "utf8"))));
});

test.skipIf(process.platform !== "linux")("without the JIT compiler, a port opens with a warning (needs Linux)", () => {
  const program = `import { listen } from "../../src/net/listen.ts";
    using listener = listen({ host: "127.0.0.1", port: 0 }, { data() {} }, { warn: console.log });
    console.log("port", listener.port);`;
  const options = { cwd: import.meta.dir, env: { BUN_JSC_useJIT: "0" } };
  const { stdout } = Bun.spawnSync([process.execPath, "-e", program], options);
  expect(String(stdout)).toMatch(/^at most 512 connections can wait .*JIT\nport \d+\n$/);
});
