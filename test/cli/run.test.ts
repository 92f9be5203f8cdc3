import { expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { ASLEEP, becomes } from "../support/reports.ts";
import { request, tally, times } from "../support/request.ts";
import { ANY_PORTS, rouse } from "../support/standalone.ts";
import { APP } from "../support/workload.ts";
import { cli } from "./support.ts";

async function run(...args) {
  const gateway = rouse(["run", ...ANY_PORTS, ...args]);
  const addressOf = (name) => eventually(() => gateway.logs.find(({ listener }) => listener === name).address);
  const [address, admin] = [await addressOf("http"), await addressOf("admin")];
  return {
    ...gateway,
    request: (host, path) => request(address, host, path),
    revision: async (name) => (await request(admin, admin, `/v1/revisions/default/${name}`)).json,
    [Symbol.dispose]: () => gateway.child.kill("SIGKILL"),
  };
}

test.concurrent("a program sleeps until a request for any host, scales within its flags, and sleeps again", async () => {
  using gateway = await run("--window", "6s", "--concurrency", "1", "--max-scale", "2", "--", process.execPath, APP);
  expect(await gateway.revision("app-00001")).toMatchObject(ASLEEP);
  const answers = await times(8, (index) =>
    gateway.request(index % 2 ? "localhost" : "app.default.localhost", "/?sleep=200"),
  );
  expect(tally(answers.map(({ status, json }) => `${status}, ${json?.peak} at once`))).toEqual({ "200, 1 at once": 8 });
  expect(new Set(answers.map(({ json }) => json.instance)).size).toBeLessThanOrEqual(2);
  await becomes(() => gateway.revision("app-00001"), ASLEEP);
  gateway.child.kill("SIGTERM");
  expect(await gateway.exited).toBe(0);
});

test.concurrent("a warning about an argument quotes it as typed", async () => {
  await using taken = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response() });
  const { stderr } = await cli(["run", "--admin", `127.0.0.1:${taken.port}`, "--", "true", "$PORT"]);
  expect(stderr).toStartWith('warning: command: "$PORT" is passed as written');
});

test.concurrent("its arguments arrive as typed, but for $(PORT)", async () => {
  const script = `Bun.serve({ hostname: "127.0.0.1", port: Bun.argv[1], fetch: () => Response.json(Bun.argv.slice(2)) })`;
  const words = ["$$", "$(K_SERVICE)", "--name", "two words", ""];
  using gateway = await run("--name", "echo", "--", process.execPath, "-e", script, "$(PORT)", ...words);
  expect((await gateway.request("echo.default.localhost", "/")).json).toEqual(words);
});
