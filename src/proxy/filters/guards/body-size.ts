import type { Guards } from "../../../model/routing/guards.ts";
import type { Route, Target } from "../../../model/routing/route.ts";
import type { Filter, Refusal } from "../filter.ts";

const TOO_LARGE: Refusal = { kind: "refuse", cause: "body-too-large" };

export function routeBodySize({ policy }: Omit<Route, "targets">): Filter | undefined {
  return bodySize(policy?.guards);
}

export function targetBodySize({ guards }: Target): Filter | undefined {
  return bodySize(guards);
}

/** A body that states its length is refused before any of it is read. Any other is counted as it arrives. */
function bodySize(guards: readonly Guards[] = []): Filter | undefined {
  const limits = guards.flatMap(({ maxBodyBytes }) => maxBodyBytes ?? []);
  if (limits.length === 0) return undefined;
  const mostBytes = Math.min(...limits);
  return {
    onlyWithBody: true,
    onRequest: (request) => (request.limitBody(mostBytes) ? undefined : TOO_LARGE),
  };
}
