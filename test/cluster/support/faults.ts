// Faults for the tests in alone/, which have a cluster of their own.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { CLUSTER_SH, run } from "./shell.ts";

/** Sends a signal to the main process of a pod's first container. */
export function signalPod(pod, signal) {
  const id = pod.status.containerStatuses[0].containerID.replace("containerd://", "");
  return run([CLUSTER_SH, "ctr", "tasks", "kill", "--signal", signal, id]);
}

/** Drops every packet between two pods, at the bridge that joins them. Call the result to stop. */
export async function partition(one, other) {
  const pair = [one, other].map(({ status }) => status.podIP).join();
  const rule = (verb) => run([CLUSTER_SH, "exec", "iptables", verb, "FORWARD", "-s", pair, "-d", pair, "-j", "DROP"]);
  await rule("--insert");
  return () => rule("--delete");
}

/** What pods have written to the API since a time, from the server's audit log. */
export async function writesSince(sinceMs) {
  const log = await readFile(join(process.env.CLUSTER_DIR, "state/log/pod-writes.log"), "utf8");
  const writes = log
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .map(({ user, objectRef, requestReceivedTimestamp }) => ({
      pod: user.extra["authentication.kubernetes.io/pod-name"][0],
      ...objectRef,
      atMs: Date.parse(requestReceivedTimestamp),
    }));
  return writes.filter(({ atMs }) => atMs >= sinceMs);
}
