import type { Affinity } from "./affinity.ts";

export type Side = "main" | "canary";

/**
 * Lets a request choose its side of a split, whatever the weights. An affinity cookie comes first, then the header,
 * then the cookie. Names are in lower case.
 */
export interface Canary {
  /** With neither `value` nor `pattern`, it says `always` or `never`. The pattern is in RE2's syntax. */
  header?: { name: string; value?: string; pattern?: string };
  /** It says `always` or `never`. */
  cookie?: string;
  /** The canary side's, in place of the route's. */
  affinity?: Affinity;
  /** If the route has an affinity cookie, that applies to the canary side too. */
  sharesCookie: boolean;
}
