import { expect, test } from "bun:test";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cli } from "../cli/support.ts";
import { eventually } from "../support/eventually.ts";
import { request } from "../support/request.ts";
import { ANY_PORTS, rouse } from "../support/standalone.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { knativeService, localApp, toYaml } from "../support/workload.ts";

const MIB = 2 ** 20;

function service(name, scaling) {
  const resources = { requests: { cpu: "500m", memory: "64Mi" } };
  return toYaml(knativeService(name, { scaling, containers: [localApp({}, { resources })] }));
}

/** Manifests and a state folder that outlast each gateway that is started on them. */
function machine() {
  const [manifests, state] = [tempFolder(), tempFolder()];
  manifests.write("web.yaml", service("web", { "initial-scale": 0 }));
  const children = [];
  async function start(...flags) {
    const env = { XDG_STATE_HOME: state.path };
    const gateway = rouse(["serve", "-f", manifests.path, ...ANY_PORTS, ...flags], { env });
    children.push(gateway.child);
    const admin = await eventually(() => gateway.logs.find(({ listener }) => listener === "admin").address);
    const items = async () => (await request(admin, admin, "/v1/savings")).json.items;
    const sleeps = () => eventually(async () => expect((await items())[0].asleepSeconds).toBeGreaterThan(0.2));
    const stop = () => gateway.child.kill() && gateway.exited;
    return { ...gateway, items, sleeps, stop };
  }
  function dispose() {
    for (const child of children) child.kill("SIGKILL");
    for (const folder of [manifests, state]) folder[Symbol.dispose]();
  }
  return { manifests, state, start, [Symbol.dispose]: dispose };
}

test("savings survive a restart, and go with their Service", async () => {
  using here = machine();
  const first = await here.start();
  await first.sleeps();
  const [before] = await first.items();
  expect(before).toMatchObject({ kind: "KnativeService", namespace: "default", name: "web", standbySeconds: 0 });
  expect(before.savedCpuCoreSeconds).toBeCloseTo(before.asleepSeconds * 0.5, 1);
  expect(before.savedMemoryByteSeconds / (64 * MIB)).toBeCloseTo(before.asleepSeconds, 1);
  expect(await first.stop()).toBe(0);

  // It is awake from the start this time, so whatever it shows comes from the file.
  here.manifests.write("web.yaml", service("web", { "min-scale": 1 }));
  here.manifests.write("other.yaml", service("x-other", { "initial-scale": 0 }));
  const second = await here.start();
  const [after] = await second.items();
  for (const figure of ["asleepSeconds", "savedCpuCoreSeconds", "savedMemoryByteSeconds"])
    expect(after[figure]).toBeGreaterThanOrEqual(before[figure]);

  rmSync(join(here.manifests.path, "web.yaml"));
  await eventually(async () => expect(await second.items()).toMatchObject([{ name: "x-other" }]));
  await second.stop();
  const folder = join(here.state.path, "rouse");
  const stored = readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
  expect(stored.map(({ topics }) => Object.keys(topics.savings).sort())).toEqual([
    ["Configuration/default/x-other", "uptime"],
  ]);
});

test("--state-file names the file, a damaged one is reported and kept, and --no-state-file writes none", async () => {
  using here = machine();
  const path = join(here.state.path, "mine");
  here.state.write("mine", "my notes");
  const gateways = await Promise.all([here.start("--state-file", path), here.start("--no-state-file")]);
  for (const gateway of gateways) await gateway.sleeps();
  expect(await Promise.all(gateways.map(({ stop }) => stop()))).toEqual([0, 0]);
  expect([readdirSync(here.state.path), readFileSync(path, "utf8")]).toEqual([["mine"], "my notes"]);
  expect(gateways[0].logs.filter(({ place }) => place === path)).toHaveLength(1);
});

test("the state file's flags are refused for a cluster", async () => {
  const { stderr } = await cli(["serve", "--kubernetes", "--no-state-file", "--kubeconfig", "absent"]);
  expect(stderr).toContain("--no-state-file has no effect with --kubernetes");
});
