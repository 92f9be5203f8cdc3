import type { Problem } from "../condition.ts";
import type { ObjectKey } from "../object.ts";

/** One entry of `rouse.dev/depends-on`: a workload in the same namespace. */
export interface DependencyName {
  /** Absent if the entry is a bare name. */
  kind?: "Deployment" | "StatefulSet" | "KnativeService";
  name: string;
}

/** The Service through which a dependent reaches a Deployment or StatefulSet. */
export interface ServiceAddress {
  name: string;
  /** The cluster IP. Absent for a headless Service, whose callers connect to a pod. */
  host?: string;
  /** The Service's port, or for a headless one the pod's. */
  port: number;
  /** The pod's port that `port` leads to. Absent if the Service names one that the pods do not have. */
  podPort?: number;
  /** The pods have a readiness or startup probe, so their being Ready shows that they listen. */
  probed: boolean;
}

/** What the controller has made of `rouse.dev/depends-on`, on either end of it. */
export interface DependencyLinks {
  /** The revisions that this one's `dependsOn` stands for. */
  dependencies?: ObjectKey[];
  /** Those of `dependencies` that have a lesser share of a Knative Service's traffic. They wake, but nothing waits for them. */
  canaries?: ObjectKey[];
  /** The Configuration of a Knative Revision. In a cycle, a revision must not wait for the one that it is to replace. */
  configuration?: string;
  /** The entries of `dependsOn` that stand for nothing that Rouse can wake. */
  dependencyProblem?: Problem;
  /** Present for a dependency that a Service selects. */
  serviceAddress?: ServiceAddress;
  /** A dependent that runs but is not scaled by Rouse, and so never sleeps. */
  keptAwakeBy?: string;
}

/** How the gateway and `rouse wake` both say that a start has failed because this dependency has. */
export function dependencyFailure(name: string, { reason, message }: Problem): Problem {
  return { reason: "DependencyFailed", message: `Its dependency ${name} failed with ${reason}: ${message}` };
}
