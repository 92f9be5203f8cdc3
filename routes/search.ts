// Finds routes by what a user types or pastes, without holding up requests however many routes there are.
import { z } from "@hono/zod-openapi";
import type { Inspector } from "../src/model/inspector.ts";
import { canonicalHost, covers } from "../src/model/routing/hostname.ts";
import type { Route } from "../src/model/routing/route.ts";
import type { ObjectReport } from "../src/model/status/report.ts";
import { inSlices } from "../src/model/util/slices.ts";

export const SearchText = z.string().max(2_000).trim().toLowerCase().optional();

export async function forEachRoute(inspector: Inspector, visit: (route: Route) => void): Promise<void> {
  for await (const objects of inSlices(inspector.routesByObject())) {
    for (const routes of objects) for (const route of routes) visit(route);
  }
}

/** Tests a route's host against part of a name, or against a URL, which may lack its scheme. */
export function hostTest(search: string): (host: string) => boolean {
  const url =
    search.includes(".") || search.includes("://") ? URL.parse(search.replace(/^(\w+:\/\/)?/, "http://")) : null;
  const named = url && canonicalHost(url.hostname);
  // A route for any host would be found by every search.
  return (host) => host !== "" && (host.includes(search) || (named !== null && covers(host, named)));
}

export function hasReason(object: ObjectReport | undefined, search: string): boolean {
  return object?.problems.some(({ reason }) => reason.toLowerCase().includes(search)) ?? false;
}

export function leadsTo({ targets }: Route, isWanted: (revision: string) => boolean): boolean {
  return targets.some(({ backend }) => backend !== undefined && isWanted(backend.revision));
}
