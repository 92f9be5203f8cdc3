import { CAUSES } from "../../../model/status/failure.ts";
import type { Filter, FilteredRequest, Verdict } from "../filter.ts";

/**
 * Admits a request that any one of the checks admits, as nginx's `satisfy any` does. A check that cannot decide, such as
 * an auth service that is down, ends the request at once.
 */
export function anyOf(checks: readonly Filter[]): Filter[] {
  /** The answer so far to each request that no check has admitted yet. */
  const refused = new WeakMap<FilteredRequest, Verdict>();

  return checks.map((check, index): Filter => {
    const settle = (request: FilteredRequest, verdict: Verdict | undefined): Verdict | undefined => {
      const earlier = index === 0 ? undefined : refused.get(request);
      refused.delete(request);
      if (verdict === undefined || isUndecided(verdict)) return verdict;
      const answer = preferred(earlier, verdict);
      if (index === checks.length - 1) return answer;
      refused.set(request, answer);
      return undefined;
    };
    return {
      onRequest(request) {
        if (index > 0 && !refused.has(request)) return check.onSkipped?.(request);
        const result = check.onRequest?.(request);
        if (result?.kind !== "wait") return settle(request, result);
        return {
          kind: "wait",
          timeoutMs: result.timeoutMs,
          timeoutCause: result.timeoutCause,
          start: (waiter) =>
            result.start({
              decided: (verdict) => waiter.decided(settle(request, verdict)),
              failed: (error) => waiter.failed(error),
            }),
          cancel: () => result.cancel?.(),
        };
      },
      onResponse: check.onResponse,
      ownsField: check.ownsField,
    };
  });
}

function isUndecided(verdict: Verdict): boolean {
  return verdict.kind === "refuse" && !hasKind(verdict, "unauthorized") && !hasKind(verdict, "forbidden");
}

/** An answer that tells the client how to sign in beats a 403. Of two 401s, the client gets both challenges. */
function preferred(earlier: Verdict | undefined, later: Verdict): Verdict {
  if (earlier?.kind !== "refuse" || later.kind === "reply" || !hasKind(earlier, "unauthorized")) return later;
  if (hasKind(later, "forbidden")) return earlier;
  return { ...later, headers: [...(earlier.headers ?? []), ...(later.headers ?? [])] };
}

function hasKind(verdict: Verdict, kind: "unauthorized" | "forbidden"): boolean {
  return verdict.kind === "refuse" && CAUSES[verdict.cause].kind === kind;
}
