import type { Route, Target } from "../../model/routing/route.ts";
import { rewriteTarget } from "../../router/rewrite.ts";
import type { HeadFilter } from "./filter.ts";

/** Changes the host and path that the workload gets. */
export function rewrite({ rewrite }: Target, route: Route): HeadFilter | undefined {
  if (rewrite === undefined) return undefined;
  const { host, path } = rewrite;
  return {
    onRequest({ head }): undefined {
      if (path !== undefined && head.target !== "*") head.target = rewriteTarget(route, path, head.target);
      if (host !== undefined) head.authority = host;
    },
  };
}
