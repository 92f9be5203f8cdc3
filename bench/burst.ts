// A crowd connects to a gateway that has just started, and each client sends one request for a sleeping Service. The
// Service's instance opens its port only once the gateway holds them all.

import { readFileSync } from "node:fs";
import { BROWSER_HEADERS } from "./cpu.ts";
import { headerFlags, millisecondsOf } from "./load.ts";
import type { Protocols } from "./peers.ts";
import { pinned, run } from "./process.ts";
import { type Line, MIB, type Row, spread, verdict } from "./report.ts";
import { type Contender, h2loadTarget, type Settings, Stage } from "./stage.ts";
import { SLEEPER_HOST } from "./workload.ts";

const CLIENTS = 10_000;
const MAX_ROUNDS = 3;
/** If some clients are never held, the instance starts after this long, and they count as failed. */
const PATIENCE_MS = 30_000;

interface Burst {
  failed: number;
  overflows: number;
  slowestConnectMs: number;
  heldMs: number;
  answeredMs: number;
  residentMib: number;
}

/** How often a connection has found an accept queue full, on any listener of this network namespace. */
function listenOverflows(): number {
  const [names = [], values = []] = (readFileSync("/proc/net/netstat", "utf8").match(/^TcpExt:.*/gm) ?? []).map(
    (line) => line.split(" "),
  );
  return Number(values[names.indexOf("ListenOverflows")]);
}

async function burst(settings: Settings, client: Protocols["client"]): Promise<Burst> {
  await using stage = await Stage.start({ ...settings, peers: [], baseline: undefined }, { client, upstream: "http1" });
  const { server, port } = stage.contenders[0] as Contender;
  const flags = [`-c${CLIENTS}`, `-n${CLIENTS}`, "-T60", ...headerFlags(BROWSER_HEADERS)];
  const overflowsBefore = listenOverflows();
  const startMs = performance.now();
  const elapsedMs = (): number => performance.now() - startMs;
  const hold = async (): Promise<Pick<Burst, "overflows" | "heldMs" | "residentMib">> => {
    const allHeld = async (): Promise<boolean> => (await stage.revision("sleeper")).queued === CLIENTS;
    await server.until("all to be held", async () => elapsedMs() > PATIENCE_MS || (await allHeld()));
    const overflows = listenOverflows() - overflowsBefore;
    stage.openSleeper();
    return { overflows, heldMs: elapsedMs(), residentMib: server.residentBytes() / MIB };
  };
  const command = ["h2load", ...flags, ...h2loadTarget(port, client, SLEEPER_HOST), "/"];
  const [report, held] = await Promise.all([run(pinned("others", command)), hold()]);
  return {
    ...held,
    failed: CLIENTS - Number(/(\d+) 2xx/.exec(report)?.[1]),
    slowestConnectMs: millisecondsOf(/time for connect:\s+\S+\s+(\S+)/.exec(report)?.[1]),
    answeredMs: elapsedMs() - held.heldMs,
  };
}

export const BURST: Row = {
  title: `${CLIENTS} new connections at once, at a sleeping Service`,
  needs: [],
  async measure(settings) {
    const lines: Line[] = [];
    for (const client of ["http1", "http1-tls"] as const) {
      const rounds: Burst[] = [];
      while (rounds.length < Math.min(settings.rounds, MAX_ROUNDS)) rounds.push(await burst(settings, client));
      const all = (key: keyof Burst): number[] => rounds.map((round) => round[key]);
      const none = (key: keyof Burst): boolean => Math.max(...all(key)) === 0;
      lines.push({
        Clients: client,
        Failed: spread(all("failed"), 0),
        "Accept queue overflows": spread(all("overflows"), 0),
        Target: verdict("none of either", none("failed") && none("overflows")),
        "Slowest connect, ms": spread(all("slowestConnectMs"), 0),
        "All held, ms": spread(all("heldMs"), 0),
        "Then all answered, ms": spread(all("answeredMs"), 0),
        "Memory MiB": spread(all("residentMib"), 0),
      });
    }
    return lines;
  },
};
