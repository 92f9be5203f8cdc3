import { expect, test } from "bun:test";
import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "../../support/eventually.ts";
import { knativeService, toYaml } from "../../support/workload.ts";
import { startPlatform } from "./rig.ts";

const service = (name, version, { revisionName, workingDir } = {}) =>
  knativeService(name, { revisionName, containers: [{ command: [version], workingDir }] });
const yaml = (...args) => toYaml(service(...args));
const containerOf = (rig, name) => rig.objects.get(`KnativeService/default/${name}`)?.spec.template.spec.containers[0];
const holds = (rig, name, version) => eventually(() => expect(containerOf(rig, name)?.command[0]).toBe(version));
const refusal = (rig) => eventually(() => rig.logs.find(({ message }) => message === "edit not applied").detail);

test.concurrent("the working directory is the file's folder, or relative to it", async () => {
  const files = { "apps/a.yaml": yaml("a", "v1"), "apps/b.yaml": yaml("b", "v1", { workingDir: "../src" }) };
  await using rig = await startPlatform({ files });
  expect(containerOf(rig, "a").workingDir).toBe(join(rig.folder, "apps"));
  expect(containerOf(rig, "b").workingDir).toBe(join(rig.folder, "src"));
});

test.concurrent("new, edited and deleted files in a folder are followed", async () => {
  await using rig = await startPlatform();
  rig.write("new/deep/a.yaml", yaml("a", "v1"));
  await holds(rig, "a", "v1");
  rig.write("new/deep/a.yaml", yaml("a", "v2"));
  await holds(rig, "a", "v2");
  rmSync(join(rig.folder, "new"), { recursive: true });
  await holds(rig, "a", undefined);
});

test.concurrent("a named file is followed through renames, and through a link that is moved", async () => {
  await using rig = await startPlatform({ files: { "a.yaml": yaml("a", "v1") }, paths: ["a.yaml"] });
  rig.write("next", yaml("a", "v2"));
  renameSync(join(rig.folder, "next"), join(rig.folder, "a.yaml"));
  await holds(rig, "a", "v2");
  rig.write("elsewhere/target", yaml("a", "v3"));
  symlinkSync("elsewhere/target", join(rig.folder, "link"));
  renameSync(join(rig.folder, "link"), join(rig.folder, "a.yaml"));
  await holds(rig, "a", "v3");
  rig.write("elsewhere/target", yaml("a", "v4"));
  await holds(rig, "a", "v4");
});

test.concurrent.each([
  ["bad YAML", (rig) => rig.write("a.yaml", "spec: ["), "a.yaml:1"],
  ["one bad document of two", (rig) => rig.write("a.yaml", `${yaml("a", "v2")}---\n${yaml("Bad", "v1")}`), "name"],
  ["an emptied file", (rig) => rig.write("a.yaml", ""), "is empty"],
  ["a file of blank lines", (rig) => rig.write("a.yaml", "\n \n"), "is empty"],
  ["a deleted file that was named", (rig) => rmSync(join(rig.folder, "a.yaml")), "no such file"],
  [
    "a new template under an old name",
    (rig) => rig.write("a.yaml", yaml("a", "v2", { revisionName: "a-one" })),
    "name",
  ],
])("%s is reported, changes nothing, and holds up no other file", async (_, edit, detail) => {
  const files = { "a.yaml": yaml("a", "v1", { revisionName: "a-one" }), "b.yaml": yaml("b", "v1") };
  await using rig = await startPlatform({ files, paths: Object.keys(files) });
  const before = rig.objects.get("KnativeService/default/a");
  edit(rig);
  expect(await refusal(rig)).toContain(detail);
  rig.write("b.yaml", yaml("b", "v2"));
  await holds(rig, "b", "v2");
  expect(rig.objects.get("KnativeService/default/a")).toBe(before);
  rig.write("a.yaml", yaml("a", "v3"));
  await holds(rig, "a", "v3");
});

test.concurrent.each([
  ["JSON that is cut short", "a.json", "{"],
  ["other YAML", "a.yaml", "error: the generator failed"],
])("a file in a folder that becomes %s is reported, and keeps its Service", async (_, name, text) => {
  await using rig = await startPlatform({
    files: { [name]: JSON.stringify(service("a", "v1")), "b.yaml": yaml("b", "v1") },
  });
  rig.write(name, text);
  expect(await refusal(rig)).toContain("has no apiVersion");
  rmSync(join(rig.folder, "b.yaml"));
  await holds(rig, "b", undefined);
  await holds(rig, "a", "v1");
});

test.concurrent("a Service that moves to a file with a mistake stays as it was", async () => {
  await using rig = await startPlatform({ files: { "a.yaml": yaml("moved", "v1"), "b.yaml": yaml("gone", "v1") } });
  rig.write("c.yaml", yaml("moved", "v2").replace("command:", "comand:"));
  for (const name of ["a.yaml", "b.yaml"]) rmSync(join(rig.folder, name));
  await holds(rig, "gone", undefined);
  expect(containerOf(rig, "moved").command).toEqual(["v1"]);
  rig.write("c.yaml", yaml("moved", "v2"));
  await holds(rig, "moved", "v2");
});

test.concurrent("a folder that is swapped as the kubelet swaps a ConfigMap's is followed", async () => {
  await using rig = await startPlatform();
  symlinkSync("..data/a.yaml", join(rig.folder, "a.yaml"));
  for (const version of ["v1", "v2"]) {
    rig.write(`..${version}/a.yaml`, yaml("a", version));
    symlinkSync(`..${version}`, join(rig.folder, "..next"));
    renameSync(join(rig.folder, "..next"), join(rig.folder, "..data"));
    await holds(rig, "a", version);
  }
});

test.concurrent("each document for a Service waits until the one before has been observed", async () => {
  const versions = (...names) => toYaml(...names.map((name) => service("a", name)));
  await using rig = await startPlatform({ files: { "a.yaml": versions("v1", "v2") } });
  const metadata = { namespace: "default", name: "a" };
  const observe = (kind) =>
    rig.platform.write({ op: "status", ref: { kind, ...metadata }, status: { observedGeneration: 1 } });
  const { spec } = rig.objects.get("KnativeService/default/a");
  await rig.platform.write({ op: "create", kind: "Configuration", object: { metadata, spec } });
  await observe("KnativeService");
  expect(containerOf(rig, "a").command).toEqual(["v1"]);
  await observe("Configuration");
  expect(containerOf(rig, "a").command).toEqual(["v2"]);

  rig.write("a.yaml", versions("v1", "v2", "v3"));
  await holds(rig, "a", "v3");
  expect(rig.objects.get("KnativeService/default/a").metadata.generation).toBe(3);
  rig.write("a.yaml", versions("v1"));
  await holds(rig, "a", "v1");
});

test.concurrent("among many files, edits are followed whether or not the folder hears of them", async () => {
  const names = Array.from({ length: 200 }, (_, index) => `s${index}`);
  const files = Object.fromEntries(names.map((name) => [`${name}.yaml`, yaml(name, "v1")]));
  await using rig = await startPlatform({ files: { ...files, ".elsewhere/target": yaml("linked", "v1") } });
  symlinkSync(".elsewhere/target", join(rig.folder, "linked.yaml"));
  rig.write("s7.yaml", yaml("s7", "v2"));
  await holds(rig, "s7", "v2");
  await holds(rig, "linked", "v1");
  rig.write(".elsewhere/target", yaml("linked", "v2"));
  await holds(rig, "linked", "v2");
});
