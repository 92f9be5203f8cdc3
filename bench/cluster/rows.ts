// The rows that need a cluster. One cluster is started for all of them, and each row runs as a process in its network.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { CLUSTER_SH, ROOT } from "../../test/cluster/support/shell.ts";
import { run } from "../process.ts";
import type { Row } from "../report.ts";

interface Measurement {
  title: string;
  /** A row's module needs the cluster's kubeconfig to load, so only `main.ts`, which runs in the cluster, imports it. */
  load(): Promise<Row["measure"]>;
}

export const MEASUREMENTS: Record<string, Measurement> = {
  footprint: {
    title: "Idle memory of an installed gateway",
    load: async () => (await import("./size.ts")).footprint,
  },
  "cold-start": {
    title: "Cold start on a cluster, beside scaling by hand",
    load: async () => (await import("./cold-start.ts")).coldStart,
  },
  standby: {
    title: "First response from standby, beside a cold start",
    load: async () => (await import("./standby.ts")).standby,
  },
  boost: {
    title: "A start that needs 2 s of CPU under a limit of 100m, with and without a boost to 1",
    load: async () => (await import("./boost.ts")).boost,
  },
  crowd: {
    title: "100 revisions woken at once",
    load: async () => (await import("./crowd.ts")).crowd,
  },
  rewrite: {
    title: "HTTP/1.1 on an Ingress with an allow list, a regular expression and a rewrite",
    load: async () => (await import("./rewrite.ts")).rewrite,
  },
  "pod-to-pod": {
    title: "HTTP/1.1 with the client, the proxy and the workload each in a pod",
    load: async () => (await import("./pod-to-pod.ts")).podToPod,
  },
  "cluster-sleepers": {
    title: "Sleeping Services on a cluster",
    load: async () => (await import("./size.ts")).sleepers,
  },
  "leader-change": {
    title: "Event-loop stalls while the leader changes, with 5,000 sleeping Services",
    load: async () => (await import("./leader-change.ts")).leaderChange,
  },
  // This comes last, because it leaves its pods in the namespace that other rows serve.
  relist: {
    title: "Event-loop stalls while 5,000 pods are listed again under load",
    load: async () => (await import("./size.ts")).relist,
  },
};

let started: Promise<Record<string, string>> | undefined;

/** Starts a cluster that lasts until this process ends, and returns the environment variables for reaching it. */
async function startCluster(): Promise<Record<string, string>> {
  const folder = mkdtempSync("/var/tmp/rouse-bench-");
  const env = { CLUSTER_DIR: folder, TEST_KUBECONFIG: join(folder, "state/kubeconfig"), TEST_SCRATCH: folder };
  process.once("exit", () => {
    const { status } = spawnSync(CLUSTER_SH, ["down"], { env: { ...process.env, ...env }, stdio: "inherit" });
    if (status === 0) rmSync(folder, { recursive: true, force: true });
  });
  await run([CLUSTER_SH, "install"], env);
  await run([CLUSTER_SH, "up"], env);
  await run([CLUSTER_SH, "exec", process.execPath, join(ROOT, "test/cluster/support/prepare.ts")], env);
  return env;
}

function row(name: string, title: string): Row {
  return {
    title,
    needs: ["root", "wrk"],
    async measure(settings) {
      started ??= startCluster();
      const program = [process.execPath, join(import.meta.dir, "main.ts"), name, JSON.stringify(settings)];
      return JSON.parse(await run([CLUSTER_SH, "exec", ...program], await started));
    },
  };
}

export const CLUSTER_ROWS = Object.fromEntries(
  Object.entries(MEASUREMENTS).map(([name, { title }]) => [name, row(name, title)]),
);
