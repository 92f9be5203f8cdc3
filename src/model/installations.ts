import type { ObjectRef } from "./object.ts";

// The responsibilities that only one installation may have in a namespace. Each class's controller name is another.
export const KNATIVE = "knative";
export const FRONTS = "fronts";
/** Workloads that no route leads to, but that have a schedule or dependencies. */
export const UNROUTED = "unrouted";

/** Another installation's use of a workload. */
export interface OtherUse {
  installation: string;
  /** The other is older and running, so it scales the workload, and this installation only routes to it. */
  scales: boolean;
  /** False while the other has yet to list its workloads, so that it may be using any. */
  known: boolean;
}

/** The other installations of Rouse on the cluster. */
export interface OtherInstallations {
  /** True only if the cluster surely has no other, not even one of an earlier release, whose Lease says nothing. */
  readonly none: boolean;
  /** The other installation that has this responsibility in the namespace. Absent if this one has it, or none does. */
  serving(responsibility: string, namespace: string): string | undefined;
  /** Absent if no other installation uses the workload. If several do, the one that scales it comes first. */
  using(workload: ObjectRef): OtherUse | undefined;
}
