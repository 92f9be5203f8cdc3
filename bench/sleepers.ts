// What sleeping Services cost, on either platform.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { hash, sleep } from "bun";
import { envOf, knativeService, localApp, toYaml } from "../test/support/workload.ts";
import { HTTP1, warmUp } from "./cpu.ts";
import { type Cores, Gateway, type Manifest, Manifests } from "./gateway.ts";
import { drive } from "./load.ts";
import { pinned } from "./process.ts";
import { KIB, type Line, MIB, median, type Row, spread, verdict } from "./report.ts";
import type { Settings } from "./stage.ts";
import { StallMeter } from "./stalls.ts";
import { HOST } from "./workload.ts";

const MOST_KIB_EACH = 40;
const LEAST_LOADED_A_SECOND = 1_000;
const SCRAPED = 5_000;
/** The garbage that the gateway makes while it starts is collected about 10 s later. */
const SETTLE_MS = 15_000;
/** Idle CPU is measured for this long, so that it includes one renewal of every watch. */
const IDLE_SECONDS = 60;
const APP = { ...localApp(), command: pinned("others", localApp().command) };

/** A platform to measure on: a folder of manifests, or a cluster. */
export interface Site {
  container: object;
  /** Adds Services, and returns once the gateway has written their status. */
  add(services: Manifest[]): Promise<void>;
  change(service: Manifest): Promise<void>;
  start(): Promise<Gateway>;
}

/** The one Service that takes requests. */
export function awake(container: object, tag?: string): Manifest {
  return knativeService("bench", {
    scaling: { "min-scale": 1, "max-scale": 1 },
    containers: [container],
    traffic: [{ latestRevision: true, percent: 100, tag }],
  });
}

/** Real Services differ, and the gateway can share less of them, so each has its own image or arguments, labels and environment. */
function sleeper(container: object, index: number): Manifest {
  const name = `sleeper-${index}`;
  const team = `team-${index % 37}`;
  const version = hash(name).toString(16);
  const labels = { "app.kubernetes.io/name": name, "app.kubernetes.io/version": version, team };
  const env = envOf({
    SERVICE_NAME: name,
    DATABASE_URL: `postgres://${name}@db.${team}.invalid:5432/${name}`,
    LOG_LEVEL: index % 2 ? "info" : "debug",
    [`FEATURE_${index % 11}`]: "enabled",
  });
  const resources = { requests: { cpu: `${50 + 50 * (index % 3)}m`, memory: `${64 + 64 * (index % 5)}Mi` } };
  // Standalone runs a command and no image, and warns of resources.
  const own =
    "command" in container
      ? { args: [`--name=${name}`] }
      : { image: `registry.invalid/${team}/${name}:${version}`, resources };
  return knativeService(name, {
    metadata: { labels },
    scaling: { "initial-scale": 0, "max-scale": 1 + (index % 7) },
    containers: [{ ...container, ...own, env }],
  });
}

function sleepers(container: object, from: number, to: number): Manifest[] {
  return Array.from({ length: to - from }, (_, index) => sleeper(container, from + index));
}

/** From giving the Service a new tag until the tag's host is served. */
async function changeMs(site: Site, gateway: Gateway, tag: string): Promise<number> {
  const startedAtMs = performance.now();
  await site.change(awake(site.container, tag));
  await gateway.until(`the tag ${tag}`, () => gateway.get(`${tag}-${HOST}`), 10);
  return performance.now() - startedAtMs;
}

async function cpuSecondsOfRequest(gateway: Gateway, seconds: number): Promise<number> {
  const before = gateway.cpuSeconds();
  const { requests, failures } = await drive(HTTP1, gateway.port, seconds, "");
  if (failures > 0) throw new Error(`${failures} requests failed`);
  return (gateway.cpuSeconds() - before) / requests;
}

/**
 * The CPU time of a request, divided by that on a standalone gateway with no sleeping Services. The two are measured in
 * turn, because the machine's speed drifts.
 */
async function relativeCosts(gateway: Gateway, { executable, rounds, seconds }: Settings): Promise<number[]> {
  using manifests = new Manifests([awake(APP)]);
  await using empty = await Gateway.start(executable, ["-f", manifests.path]);
  await empty.untilReady("bench");
  for (const { port } of [gateway, empty]) await warmUp(HTTP1, port, "");
  const costs: number[] = [];
  while (costs.length < rounds) {
    costs.push((await cpuSecondsOfRequest(gateway, seconds)) / (await cpuSecondsOfRequest(empty, seconds)));
  }
  return costs;
}

interface Sample {
  residentBytes: number;
  line: Line;
}

