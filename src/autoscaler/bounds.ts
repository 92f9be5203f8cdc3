import { initialTarget, type ScalePolicy } from "../model/revision.ts";
import { type Decision, seconds } from "./load-decision.ts";

/** How much is known about a revision's load. */
export type Knowledge =
  /** It has never been Ready, so its initial scale applies. */
  | { kind: "new" }
  /** Measurements are missing (a release, a restart, a silent replica) or a rollout is unproven: what runs is kept. */
  | { kind: "recovering"; replicas: number; why: string }
  | { kind: "measured" };

export interface Circumstances {
  knowledge: Knowledge;
  routed: boolean;
  /** Since the last request ended, or the revision woke; 0 while a request is open. */
  idleMs: number;
  /** An instance is starting, and is not given up on just because its client was impatient. */
  starting: boolean;
  /** The most that the load may ask for now, where instances are started a few at a time. */
  startLimit?: number;
}

/** How long after its last request a revision goes to zero. */
export function idleLimitMs(policy: ScalePolicy, routed: boolean): number {
  return policy.windowMs + (routed ? policy.scaleDownDelayMs + policy.retentionMs : 0);
}

/** Applies the rules for zero, and the minimum and maximum, to what the load asks for. */
export function applyBounds(byLoad: Decision, circumstances: Circumstances, policy: ScalePolicy): Decision {
  const { knowledge, routed, idleMs, startLimit = Number.POSITIVE_INFINITY } = circumstances;
  const limitMs = idleLimitMs(policy, routed);
  const idle = Number.isFinite(idleMs) ? `no request for ${seconds(limitMs)}` : "no request yet";
  let { desired, reason } =
    idleMs >= limitMs ? { desired: 0, reason: routed ? idle : `no route names it; ${idle}` } : byLoad;
  const atLeast = (floor: number, why: string): void => {
    if (floor <= desired) return;
    desired = floor;
    reason = why;
  };

  if (desired > startLimit) {
    desired = startLimit;
    reason += `; ${startLimit} for now, since processes start a few at a time and only while requests need them`;
  }
  if (idleMs === 0) atLeast(1, "a request is open");
  else if (idleMs < limitMs) atLeast(1, `one instance stays until there has been no request for ${seconds(limitMs)}`);
  if (routed) atLeast(policy.minScale, `min-scale is ${policy.minScale}; ${reason}`);
  if (knowledge.kind === "new") atLeast(initialTarget(policy), `initial scale is ${initialTarget(policy)}`);
  if (knowledge.kind === "recovering") atLeast(knowledge.replicas, `keeping ${knowledge.replicas}: ${knowledge.why}`);
  if (circumstances.starting) atLeast(1, "an instance is starting");

  if (policy.maxScale > 0 && desired > policy.maxScale) {
    return { desired: policy.maxScale, reason: `${reason}; max-scale is ${policy.maxScale}` };
  }
  return { desired, reason };
}
