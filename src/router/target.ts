import type { Route, Target } from "../model/routing/route.ts";

/** Picks a target by weight. If none has any weight, the request is answered as if its backend did not resolve. */
export function chooseTarget(
  { targets }: Pick<Route, "targets">,
  random: () => number = Math.random,
): Target | undefined {
  let total = 0;
  for (const target of targets) total += target.weight;
  let point = targets.length === 1 ? 0 : random() * total;
  for (const target of targets) {
    point -= target.weight;
    if (point < 0) return target;
  }
  return undefined;
}