/** `emptyBytes` is the memory of the same gateway with no sleepers. It is absent while that one is measured. */
async function sample(site: Site, count: number, settings: Settings, emptyBytes?: number): Promise<Sample> {
  const { rounds } = settings;
  const startedAtMs = performance.now();
  await using gateway = await site.start();
  const loadSeconds = (performance.now() - startedAtMs) / 1000;
  await gateway.untilReady("bench");
  await sleep(SETTLE_MS);
  const idlePercent = (100 * (await gateway.cpuSecondsOf(() => sleep(IDLE_SECONDS * 1000)))) / IDLE_SECONDS;
  const residentBytes = gateway.residentBytes();
  const kibEach = emptyBytes === undefined ? undefined : (residentBytes - emptyBytes) / count / KIB;
  const peakBytes = gateway.peakResidentBytes();

  const costs = await relativeCosts(gateway, settings);
  const changesMs: number[] = [];
  for (let round = 0; round < rounds; round++) {
    // Each round waits a different part of a second, so that the changes do not keep in step with anything that polls.
    await sleep((1000 * round) / rounds);
    changesMs.push(await changeMs(site, gateway, `tag${count}x${round}`));
  }
  const targets = [verdict("1 s", median(changesMs) <= 1000), verdict("2%", idlePercent < 2)];
  if (kibEach !== undefined) targets.push(verdict(`${MOST_KIB_EACH} KiB`, kibEach <= MOST_KIB_EACH));
  const line = {
    Sleepers: String(count),
    "A request's CPU, over an empty gateway's": spread(costs, 2),
    "Load s": loadSeconds.toFixed(1),
    "Peak MiB": (peakBytes / MIB).toFixed(0),
    "Memory MiB": (residentBytes / MIB).toFixed(0),
    "KiB each": kibEach?.toFixed(1) ?? "",
    "Change live ms": spread(changesMs, 0),
    "Idle CPU %": idlePercent.toFixed(1),
    Targets: targets.join("; "),
  };
  return { residentBytes, line };
}

export async function measureSleepers(site: Site, settings: Settings): Promise<Line[]> {
  await site.add([awake(site.container)]);
  const empty = await sample(site, 0, settings);
  const lines = [empty.line];
  for (const [index, count] of settings.sleepers.entries()) {
    await site.add(sleepers(site.container, settings.sleepers[index - 1] ?? 0, count));
    lines.push((await sample(site, count, settings, empty.residentBytes)).line);
  }
  return lines;
}

async function standalone(settings: Settings): Promise<Line[]> {
  using manifests = new Manifests([]);
  const add = async (services: Manifest[]): Promise<void> => manifests.write(...services);
  const start = (): Promise<Gateway> => Gateway.start(settings.executable, ["-f", manifests.path]);
  return await measureSleepers({ container: APP, add, change: (service) => add([service]), start }, settings);
}

async function loadOnce(
  { executable }: Settings,
  count: number,
  layout: "a file each" | "one file",
  cores: Cores,
): Promise<Line> {
  const services = sleepers(APP, 0, count);
  using manifests = new Manifests(layout === "a file each" ? services : []);
  if (layout === "one file") writeFileSync(join(manifests.path, "all.yaml"), toYaml(...services));
  const meter = await StallMeter.create();
  const startedAtMs = performance.now();
  await using gateway = await Gateway.start(executable, ["-f", manifests.path], meter.env, cores);
  const seconds = (performance.now() - startedAtMs) / 1000;
  const cpuSeconds = gateway.cpuSeconds();
  const stall = await meter.take();
  await gateway.untilReady(`sleeper-${count - 1}`);
  return {
    Sleepers: String(count),
    From: layout,
    Cores: cores,
    "Start to ready, s": seconds.toFixed(1),
    "CPU s": cpuSeconds.toFixed(1),
    "Loaded a second": (count / seconds).toFixed(0),
    "Longest stall, ms of CPU": stall.cpuMs.toFixed(0),
    "Peak MiB": (gateway.peakResidentBytes() / MIB).toFixed(0),
    Target: verdict(`${LEAST_LOADED_A_SECOND} a second`, count / seconds >= LEAST_LOADED_A_SECOND),
  };
}

async function loading(settings: Settings): Promise<Line[]> {
  const lines: Line[] = [];
  for (const count of settings.sleepers)
    for (const layout of ["a file each", "one file"] as const)
      for (const cores of ["one", "all"] as const) lines.push(await loadOnce(settings, count, layout, cores));
  return lines;
}

async function scrapes(settings: Settings): Promise<Line[]> {
  using manifests = new Manifests([awake(APP), ...sleepers(APP, 0, SCRAPED)]);
  const meter = await StallMeter.create();
  await using gateway = await Gateway.start(settings.executable, ["-f", manifests.path], meter.env);
  await gateway.untilReady("bench");
  const scrape = async (): Promise<unknown> => (await gateway.admin("/metrics")).arrayBuffer();
  return await meter.compare(gateway, settings, `scraping ${SCRAPED} revisions`, scrape);
}

export const SLEEPER_ROWS: Record<string, Row> = {
  sleepers: { title: "Sleeping Services, standalone, a file for each", needs: ["wrk"], measure: standalone },
  "sleepers-50k": {
    title: "50,000 sleeping Services, standalone, a file for each",
    needs: ["wrk"],
    measure: (settings) => standalone({ ...settings, sleepers: [50_000] }),
  },
  loading: { title: "Loading sleeping Services, standalone", needs: [], measure: loading },
  scrape: { title: "Event-loop stalls while metrics are scraped under load", needs: [], measure: scrapes },
};
