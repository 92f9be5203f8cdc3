import { join } from "node:path";
import { sleep } from "bun";
import { request } from "../test/support/request.ts";
import type { Gateway } from "./gateway.ts";
import { freePort, pinned, Server } from "./process.ts";
import { type Line, spread, verdict } from "./report.ts";
import { h2loadTarget, type Settings } from "./stage.ts";

export const METER_PROGRAM = join(import.meta.dir, "programs/stall-meter.ts");
const LIMIT_MS = 20;
const WARM_UP_MS = 5_000;
/** 2,000 requests a second. */
const STEADY_LOAD = ["h2load", "-c8", "--rps=250", "-D600"];

export interface Stall {
  wallMs: number;
  /** The gateway's CPU time during the stall. For the rest of `wallMs` the machine was running something else. */
  cpuMs: number;
}

/** Measures how long a gateway's event loop stalls. The gateway must be started with this meter's `env`. */
export class StallMeter {
  private constructor(readonly port: number) {}

  static async create(): Promise<StallMeter> {
    return new StallMeter(await freePort());
  }

  get env(): Record<string, string> {
    return { BUN_OPTIONS: `--preload ${METER_PROGRAM.replaceAll(" ", "\\ ")}`, STALL_METER_PORT: String(this.port) };
  }

  /** The longest stall of each round under a steady load, without the work and with it. */
  async compare(gateway: Gateway, { rounds }: Settings, what: string, work: () => Promise<unknown>): Promise<Line[]> {
    await using _load = new Server(pinned("others", [...STEADY_LOAD, ...h2loadTarget(gateway.port, "http1"), "/"]));
    await sleep(WARM_UP_MS);
    const [without, during]: [Stall[], Stall[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      without.push(await this.#longest(() => sleep(1000)));
      during.push(await this.#longest(work));
    }
    const sum = await gateway.metrics();
    const [served, all] = [sum('requests_total{.*code="2xx"}'), sum("requests_total")];
    if (served === 0 || served < all) throw new Error(`only ${served} of the load's ${all} requests were served`);
    return [stallLine("the load alone", without), stallLine(what, during)];
  }

  /** The longest stall since the last call, or since the gateway started. */
  take(): Promise<Stall> {
    return readStall(`127.0.0.1:${this.port}`);
  }

  async #longest(work: () => Promise<unknown>): Promise<Stall> {
    await this.take();
    await work();
    await sleep(10);
    return this.take();
  }
}

/** The longest stall since the meter at `HOST:PORT` was last read. */
export async function readStall(address: string, signal?: AbortSignal): Promise<Stall> {
  return (await request(address, address, "/", { signal })).json;
}

export function stallLine(what: string, stalls: Stall[]): Line {
  const all = (key: keyof Stall): number[] => stalls.map((stall) => stall[key]);
  return {
    During: what,
    "Longest stall, ms of CPU": spread(all("cpuMs"), 1),
    "By the clock": spread(all("wallMs"), 1),
    Target: verdict(`${LIMIT_MS} in every round`, Math.max(...all("cpuMs")) <= LIMIT_MS),
  };
}
