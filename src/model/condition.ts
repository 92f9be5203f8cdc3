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
