import type { Problem } from "../../model/condition.ts";
import type { Labels } from "../../model/object.ts";
import type { Probation, RevisionMemory } from "../../model/workload/revision.ts";
import { readinessOf } from "./conditions.ts";
import { union } from "./metadata.ts";
import type { Revision } from "./objects.ts";

/** Keys of a Revision's `status.annotations`. */
const WAS_READY = "rouse.dev/was-ready";
const FAILURE = "rouse.dev/failure";
const PROBATION = "rouse.dev/probation";
const PROBATION_FAILURE = "rouse.dev/probation-failure";

export function memoryOf(revision: Revision): RevisionMemory {
  const stored = revision.status?.annotations ?? {};
  return {
    // A Revision taken over from Knative has only its conditions.
    wasReady: stored[WAS_READY] === "true" || readinessOf(revision).status === "True",
    failure: parseProblem(stored[FAILURE]),
    probation: parseProbation(stored),
  };
}

export function memoryAnnotations({ wasReady, failure, probation }: RevisionMemory): Labels | undefined {
  const annotations = union({
    [WAS_READY]: wasReady ? "true" : undefined,
    [FAILURE]: failure && formatProblem(failure),
    [PROBATION]: probation.kind === "off" ? undefined : probation.kind,
    [PROBATION_FAILURE]: probation.kind === "failed" ? formatProblem(probation.problem) : undefined,
  });
  return Object.keys(annotations).length > 0 ? annotations : undefined;
}

export function isRolledBack(revision: Revision): boolean {
  return revision.status?.annotations?.[PROBATION] === "failed";
}

export function formatProblem({ reason, message }: Problem): string {
  return `${reason}: ${message}`;
}

function parseProblem(text: string | undefined): Problem | undefined {
  if (text === undefined) return undefined;
  const [reason = "", ...message] = text.split(": ");
  return { reason, message: message.join(": ") };
}

function parseProbation(stored: Labels): Probation {
  const kind = stored[PROBATION];
  if (kind === "open" || kind === "passed") return { kind };
  const problem = parseProblem(stored[PROBATION_FAILURE]);
  return kind === "failed" && problem ? { kind, problem } : { kind: "off" };
}
