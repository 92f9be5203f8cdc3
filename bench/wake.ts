// Measures the last part of a wake-up, from the instance opening its port to the request reaching it.
import { join } from "node:path";
import { sleep } from "bun";
import { times } from "../test/support/request.ts";
import { envOf, knativeService } from "../test/support/workload.ts";
import { Gateway, type Manifest, Manifests } from "./gateway.ts";
import { pinned } from "./process.ts";
import { type Line, median, type Row, spread, verdict } from "./report.ts";
import type { Settings } from "./stage.ts";

const TARGET_MS = 10;

interface Group {
  name: string;
  count: number;
  /** The time that each instance takes to open its port is spread evenly over this range. */
  startMs: [number, number];
  /** Between one wake-up and the next. */
  gapMs: number;
}

const QUICK: Group = { name: "quick", count: 20, startMs: [200, 800], gapMs: 250 };
const SLOW: Group = { name: "slow", count: 20, startMs: [3000, 3600], gapMs: 250 };
const CROWD: Group = { ...SLOW, name: "crowd", count: 100, gapMs: 0 };

function servicesOf({ name, count, startMs: [least, most] }: Group): Manifest[] {
  const command = pinned("others", [process.execPath, join(import.meta.dir, "programs/stopwatch.ts")]);
  return Array.from({ length: count }, (_, index) =>
    knativeService(`${name}-${index}`, {
      scaling: { "initial-scale": 0, window: "6s" },
      containers: [{ command, env: envOf({ START_MS: least + ((most - least) * index) / count }) }],
    }),
  );
}

async function wake(gateway: Gateway, { name, count, startMs, gapMs }: Group, which: string): Promise<Line> {
  await gateway.until("every revision to sleep", async () => {
    const { items } = await gateway.json<{ items: { instances: unknown[] }[] }>("/v1/revisions");
    return items.every(({ instances }) => instances.length === 0);
  });
  const lagsMs = await times(count, async (index: number) => {
    await sleep(index * gapMs);
    return Number(await gateway.get(`${name}-${index}.default.localhost`));
  });
  return {
    Revisions: `${count} ${gapMs === 0 ? "at once" : "in turn"}`,
    "Start-up ms": startMs.join("-"),
    "Wake-up": which,
    "Port open to request in, ms": spread(lagsMs, 1),
    Target: verdict(String(TARGET_MS), median(lagsMs) <= TARGET_MS),
  };
}

async function measure({ executable }: Settings): Promise<Line[]> {
  const groups = [QUICK, SLOW, CROWD];
  using manifests = new Manifests(groups.flatMap(servicesOf));
  await using gateway = await Gateway.start(executable, ["-f", manifests.path]);
  const lines: Line[] = [];
  for (const group of groups) for (const which of ["first", "later"]) lines.push(await wake(gateway, group, which));
  return lines;
}

export const WAKE: Row = { title: "From an instance opening its port to the request reaching it", needs: [], measure };
