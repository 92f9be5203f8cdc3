import { readFile } from "node:fs/promises";
import { isDnsLabel } from "../../model/addresses/dns.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../../model/defaults.ts";

/** The cluster's DNS suffix, from the search path that the kubelet gives a pod. */
export async function readClusterDomain(): Promise<string> {
  const text = await readFile("/etc/resolv.conf", "utf8").catch(() => "");
  return clusterDomainIn(text, Boolean(process.env.KUBERNETES_SERVICE_HOST));
}

/**
 * The kubelet writes `search NAMESPACE.svc.DOMAIN svc.DOMAIN DOMAIN`. In a pod, `svc.DOMAIN` alone is enough, as it is
 * for Knative. Outside a pod such a name may belong to some other network, so the first two are both required.
 */
export function clusterDomainIn(resolvConf: string, inPod: boolean): string {
  const names = [...resolvConf.toLowerCase().matchAll(/^search[ \t](.*)$/gm)]
    .flatMap(([, list = ""]) => list.trim().split(/\s+/))
    .map((name) => name.replace(/\.$/, ""));
  const candidates = names.filter((name) => name.startsWith("svc.") && name.split(".").every(isDnsLabel));
  const paired = candidates.find((candidate) => names.some((name) => name.endsWith(`.${candidate}`)));
  return (paired ?? (inPod ? candidates[0] : undefined))?.slice("svc.".length) ?? DEFAULT_CLUSTER_DOMAIN;
}
