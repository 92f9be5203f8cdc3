import type { Instance } from "../model/workload/instance.ts";
import type { Observation } from "./step.ts";

/** The instances that their platform calls ready, whatever the gateway's own probes have found so far. */
export function readyPods({ instances }: Observation): Instance[] {
  return [...instances.values()].map(({ instance }) => instance).filter((pod) => pod.ownerReady && !pod.terminating);
}
