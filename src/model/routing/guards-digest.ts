import { memoized } from "../util/memoized.ts";
import type { Guards } from "./guards.ts";

/**
 * Replicas compare this digest to tell whether they have the same guards. It is worked out once, because an object's
 * routes share its guards, which may hold thousands of users or ranges.
 */
export const digestOf = memoized((guards: Guards): string => Bun.hash.xxHash64(JSON.stringify(guards)).toString(36));
