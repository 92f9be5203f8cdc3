import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { keyOf, parseKey } from "../src/model/object.ts";
import type { Route } from "../src/model/routing/route.ts";
import { reportRoute } from "../src/reports/route-report.ts";
import { problemsOf } from "../src/reports/workload-report.ts";
import { BAD_QUERY, ListQuery, listOf, matches, pageOf, sendPage } from "./collection.ts";
import { addExplain } from "./explain.ts";
import { json, RouteSchema } from "./schemas.ts";
import { forEachRoute, hasReason, hostTest, leadsTo, SearchText } from "./search.ts";
import { ProblemSchema } from "./workload-schemas.ts";
import type { WorkloadContext } from "./workloads.ts";

const MOST_PROBLEMS = 10;

const RoutesQuery = ListQuery.extend({
  host: z.string().toLowerCase().optional().describe("Only routes for this host, as the route spells it"),
  revision: z.string().optional().describe("Only routes that lead to this `KIND/NAMESPACE/NAME`"),
  workload: z.string().optional().describe("Only routes of this `KIND/NAMESPACE/NAME`, or to any of its revisions"),
  search: SearchText.describe("Part of a host, path, name or reason, or a URL"),
});

const ProblemsOfPage = z.object({
  problems: z
    .array(ProblemSchema)
    .optional()
    .describe(`The first ${MOST_PROBLEMS} of each object on this page, if there are any and \`limit\` is given`),
});

const listRoutes = createRoute({
  method: "get",
  path: "/v1/routes",
  operationId: "listRoutes",
  summary: "List the routing table",
  request: { query: RoutesQuery },
  responses: { 200: json("The routes", listOf(RouteSchema).and(ProblemsOfPage)), ...BAD_QUERY },
});

export function addRoutes(app: OpenAPIHono, context: WorkloadContext): void {
  const { inspector, faults } = context;

  app.openapi(listRoutes, async (c) => {
    const query = c.req.valid("query");
    const tests = await testsOf(context, query);
    const routes: Route[] = [];
    await forEachRoute(inspector, (route) => {
      if (tests.every((test) => test(route))) routes.push(route);
    });
    const page = await pageOf(routes, query, (route) => route.source);
    const sources = new Set(query.limit ? page.items.map(({ source }) => keyOf(source)) : []);
    const objects = [...sources].flatMap((key) => inspector.object(key) ?? []);
    const problems = objects.flatMap((object) => problemsOf(object).slice(0, MOST_PROBLEMS));
    return sendPage(c, faults, { ...page, problems: problems.length > 0 ? problems : undefined }, reportRoute);
  });

  addExplain(app, inspector);
}

async function testsOf(
  { inspector, index }: WorkloadContext,
  { host, revision, workload, search, ...named }: z.infer<typeof RoutesQuery>,
): Promise<((route: Route) => boolean)[]> {
  const tests = [({ source }: Route) => matches(source, named)];
  if (host !== undefined) tests.push((route) => route.host === host);
  if (revision) tests.push((route) => leadsTo(route, (key) => key === revision));
  if (workload) {
    const ref = parseKey(workload);
    const keys = new Set((await index()).get(ref)?.revisions.map(({ key }) => key));
    tests.push((route) => matches(route.source, ref) || leadsTo(route, (key) => keys.has(key)));
  }
  if (search) {
    const hasHost = hostTest(search);
    const has = (text: string): boolean => text.toLowerCase().includes(search);
    tests.push((route) => {
      const key = keyOf(route.source);
      if (hasHost(route.host) || has(route.path.value) || has(key) || leadsTo(route, has)) return true;
      return hasReason(inspector.object(key), search);
    });
  }
  return tests;
}
