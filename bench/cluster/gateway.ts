import { isReady, KUBECONFIG, type Namespace } from "../../test/cluster/support/cluster.ts";
import { type Cores, Gateway } from "../gateway.ts";
import type { Settings } from "../stage.ts";

/** The executable outside the cluster, serving one namespace of it. */
export function serveNamespace(
  { executable }: Settings,
  { name }: Namespace,
  kubeconfig = KUBECONFIG as string,
  env?: Record<string, string>,
  cores?: Cores,
): Promise<Gateway> {
  const flags = ["--kubernetes", "--kubeconfig", kubeconfig, "--namespace", name, "--namespaces", name];
  return Gateway.start(executable, flags, env, cores);
}

/** Waits until the cluster stores each of these Services as Ready. */
export async function untilAllReady(gateway: Gateway, namespace: Namespace, names: string[]): Promise<void> {
  for (const name of names.toReversed()) {
    await gateway.until(`${name} to be Ready`, async () => isReady(await namespace.get("KnativeService", name)), 1000);
  }
}

export function isScaleWrite({ method, path }: { method: string; path: string }): boolean {
  return method !== "GET" && path.endsWith("/scale");
}
