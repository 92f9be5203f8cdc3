// Memory is the growth of the resident set of a fresh, warmed-up process, so it includes uncollected garbage.

import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { sleep } from "bun";
import { BROWSER_HEADERS, HTTP1 } from "./cpu.ts";
import { drive, type Load } from "./load.ts";
import { KIB, type Line, MIB, median, type Row, spread, verdict } from "./report.ts";
import { type Contender, type Settings, Stage } from "./stage.ts";
import { HOST } from "./workload.ts";

const COUNTS = [1_000, 10_000];
/** Small enough to fit in the accept queue of every proxy. */
const CONNECTS_AT_ONCE = 100;
/** Lets the warm-up's garbage be collected first. New connections would otherwise reuse its memory, and look free. */
const REST_MS = 15_000;
const SETTLE_MS = 2_000;
const WARM_UP: Load = { ...HTTP1, connections: 8 };

/** Opens connections that stay open, and returns them. */
type Occupy = (rouse: Contender, stage: Stage) => Promise<Socket[]>;

async function send(port: number, host: string, path: string): Promise<Socket> {
  const socket = connect(port, "127.0.0.1");
  await once(socket, "connect");
  socket.write([`GET ${path} HTTP/1.1`, `Host: ${host}`, ...BROWSER_HEADERS, "", ""].join("\r\n"));
  return socket;
}

async function openMany(count: number, open: () => Promise<Socket>): Promise<Socket[]> {
  const sockets: Socket[] = [];
  while (sockets.length < count) sockets.push(...(await Promise.all(Array.from({ length: CONNECTS_AT_ONCE }, open))));
  return sockets;
}

function idleConnections(count: number): Occupy {
  return ({ port }) =>
    openMany(count, async () => {
      const socket = await send(port, HOST, "/");
      await once(socket, "data");
      return socket;
    });
}

function heldRequests(count: number): Occupy {
  return async ({ port, server }, stage) => {
    const sockets = await openMany(count, () => send(port, "sleeper.default.localhost", "/"));
    await server.until("all to be held", async () => (await stage.revision("sleeper")).queued === count);
    return sockets;
  };
}

const stalledReader: Occupy = async ({ port }) => {
  const socket = await send(port, HOST, "/files/1g");
  const [first] = await once(socket, "data");
  if (!String(first).startsWith("HTTP/1.1 200")) throw new Error("the large file was not served");
  return [socket.pause()];
};

async function growth(settings: Settings, occupy: Occupy): Promise<number[]> {
  const rounds: number[] = [];
  while (rounds.length < settings.rounds) {
    await using stage = await Stage.start({ ...settings, peers: [], baseline: undefined }, WARM_UP);
    const rouse = stage.contenders[0] as Contender;
    await drive(WARM_UP, rouse.port, 1, stage.folder);
    await sleep(REST_MS);
    const before = rouse.server.residentBytes();
    const sockets = await occupy(rouse, stage);
    await sleep(SETTLE_MS);
    rounds.push(rouse.server.residentBytes() - before);
    if (sockets.some((socket) => socket.readableEnded)) throw new Error("a connection was closed too early");
    for (const socket of sockets) socket.destroy();
  }
  return rounds;
}

function under(values: number[], limit: number): string {
  return verdict(`under ${limit}`, median(values) < limit);
}

function eachRow(title: string, occupy: (count: number) => Occupy, limitKib: number): Row {
  const measure = async (settings: Settings): Promise<Line[]> => {
    const lines: Line[] = [];
    for (const count of COUNTS) {
      const each = (await growth(settings, occupy(count))).map((bytes) => bytes / count / KIB);
      lines.push({ Count: String(count), "KiB each": spread(each, 1), Target: under(each, limitKib) });
    }
    return lines;
  };
  return { title, needs: ["wrk"], measure };
}

export const MEMORY_ROWS: Record<string, Row> = {
  idle: eachRow("Memory of an idle connection", idleConnections, 8),
  held: eachRow("Memory of a held request, with its connection", heldRequests, 32),
  stalled: {
    title: "Memory added by a reader that stalls on 1 GiB",
    needs: ["wrk"],
    async measure(settings) {
      const added = (await growth(settings, stalledReader)).map((bytes) => bytes / MIB);
      return [{ "MiB added": spread(added, 1), Target: under(added, 64) }];
    },
  },
};
