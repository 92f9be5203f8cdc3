// Replays load through the real scale loop on a simulated clock, beside the same code on a plain 2-second tick.
import { LoadSampler } from "../src/backend/load-sampler.ts";
import type { Cancel } from "../src/model/clock.ts";
import { simulate, WAS_READY } from "../test/revision/simulated-gateway.ts";
import { seededRandom } from "../test/support/seeded-random.ts";
import type { Line, Row } from "./report.ts";

const SECONDS = 900;
const TICK_MS = 2_000;
const STEP_MS = 20;
const START_MS = 1_000;
const WORK_MS = 200;
const CONCURRENCY = 4;

/** Requests a second, at each second. */
type Rate = (second: number) => number;

const LOADS: Record<string, Rate> = {
  "spiky: 200 rps for 3 s, every 181 s": (second) => (second % 181 < 3 ? 200 : 0),
  "periodic: 0 to 100 rps and back, every 300 s": (second) => 50 - 50 * Math.cos((2 * Math.PI * second) / 300),
  "ramping: 0 to 200 rps in 600 s": (second) => (second < 600 ? second / 3 : 0),
};

async function replay(rateAt: Rate, plainTick: boolean): Promise<Line> {
  const { clock, workload, gateway } = simulate({
    memory: WAS_READY,
    containerConcurrency: CONCURRENCY,
    scaling: { target: 0.7 * CONCURRENCY },
    behave: () => ({ startMs: START_MS }),
  });
  const { readEarly } = LoadSampler.prototype;
  let cancelTick: Cancel | undefined;
  if (plainTick) {
    // Waiting requests bring no decision forward. They are counted at the next tick.
    LoadSampler.prototype.readEarly = function () {
      cancelTick?.();
      cancelTick = clock.after(TICK_MS - (clock.nowMs() % TICK_MS), () => {
        readEarly.call(this);
        gateway.revision.changed();
      });
      return Number.POSITIVE_INFINITY;
    };
  }
  const random = seededRandom(1);
  let instanceMs = 0;
  for (let elapsedMs = 0; elapsedMs < SECONDS * 1000; elapsedMs += STEP_MS) {
    // Poisson arrivals.
    const mean = (rateAt(elapsedMs / 1000) * STEP_MS) / 1000;
    for (let product = random(); product > Math.exp(-mean); product *= random()) gateway.send({ durationMs: WORK_MS });
    await clock.advance(STEP_MS);
    instanceMs += workload.replicas * STEP_MS;
  }
  LoadSampler.prototype.readEarly = readEarly;
  const waits = gateway.requests.flatMap(({ sentAtMs, arrivedAtMs }) => (sentAtMs ? [sentAtMs - arrivedAtMs] : []));
  waits.sort((one, other) => one - other);
  const meanMs = waits.reduce((sum, wait) => sum + wait, 0) / waits.length;
  return {
    Requests: String(waits.length),
    "Mean wait ms": meanMs.toFixed(0),
    "p99 wait ms": waits[Math.floor(waits.length * 0.99)].toFixed(0),
    "Instance-seconds": (instanceMs / 1000).toFixed(0),
  };
}

async function measure(): Promise<Line[]> {
  const lines: Line[] = [];
  for (const [name, rateAt] of Object.entries(LOADS)) {
    for (const plainTick of [false, true]) {
      lines.push({ Load: name, Decisions: plainTick ? "2 s tick" : "Rouse", ...(await replay(rateAt, plainTick)) });
    }
  }
  return lines;
}

export const REPLAY: Row = { title: "The autoscaler on a simulated clock", needs: [], measure };
