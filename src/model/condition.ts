export type Truth = "True" | "False" | "Unknown";

export interface Condition {
  type: string;
  status: Truth;
  reason?: string;
  message?: string;
  severity?: string;
  lastTransitionTime?: string;
  observedGeneration?: number;
}

/** Why something does not work: a CamelCase reason for programs and a sentence for people. */
export interface Problem {
  reason: string;
  message: string;
}

/** What a condition says, without its type and timestamps. */
export type Verdict = Pick<Condition, "status" | "reason" | "message" | "severity">;

export const TRUE: Verdict = { status: "True" };

export function failed({ reason, message }: Problem): Verdict {
  return { status: "False", reason, message };
}

export function waiting(reason?: string, message?: string): Verdict {
  return { status: "Unknown", reason, message };
}

/** What each of the False ones says. */
export function failuresOf(verdicts: readonly Verdict[]): Problem[] {
  return verdicts.flatMap(({ status, reason = "", message = "" }) => (status === "False" ? { reason, message } : []));
}

/** The first False verdict, else the first Unknown one, else True. */
export function worstOf(verdicts: readonly Verdict[]): Verdict {
  return (
    verdicts.find(({ status }) => status === "False") ?? verdicts.find(({ status }) => status === "Unknown") ?? TRUE
  );
}

/** Adds the Ready condition, which is the worst of the given ones. */
export function withReady<Inputs extends Record<string, Verdict>>(inputs: Inputs): Inputs & { Ready: Verdict } {
  return { ...inputs, Ready: worstOf(Object.values(inputs)) };
}
