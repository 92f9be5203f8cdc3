// Edits a manifest and starts an instance while no descriptor is free, then frees them. Prints what came of both.
import { strict as assert } from "node:assert";
import { closeSync, openSync, renameSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "../../support/eventually.ts";
import { knativeService, toYaml } from "../../support/workload.ts";
import { startPlatform } from "./rig.ts";

const yaml = (version) => toYaml(knativeService("a", { containers: [{ command: [version] }] }));
await using rig = await startPlatform({ files: { "a.yaml": yaml("v1"), next: yaml("v2") }, paths: ["a.yaml"] });
const refusals = () => rig.logs.filter(({ message }) => message === "edit not applied").map(({ detail }) => detail);
const version = () => rig.objects.get("KnativeService/default/a").spec.template.spec.containers[0].command[0];

const hoard = [];
try {
  for (;;) hoard.push(openSync("/dev/null", "r"));
} catch {}
renameSync(join(rig.folder, "next"), join(rig.folder, "a.yaml"));
const app = await rig.deploy({ containers: [{ command: ["sleep", "60"] }] });
await eventually(() => assert(refusals().length > 0 && app.seen.at(-1).blocked));
// That is enough to get a port, but not to start a process.
for (const descriptor of hoard.splice(-3)) closeSync(descriptor);
await eventually(() => assert(app.seen.some(({ host, blocked }) => host && !blocked?.message.includes("no port"))));
for (const descriptor of hoard) closeSync(descriptor);
await eventually(() => assert(version() === "v2" && app.seen.at(-1).running));

const reasons = [...new Set(app.seen.flatMap(({ blocked, lastCrash }) => (lastCrash ?? blocked)?.reason ?? []))];
console.log(JSON.stringify({ refusals: refusals(), reasons, version: version(), restarts: app.seen.at(-1).restarts }));
