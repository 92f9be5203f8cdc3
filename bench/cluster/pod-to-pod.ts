// The `http1` row inside the cluster. The same proxies also run on loopback in each round, and what a request costs
// more in a pod is the network's: the kernel takes a packet over the veth pairs, the bridge and netfilter in the time of
// the process that sends it.
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cleanUp, onCleanUp } from "../../test/cluster/support/clean-up.ts";
import { createNamespace, isReady, type Namespace } from "../../test/cluster/support/cluster.ts";
import { installGateway } from "../../test/cluster/support/gateway.ts";
import { programsImage } from "../../test/cluster/support/images.ts";
import { ingress, service, workload } from "../../test/cluster/support/workloads.ts";
import { eventually } from "../../test/support/eventually.ts";
import { request } from "../../test/support/request.ts";
import { HTTP1, HTTP1_TARGETS, type Subject, summarise, takeSamples } from "../cpu.ts";
import { PEERS } from "../peers.ts";
import { coresOf, locate, Process, pinned, run, temporaryFolder } from "../process.ts";
import { type Line, spread } from "../report.ts";
import type { Settings } from "../stage.ts";
import { HOST, workloadCommand } from "../workload.ts";

const PORT = 8080;
const START_LIMIT_MS = 120_000;
const ON_LOOPBACK = " on loopback";

interface Pod {
  metadata: { name: string };
  status: { podIP: string; containerStatuses: [{ containerID: string }] };
}

/** Starts a pod that runs the command, and sees `folder` at the same path. */
async function startPod(
  namespace: Namespace,
  name: string,
  command: string[],
  image: string,
  folder: string,
): Promise<Pod> {
  const container = { image, command, volumeMounts: [{ name: "files", mountPath: folder }] };
  const pod = { volumes: [{ name: "files", hostPath: { path: folder } }] };
  await namespace.apply(await workload(name, { replicas: 1, env: { PORT }, container, pod } as object));
  return eventually(
    async () => (await namespace.pods(`app=${name}`)).find(isReady) ?? Promise.reject(),
    START_LIMIT_MS,
  );
}

/** The cluster's one node is this machine, so a container's process is the one whose cgroup has the container's ID. */
function processOf({ metadata, status }: Pod): Process {
  const id = status.containerStatuses[0].containerID.replace("containerd://", "");
  for (const pid of readdirSync("/proc").filter(Number)) {
    try {
      if (readFileSync(`/proc/${pid}/cgroup`, "utf8").includes(id)) return new Process(Number(pid));
    } catch {
      // This process has just ended.
    }
  }
  throw new Error(`the pod ${metadata.name} has no process`);
}

async function inPods(peers: string[], folder: string): Promise<Subject[]> {
  const programs = new Set(["sh", "sed", "sleep", "taskset", "wrk", "nginx", ...peers]);
  const image = await programsImage([...programs].map(locate));
  const namespace = await createNamespace("pod-to-pod");
  const start = (name: string, command: string[]): Promise<Pod> => startPod(namespace, name, command, image, folder);
  const [client, app, gateway] = await Promise.all([
    start("client", ["sleep", "infinity"]),
    start("bench", workloadCommand(folder, "http1", "0.0.0.0")),
    installGateway({ namespaces: [namespace] }),
    namespace.apply(service("bench"), ingress("bench", HOST)),
  ]);
  const pods = new Map<string, Pod>([["rouse", (await gateway.replicas())[0].pod]]);
  const setup = { ...HTTP1, folder, host: "0.0.0.0", port: PORT, workloadHost: app.status.podIP, workloadPort: PORT };
  for (const name of peers) {
    pods.set(name, await start(name, pinned("proxy", [locate(name) as string, ...(PEERS[name]?.(setup) ?? [])])));
  }
  const command = ["kubectl", "--namespace", namespace.name, "exec", client.metadata.name, "--"];
  const subjects: Subject[] = [];
  for (const [name, pod] of pods) {
    const [server, host] = [processOf(pod), pod.status.podIP];
    await run(["taskset", "--all-tasks", "--pid", "--cpu-list", coresOf("proxy"), String(server.pid)]);
    await eventually(async () => (await request(`${host}:${PORT}`, HOST, "/")).status === 200 || Promise.reject());
    subjects.push({ name, server, port: PORT, load: { ...HTTP1, from: { command, host } } });
  }
  return subjects;
}

/** These get a network namespace of their own, because the node's loopback passes through kube-proxy's rules. */
async function onLoopback(settings: Settings): Promise<Subject[]> {
  const program = [process.execPath, join(import.meta.dir, "../programs/loopback-stage.ts"), JSON.stringify(settings)];
  const isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...program];
  const child = Bun.spawn(isolated, { stdin: "pipe", stdout: "pipe" });
  onCleanUp(() => Promise.all([child.stdin.end(), child.exited]));
  const { value } = await child.stdout.getReader().read();
  if (value === undefined) throw new Error("the proxies on loopback did not start");
  const from = { command: ["nsenter", "--net", `--target=${child.pid}`, "--"], host: "127.0.0.1" };
  const started: { name: string; pid: number; port: number }[] = JSON.parse(String(Buffer.from(value)));
  return started.map(({ name, pid, port }) => ({
    name: name + ON_LOOPBACK,
    server: new Process(pid),
    port,
    load: { ...HTTP1, from },
  }));
}

export async function podToPod(settings: Settings): Promise<Line[]> {
  const peers = settings.peers.filter((name) => name === "nginx" || name === "haproxy");
  const folder = temporaryFolder("rouse-bench-");
  // The pods do not run as root.
  chmodSync(folder, 0o777);
  try {
    const subjects = [
      ...(await inPods(peers, folder)),
      ...(await onLoopback({ ...settings, peers, baseline: undefined })),
    ];
    const samples = await takeSamples(subjects, settings, folder);
    const micros = (name: string): number[] => samples.get(name)?.map(({ cpuMicros }) => cpuMicros) ?? [];
    const ofPods = new Map([...samples].filter(([name]) => !name.endsWith(ON_LOOPBACK)));
    return summarise(ofPods, settings.seconds, HTTP1_TARGETS).map((line) => {
      const [inPod, alone] = [micros(`${line.Proxy}`), micros(line.Proxy + ON_LOOPBACK)];
      const added = inPod.map((cost, round) => cost - (alone[round] as number));
      return { ...line, "On loopback, µs": spread(alone, 1), "The network's, µs": spread(added, 1) };
    });
  } finally {
    await cleanUp();
  }
}
