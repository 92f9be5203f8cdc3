import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ASLEEP, becomes } from "../support/reports.ts";
import { rouse, serve } from "../support/standalone.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { envOf, localApp, sleeper } from "../support/workload.ts";

const dependsOn = (names) => ({ annotations: { "rouse.dev/depends-on": names } });
const script = (text, FILE) => ({ command: [process.execPath, "-e", text], env: envOf({ FILE }) });
const LISTEN = "Bun.serve({ port: process.env.PORT, fetch: () => new Response() })";
const WRITES_FILE = `await Bun.sleep(1500); await Bun.write(process.env.FILE, ""); ${LISTEN}`;
const NEEDS_FILE = `if (!(await Bun.file(process.env.FILE).exists())) process.exit(3); ${LISTEN}`;

test.concurrent("a request wakes a chain of Services, waits for all of it, and describe says who woke each", async () => {
  using folder = tempFolder();
  const file = join(folder.path, "up");
  await using gateway = await serve([
    sleeper("web", localApp(), dependsOn("api, typo")),
    sleeper("api", script(NEEDS_FILE, file), dependsOn("ksvc/store")),
    sleeper("store", script(WRITES_FILE, file)),
  ]);
  for (const name of ["web", "api", "store"]) await becomes(() => gateway.service(name), { ready: "True" });
  const answer = await gateway.request("web", "/cart", { headers: { "user-agent": "shopper/1" } });
  expect([answer.status, existsSync(file)]).toEqual([200, true]);
  expect(await gateway.revision("api-00001")).toMatchObject({ ready: "True", state: "serving" });
  expect(gateway.logs.filter(({ msg }) => msg === "instance crashed")).toEqual([]);

  const describe = async (name) => {
    const command = rouse(["describe", name, "--admin", gateway.addressOf("admin")]);
    await command.exited;
    return command.lines.join("\n");
  };
  expect(await describe("web")).toContain("a request for web.default.localhost/cart from 127.0.0.1 (shopper/1)");
  expect(await describe("store")).toContain("its dependent revision/web-00001");
  for (const name of ["web", "api", "store"]) await becomes(() => gateway.revision(`${name}-00001`), ASLEEP);
  expect(await describe("web")).toMatch(/DependenciesReady +False +DependencyNotFound +.* names typo/);
});

test.concurrent("a bad value gets a warning, and its Service runs all the same", async () => {
  await using gateway = await serve([sleeper("web", localApp(), dependsOn("cronjob/backup"))]);
  expect((await gateway.request("web")).status).toBe(200);
  expect(gateway.logs.find(({ msg }) => msg === "manifest warning").detail).toContain(
    '"cronjob/backup" has an unknown kind',
  );
  const check = rouse(["check", "-f", gateway.folder.path]);
  expect([await check.exited, check.lines.at(-1)]).toEqual([
    1,
    expect.stringMatching(/^error: .*rouse\.dev\/depends-on/),
  ]);
});
