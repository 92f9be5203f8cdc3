import { expect, test } from "bun:test";
import { lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { defaultStatePath, StateFile } from "../../src/platform/local/state-file.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { loaded } from "./support.ts";

const open = (path) => loaded(new SimulatedClock(), (logger) => new StateFile(path, logger, () => 1));

async function store({ records }, key) {
  records.set("savings", key, { key });
  await records.flush();
}

test("the usual file depends on which manifests are served, and not on how they are written", () => {
  const pathOf = (paths, XDG_STATE_HOME = "/state") => defaultStatePath({ paths }, { XDG_STATE_HOME });
  expect(pathOf(["b", "./a/"])).toBe(pathOf([join(process.cwd(), "a"), "b", "b"]));
  expect(pathOf(["a"])).not.toBe(pathOf(["b"]));
  expect(dirname(pathOf(["a"]))).toBe("/state/rouse");
  for (const home of ["", "relative"]) expect(dirname(pathOf(["a"], home))).toBe(`${homedir()}/.local/state/rouse`);
});

test("a user with no home folder has no usual file, unless XDG_STATE_HOME names a place", () => {
  const noHome = () => {
    throw new Error("ENOENT: no such file or directory, uv_os_homedir");
  };
  expect(defaultStatePath({ paths: ["a"] }, {}, noHome)).toBeUndefined();
  expect(defaultStatePath({ paths: ["a"] }, { XDG_STATE_HOME: "/state" }, noHome)).toStartWith("/state/rouse/");
});

test("the file and its folder are made only when there is something to store", async () => {
  using folder = tempFolder();
  const path = join(folder.path, "new/state.json");
  const gateway = await open(path);
  await gateway.records.flush();
  expect(readdirSync(folder.path)).toEqual([]);
  await store(gateway, "a");
  expect(readdirSync(dirname(path))).toEqual(["state.json"]);
  expect((await open(path)).records.get("savings", "a")).toEqual({ key: "a" });
});

test("two gateways keep each other's records, and writing at once leaves a whole file", async () => {
  using folder = tempFolder();
  const path = join(folder.path, "state.json");
  const both = [await open(path), await open(path)];
  await store(both[0], "a");
  await store(both[1], "b");
  for (let round = 0; round < 10; round++) await Promise.all(both.map((each, i) => store(each, `${round}-${i}`)));
  const { records, logs } = await open(path);
  expect(["a", "b"].map((key) => records.get("savings", key))).toEqual([{ key: "a" }, { key: "b" }]);
  expect([...logs, ...both.flatMap((each) => each.logs)]).toEqual([]);
});

test("a damaged file is named and kept, and deleting it is enough", async () => {
  using folder = tempFolder();
  const path = join(folder.path, "state.json");
  folder.write("state.json", '{"version":1,"top');
  const gateway = await open(path);
  for (const key of ["a", "b"]) await store(gateway, key);
  expect(readFileSync(path, "utf8")).toBe('{"version":1,"top');
  expect(gateway.logs).toMatchObject([{ place: path, error: "it is not valid JSON" }]);
  rmSync(path);
  await gateway.records.flush();
  expect((await open(path)).records.get("savings", "a")).toEqual({ key: "a" });
});

test.each([
  ["folder", "not a regular file"],
  ["file/state.json", "ENOTDIR"],
  ["dangling/state.json", /EEXIST|ENOENT/],
])("the path %s is reported once", async (name, why) => {
  using folder = tempFolder();
  mkdirSync(join(folder.path, "folder"));
  folder.write("file", "");
  symlinkSync("nowhere", join(folder.path, "dangling"));
  const gateway = await open(join(folder.path, name));
  for (const key of ["a", "b"]) await store(gateway, key);
  expect(gateway.logs).toMatchObject([{ error: expect.stringMatching(why) }]);
  expect(gateway.records.get("savings", "a")).toEqual({ key: "a" });
});

test("a symbolic link stays one", async () => {
  using folder = tempFolder();
  const link = join(folder.path, "link");
  folder.write("real", "");
  symlinkSync("real", link);
  await store(await open(link), "a");
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(readFileSync(join(folder.path, "real"), "utf8")).toContain('"a"');
});

test("the file is written less often once thousands of Services are loaded", async () => {
  using folder = tempFolder();
  const clock = new SimulatedClock();
  let [services, batches] = [0, 0];
  const file = join(folder.path, "state.json");
  const { records } = await loaded(clock, (logger) => new StateFile(file, logger, () => services));
  records.beforeWrite(() => void batches++);
  services = 20_000;
  await clock.advance(399_000);
  expect(batches).toBe(0);
  await clock.advance(2_000);
  expect(batches).toBe(1);
});
