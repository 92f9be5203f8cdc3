import type { Guards } from "../../../model/routing/guards.ts";
import type { Mirror, Target } from "../../../model/routing/route.ts";
import { memoized } from "../../../model/util/memoized.ts";
import type { Backends } from "../../backends/backends.ts";
import type { BackendRef, Filter, RequestMirror } from "../objects.ts";
import { withFilters } from "./filters.ts";

/** Resolves a reference of the route's, and records the problem if it leads nowhere. */
type Resolve = (reference: BackendRef) => Target[];

/** A route may repeat one mirror thousands of times, since each backend gets its rule's mirrors. */
const resolvedBy = memoized((_: Backends) => new Map<string, Target[]>());

/**
 * Gives a target the mirrors among its filters. One that cannot be given is left out and reported, and the real
 * requests are served all the same.
 */
export function withMirrors(target: Target, filters: Filter[], resolve: Resolve, backends: Backends): Target {
  const mirrors = filters.flatMap(({ requestMirror }, index): Mirror[] => {
    if (requestMirror === undefined) return [];
    const { backendRef } = requestMirror;
    const resolved = resolvedBy(backends)
      .getOrInsertComputed(JSON.stringify(backendRef), () => resolve({ ...backendRef, weight: 1 }))
      .filter(({ backend }) => backend !== undefined);
    if (target.backend === undefined) {
      const message = `The mirror to ${backendRef.name} gets no copy of a request that goes to no backend.`;
      backends.warnings.push({ reason: "SettingIgnored", message });
      return [];
    }
    if (!resolved.every(({ guards }) => areAllPassed(guards, target.guards))) {
      const message = `The Knative Service behind the mirror to ${backendRef.name} has guards that the real backend does not have, so it gets no copies.`;
      backends.unresolved.push({ reason: "MirrorGuarded", message });
      return [];
    }
    const earlier = filters.slice(0, index);
    const targets = resolved.map((each) => withFilters(each, earlier));
    const fraction = fractionOf(requestMirror);
    return targets.length > 0 && fraction > 0 ? [{ fraction, targets }] : [];
  });
  return mirrors.length > 0 ? { ...target, mirrors } : target;
}

function fractionOf({ percent = 100, fraction }: RequestMirror): number {
  return fraction ? fraction.numerator / fraction.denominator : percent / 100;
}

/**
 * A copy meets no guards, since it would use up its client's limits and wake auth services. It may therefore go only
 * where the real request has passed the same ones. The namespace counts, because an auth URL is resolved in it.
 */
function areAllPassed(guards: Guards[] = [], passed: Guards[] = []): boolean {
  const unnamed = (each: Guards): object => ({ ...each, source: each.source.namespace });
  return guards.every((each) => passed.some((other) => Bun.deepEquals(unnamed(each), unnamed(other))));
}
