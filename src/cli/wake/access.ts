import { hasStatus } from "../../platform/kubernetes/api/client.ts";

export const ANY_OF = new Intl.ListFormat("en-GB", { type: "disjunction" });

/** Each read that the command can do without, and what it then cannot confirm. */
const OPTIONAL_READS = {
  "list Events": "that a gateway is acting and reaches the pods",
  "list pods": "that a pod runs and has not crashed",
  "list ReplicaSets": "which pods are new, other than by their age",
  "get Revisions": "that the newest revision takes requests",
};
type OptionalRead = keyof typeof OPTIONAL_READS;

/** Remembers what the user's Role does not allow, so that the command goes by the rest and asks only once. */
export class Access {
  readonly #refused = new Set<OptionalRead>();

  /** Undefined if the user may not. */
  async read<T>(what: OptionalRead, call: () => Promise<T>): Promise<T | undefined> {
    try {
      return this.#refused.has(what) ? undefined : await call();
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      this.#refused.add(what);
      return undefined;
    }
  }

  get warning(): string | undefined {
    if (this.#refused.size === 0) return undefined;
    const unconfirmed = ANY_OF.format([...this.#refused].map((what) => OPTIONAL_READS[what]));
    return `you may not ${ANY_OF.format(this.#refused)}, so this cannot confirm ${unconfirmed}. docs/reference/schedules.md has the full Role`;
  }
}
