import type { Probe } from "./pod.ts";

type ProbeTiming = Required<Pick<Probe, "periodSeconds" | "timeoutSeconds" | "successThreshold" | "failureThreshold">>;

/** A probe's timing with Kubernetes' defaults filled in. As in Kubernetes, a zero gets the default too. */
export function probeTiming(probe: Partial<ProbeTiming> | undefined): ProbeTiming {
  return {
    periodSeconds: probe?.periodSeconds || 10,
    timeoutSeconds: probe?.timeoutSeconds || 1,
    successThreshold: probe?.successThreshold || 1,
    failureThreshold: probe?.failureThreshold || 3,
  };
}
