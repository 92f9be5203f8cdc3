import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Faults } from "../src/model/faults.ts";
import type { Inspector } from "../src/model/report.ts";
import { reportRoute } from "../src/reports/route-report.ts";
import { BAD_QUERY, ListQuery, listOf, pageOf, sendPage } from "./collection.ts";
import { addExplain } from "./explain.ts";
import { json, RouteSchema } from "./schemas.ts";

const listRoutes = createRoute({
  method: "get",
  path: "/v1/routes",
  operationId: "listRoutes",
  summary: "List the routing table",
  request: {
    query: ListQuery.extend({
      host: z.string().optional().describe("Only routes for this host, as the route spells it"),
      revision: z.string().optional().describe("Only routes that lead to this `KIND/NAMESPACE/NAME`"),
    }),
  },
  responses: { 200: json("The routes", listOf(RouteSchema)), ...BAD_QUERY },
});

export function addRoutes(app: OpenAPIHono, inspector: Inspector, faults: Faults): void {
  app.openapi(listRoutes, async (c) => {
    const { host, revision, ...query } = c.req.valid("query");
    const routes = inspector
      .routesByObject()
      .flat()
      .filter((route) => host === undefined || route.host === host.toLowerCase())
      .filter((route) => !revision || route.targets.some(({ backend }) => backend?.revision === revision));
    const page = await pageOf(routes, query, (route) => route.source);
    return sendPage(c, faults, page, reportRoute);
  });

  addExplain(app, inspector);
}
