import type { RequestHead } from "../../http/head.ts";
import type { Mirror, Route, Target } from "../../model/routing/route.ts";
import { chooseTarget } from "../../router/target.ts";
import type { Filter, WantedCopy } from "./filter.ts";
import { headerEdits } from "./header-edits.ts";
import { rewrite } from "./rewrite.ts";

/**
 * Makes the heads of a request's copies. This runs after the guards and before the target's edits, since each copy gets
 * only the edits that are listed before its mirror.
 */
export function mirrors({ mirrors }: Target, route: Route): Filter[] | undefined {
  return mirrors?.map((mirror) => compile(mirror, route));
}

function compile(mirror: Mirror, route: Route): Filter {
  const edits = new Map(mirror.targets.map((target) => [target, [rewrite(target, route), headerEdits(target)]]));
  return {
    onRequest(request): undefined {
      const target = Math.random() < mirror.fraction ? chooseTarget(mirror) : undefined;
      if (target?.backend === undefined) return;
      const head: RequestHead = { ...request.head, fields: request.head.fields.slice() };
      const copy: WantedCopy = { head, backend: target.backend };
      for (const edit of edits.get(target) ?? []) edit?.onRequest?.(copy);
      request.wantedCopies ??= [];
      request.wantedCopies.push(copy);
    },
  };
}
