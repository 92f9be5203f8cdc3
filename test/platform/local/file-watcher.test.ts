import { expect, test } from "bun:test";
import { once } from "node:events";
import { mkdirSync, rmSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FileWatcher } from "../../../src/platform/local/file-watcher.ts";
import { eventually } from "../../support/eventually.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";
import { tempFolder } from "../../support/temp-folder.ts";

test("a folder that could not be listened to is tried again", async () => {
  using folder = tempFolder();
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

test("among many files, an edit is found without listing them, and a new or deleted file before the next scan", async () => {
  using folder = tempFolder();
  const files = Array.from({ length: 5_000 }, (_, index) => join(folder.path, `${index}.yaml`));
  writeFileSync(files[0], "first");
  // The clock stops short of the next scan, so only events can tell of the changes.
  const clock = new SimulatedClock(0);
  let [lists, changes] = [0, 0];
  const list = async () => {
    lists++;
    return files;
  };
  const watcher = new FileWatcher(list, clock);
  await Promise.all([watcher.mark(), clock.advance(0)]);
  watcher.watch(async (changed) => changed && changes++);
  await clock.advance(500);
  const noticed = async (change) => {
    const [listsBefore, changesBefore] = [lists, changes];
    const own = watch(folder.path);
    const heard = once(own, "change");
    change();
    await heard;
    own.close();
    await eventually(async () => {
      await clock.advance(100);
      expect(changes).toBe(changesBefore + 1);
    });
    return lists - listsBefore;
  };

  expect(await noticed(() => writeFileSync(files[0], "edited"))).toBe(0);
  const added = join(folder.path, "added.yaml");
  files.push(added);
  await noticed(() => writeFileSync(added, "new"));
  expect(watcher.stampOf(added)).toBeDefined();
  await noticed(() => rmSync(files.pop()));
  watcher.stop();
  expect([watcher.stampOf(added), clock.nowMs() < 10_000]).toEqual([undefined, true]);
});

test("very many files are scanned seldom, but at once when a folder appears", async () => {
  using folder = tempFolder();
  const files = Array.from({ length: 6_000 }, (_, index) => join(folder.path, `${index}.yaml`));
  const clock = new SimulatedClock(0);
  let lists = 0;
  const list = async () => {
    lists++;
    return files;
  };
  const watcher = new FileWatcher(list, clock);
  await Promise.all([watcher.mark(), clock.advance(0)]);
  watcher.watch(async () => {});
  await clock.advance(500);
  const before = lists;
  await clock.advance(15_000);
  expect(lists).toBe(before);

  const own = watch(folder.path);
  const heard = once(own, "change");
  mkdirSync(join(folder.path, "new"));
  await heard;
  own.close();
  await eventually(async () => {
    await clock.advance(100);
    expect(lists).toBe(before + 1);
  });
  watcher.stop();
  expect(clock.nowMs()).toBeLessThan(30_000);
});
