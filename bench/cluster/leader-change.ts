// Deletes the leader's pod, as a rollout does, and measures the event loop of each replica until another pod has joined.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sleep } from "bun";
import { createNamespace, type Namespace } from "../../test/cluster/support/cluster.ts";
import { installGateway } from "../../test/cluster/support/gateway.ts";
import { appService } from "../../test/cluster/support/knative.ts";
import { roles } from "../../test/cluster/support/replicas.ts";
import { eventually } from "../../test/support/eventually.ts";
import { temporaryFolder } from "../process.ts";
import type { Line } from "../report.ts";
import type { Settings } from "../stage.ts";
import { METER_PROGRAM, readStall, type Stall, stallLine } from "../stalls.ts";
import { createAll } from "./create-all.ts";
import { serveNamespace, untilAllReady } from "./gateway.ts";

const SLEEPERS = 5_000;
const REPLICAS = 3;
const METER_PORT = 9_999;
/** A meter ends with its process, so it is read often. */
const READ_MS = 100;
/** The garbage that a gateway makes while it starts is collected about 10 s later. */
const SETTLE_MS = 15_000;
/** After a new replica is ready, the leader still stores its records, and the others read them. */
const AFTERMATH_MS = 5_000;
const LIMIT_MS = 600_000;

type Installed = Awaited<ReturnType<typeof installGateway>>;
type Role = "the old leader" | "the new leader" | "a follower";

interface Replica {
  pod: { metadata: { name: string }; status: { podIP: string } };
}

async function addSleepers(namespace: Namespace, settings: Settings): Promise<void> {
  await using gateway = await serveNamespace(settings, namespace);
  const names = Array.from({ length: SLEEPERS }, (_, index) => `sleeper-${index}`);
  const service = await appService("sleeper", { scaling: { "initial-scale": 0 } });
  await createAll(
    namespace,
    "KnativeService",
    names.map((name) => ({ ...service, metadata: { name } })),
  );
  await untilAllReady(gateway, namespace, names);
}

/** The meter's source reaches the pods in an annotation, which needs no object beside the installation's own. */
async function installWithMeters(namespace: Namespace): Promise<Installed> {
  const env = { BUN_OPTIONS: "--preload /meter/meter.ts", STALL_METER_HOST: "0.0.0.0", STALL_METER_PORT: METER_PORT };
  const item = { path: "meter.ts", fieldRef: { fieldPath: "metadata.annotations['meter']" } };
  const values = {
    podAnnotations: { meter: await Bun.file(METER_PROGRAM).text() },
    extraVolumes: [{ name: "meter", downwardAPI: { items: [item] } }],
    extraVolumeMounts: [{ name: "meter", mountPath: "/meter" }],
    extraEnv: Object.entries(env).map(([name, value]) => ({ name, value: String(value) })),
  };
  const file = join(temporaryFolder("rouse-bench-"), "values.json");
  await writeFile(file, JSON.stringify(values));
  return installGateway({ namespaces: [namespace], replicas: REPLICAS, installFlags: ["--values", file] });
}

/** The replica's longest stall until its process ends or `done` is aborted. */
async function longestStall({ pod }: Replica, done: AbortSignal): Promise<Stall> {
  const read = (): Promise<Stall> => readStall(`${pod.status.podIP}:${METER_PORT}`, done);
  await read();
  const longest = await read();
  for (let stall: Stall | undefined = longest; stall; stall = await read().catch(() => undefined)) {
    longest.cpuMs = Math.max(longest.cpuMs, stall.cpuMs);
    longest.wallMs = Math.max(longest.wallMs, stall.wallMs);
    await sleep(READ_MS);
  }
  return longest;
}

async function changeLeader(gateway: Installed): Promise<[Role, Stall][]> {
  const nameOf = ({ pod }: Replica): string => pod.metadata.name;
  const leaderName = async (): Promise<string> => nameOf((await roles(gateway, REPLICAS)).leader);
  const before = await leaderName();
  await sleep(SETTLE_MS);
  const replicas: Replica[] = await gateway.replicas();
  const done = new AbortController();
  const stalls = replicas.map((replica) => longestStall(replica, done.signal));
  await sleep(10 * READ_MS);
  await gateway.home.delete("Pod", before);
  await eventually(async () => {
    if ((await gateway.replicas()).length < REPLICAS) throw new Error("the new pod is not ready");
  }, LIMIT_MS);
  await sleep(AFTERMATH_MS);
  done.abort();
  const after = await leaderName();
  const roleOf = (name: string): Role =>
    name === before ? "the old leader" : name === after ? "the new leader" : "a follower";
  return (await Promise.all(stalls)).map((stall, index) => [roleOf(nameOf(replicas[index] as Replica)), stall]);
}

export async function leaderChange(settings: Settings): Promise<Line[]> {
  const namespace = await createNamespace("leader-change");
  await addSleepers(namespace, settings);
  const gateway = await installWithMeters(namespace);
  const stalls: Record<Role, Stall[]> = { "the old leader": [], "the new leader": [], "a follower": [] };
  for (let round = 0; round < settings.rounds; round++)
    for (const [role, stall] of await changeLeader(gateway)) stalls[role].push(stall);
  await gateway.home.delete("Deployment", "rouse");
  return Object.entries(stalls).map(([role, all]) => stallLine(`a change of leader, on ${role}`, all));
}
