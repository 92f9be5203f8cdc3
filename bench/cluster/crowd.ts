// Wakes many Services at once, and counts their scale calls. The relay answers none of these calls, so if one wake-up
// waited for another, its call would be missing from the count.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { sleep } from "bun";
import { createNamespace, type Namespace } from "../../test/cluster/support/cluster.ts";
import { appService } from "../../test/cluster/support/knative.ts";
import { startRelay } from "../../test/cluster/support/relay.ts";
import { times } from "../../test/support/request.ts";
import type { Cores } from "../gateway.ts";
import { type Line, median, spread, verdict } from "../report.ts";
import type { Settings } from "../stage.ts";
import { isScaleWrite, serveNamespace } from "./gateway.ts";

const COUNT = 100;
const NAMES = Array.from({ length: COUNT }, (_, index) => `crowd-${index}`);
/** Less than the time after which the gateway gives up on a call. */
const LIMIT_MS = 2_000;
const MEDIAN_LIMIT_MS = 30;

type Relay = Awaited<ReturnType<typeof startRelay>>;

async function connected(port: number): Promise<Socket> {
  const socket = connect(port, "127.0.0.1").on("error", () => {});
  await once(socket, "connect");
  return socket;
}

async function wakeAll(settings: Settings, namespace: Namespace, relay: Relay, cores: Cores): Promise<Line> {
  const rounds: number[][] = [];
  const connections: number[] = [];
  while (rounds.length < settings.rounds) {
    await using gateway = await serveNamespace(settings, namespace, relay.kubeconfig, undefined, cores);
    for (const name of NAMES) await gateway.untilReady(name, namespace.name);
    const sockets = await times(COUNT, () => connected(gateway.port));
    await sleep(1000);
    const callsMs = new Map<string, number>();
    const connectionsBefore = relay.connections;
    const startedAtMs = performance.now();
    relay.fault = (call: { method: string; path: string }) => {
      if (!isScaleWrite(call)) return undefined;
      if (!callsMs.has(call.path)) callsMs.set(call.path, performance.now() - startedAtMs);
      return "hang";
    };
    for (const [index, socket] of sockets.entries()) {
      socket.write(`GET / HTTP/1.1\r\nHost: ${NAMES[index]}.${namespace.name}.localhost\r\n\r\n`);
    }
    await sleep(LIMIT_MS);
    rounds.push([...callsMs.values()]);
    connections.push(relay.connections - connectionsBefore);
  }
  const fewest = Math.min(...rounds.map(({ length }) => length));
  const quick = median(rounds.map(median)) <= MEDIAN_LIMIT_MS;
  return {
    Cores: cores,
    "Scale calls open at once": String(fewest),
    "New connections": spread(connections, 0),
    "First one left after, ms": spread(
      rounds.map((calls) => Math.min(...calls)),
      0,
    ),
    "Middle one left after, ms": spread(rounds.map(median), 0),
    "Last one left after, ms": spread(
      rounds.map((calls) => Math.max(...calls)),
      0,
    ),
    Targets: `${verdict(`all ${COUNT}`, fewest === COUNT)}; ${verdict(`middle ${MEDIAN_LIMIT_MS}`, quick)}`,
  };
}

export async function crowd(settings: Settings): Promise<Line[]> {
  const namespace = await createNamespace("crowd");
  const relay = await startRelay();
  for (const name of NAMES) {
    await namespace.create("KnativeService", await appService(name, { scaling: { "initial-scale": 0 } }));
  }
  return [await wakeAll(settings, namespace, relay, "one"), await wakeAll(settings, namespace, relay, "all")];
}
