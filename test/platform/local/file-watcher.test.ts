import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FileWatcher } from "../../../src/platform/local/file-watcher.ts";
import { eventually } from "../../support/eventually.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";
import { manifestFolder } from "../../support/standalone.ts";

test("a folder that could not be listened to is tried again", async () => {
  using folder = manifestFolder();
  const late = join(folder.path, "late");
  // So many files are polled only every 10 s.
  const files = Array.from({ length: 5_000 }, (_, index) => join(late, `${index}.yaml`));
  const clock = new SimulatedClock(0);
  const watcher = new FileWatcher(async () => files, clock);
  await Promise.all([watcher.mark(), clock.advance(0)]);
  const changes = [];
  watcher.watch(async (changed) => changed && changes.push(clock.nowMs()));
  mkdirSync(late);
  await clock.advance(1_000);

  writeFileSync(files[0], "edited");
  await eventually(async () => {
    await clock.advance(250);
    expect(changes).toHaveLength(1);
  });
  watcher.stop();
  expect(changes[0]).toBeLessThan(10_000);
});
