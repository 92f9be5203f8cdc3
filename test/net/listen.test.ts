import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { listen } from "../../src/net/listen.ts";

const SS = Bun.which("ss");

test.skipIf(!SS)("a listener's accept queue is as long as the system allows (needs ss, from iproute2)", () => {
  using listener = listen({ host: "127.0.0.1", port: 0 }, { data() {} });
  const [, , length] = String(Bun.spawnSync([SS, "-ltnH", `sport = :${listener.port}`]).stdout).split(/\s+/);
  expect(Number(length)).toBe(Math.min(65_535, Number(readFileSync("/proc/sys/net/core/somaxconn", "utf8"))));
});
