import { expect, test } from "bun:test";
import { join } from "node:path";
import { cli } from "../cli/support.ts";
import { becomes } from "../support/reports.ts";
import { serve } from "../support/standalone.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { knativeService, localApp } from "../support/workload.ts";

const service = (env) =>
  knativeService("job", {
    annotations: { "rouse.dev/predict": "true" },
    scaling: { "initial-scale": 0, window: "6s" },
    containers: [localApp(env)],
  });
const learnt = (text) => ({ prediction: { pattern: expect.stringContaining(text) } });

test("what it has learnt survives a new revision and a restart, and starts a process with no request", async () => {
  using state = tempFolder();
  const flags = ["--state-file", join(state.path, "state.json")];
  await using before = await serve([service()], { flags });
  await becomes(() => before.revision("job-00001"), learnt("no request yet"));
  expect((await before.request("job")).status).toBe(200);
  await becomes(() => before.revision("job-00001"), learnt("no gap"));
  // Only a pause longer than the window is a gap.
  await Bun.sleep(6_100);
  expect((await before.request("job")).status).toBe(200);
  const { pattern } = (await becomes(() => before.revision("job-00001"), learnt("one gap of"))).prediction;

  before.apply(service({ VERSION: 2 }));
  await becomes(() => before.revision("job-00002"), { prediction: { pattern } });
  await becomes(() => before.revision("job-00001"), { superseded: true });
  expect((await before.revision("job-00001")).prediction).toBeUndefined();
  before.child.kill("SIGTERM");
  expect(await before.exited).toBe(0);

  await using after = await serve([service({ VERSION: 2 })], { flags });
  await becomes(() => after.revision("job-00001"), { state: "serving", prediction: { pattern } });
  const { stdout } = await cli(["describe", "job", "--admin", after.addressOf("admin")]);
  expect(stdout).toMatch(/^Prediction: +still learning, with one gap .*; keeping an instance until \d\d:\d\d:\d\d$/m);
  expect(stdout).toContain(`a prediction (${pattern})`);
});
