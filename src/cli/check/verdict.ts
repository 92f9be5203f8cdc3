import type { ClusterKind } from "../../manifest/schema/cluster.ts";
import type { Problem } from "../../model/condition.ts";

/** From the least to the most urgent. `not served` is for a route that belongs to another controller. */
const VERDICTS = ["works", "not served", "differs", "will be refused"] as const;

export interface Finding extends Problem {
  /** `not checked` says what the input lacks, and has no bearing on the verdict. */
  effect: Exclude<(typeof VERDICTS)[number], "works"> | "not checked";
}

export interface ObjectVerdict {
  kind: ClusterKind;
  namespace: string;
  name: string;
  verdict: (typeof VERDICTS)[number];
  /** The most urgent first. */
  findings: Finding[];
}

export interface ClusterReport {
  verdicts: ObjectVerdict[];
  /** What concerns no single object. */
  notes: string[];
}

/** Leaves out a finding that repeats, as one does for each path that leads to the same backend. */
export function verdictOf(findings: Finding[]): Pick<ObjectVerdict, "verdict" | "findings"> {
  const urgency = ({ effect }: Finding): number => (effect === "not checked" ? 0 : VERDICTS.indexOf(effect));
  const sorted = [...new Map(findings.map((it) => [it.message, it])).values()].sort((a, b) => urgency(b) - urgency(a));
  return { verdict: VERDICTS[sorted[0] ? urgency(sorted[0]) : 0] ?? "works", findings: sorted };
}

export function notChecked(message: string): Finding {
  return { effect: "not checked", reason: "NotInInput", message };
}

export function summaryOf(verdicts: readonly ObjectVerdict[]): Record<ObjectVerdict["verdict"], number> {
  const counts = VERDICTS.map((name) => [name, verdicts.filter(({ verdict }) => verdict === name).length]);
  return Object.fromEntries(counts);
}

/** The most urgent come last, next to the summary, where a terminal still shows them. */
export function formatReport({ verdicts, notes }: ClusterReport): string[] {
  const lines = VERDICTS.flatMap((name) => verdicts.filter(({ verdict }) => verdict === name)).flatMap(
    ({ kind, namespace, name, verdict, findings }) => [
      `${kind} ${namespace && `${namespace}/`}${name}: ${verdict}`,
      ...findings.map(({ effect, message }) => `  ${effect === verdict ? "" : `${effect}: `}${message}`),
    ],
  );
  const counts = Object.entries(summaryOf(verdicts)).filter(([name, count]) => count > 0 || name !== "not served");
  const partly = verdicts.filter(({ findings }) => findings.some(({ effect }) => effect === "not checked")).length;
  return [
    ...lines,
    "",
    ...notes.map((note) => `Note: ${note}`),
    `Summary: ${counts.map(([name, count]) => `${name} ${count}`).join(", ")}.${partly > 0 ? ` Checked only in part: ${partly}.` : ""}`,
  ];
}
