import type { Labels } from "./object.ts";

export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

/** An empty selector selects everything; one with an unknown operator, nothing. */
export function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels = {}): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const exists = Object.hasOwn(labels, key);
      const among = exists && values.includes(labels[key] as string);
      return { In: among, NotIn: !among, Exists: exists, DoesNotExist: !exists }[operator] === true;
    })
  );
}
