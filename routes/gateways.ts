import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import type { Faults } from "../src/model/faults.ts";
import type { Inspector } from "../src/model/inspector.ts";
import { BAD_QUERY, ListQuery, listOf, pageOf, sendPage } from "./collection.ts";
import { json } from "./schemas.ts";
import { GatewaySchema } from "./workload-schemas.ts";

const listGateways = createRoute({
  method: "get",
  path: "/v1/gateways",
  operationId: "listGateways",
  summary: "List the Gateways and ListenerSets that Rouse serves, with their listeners and problems",
  request: { query: ListQuery },
  responses: { 200: json("The Gateways and ListenerSets", listOf(GatewaySchema)), ...BAD_QUERY },
});

export function addGateways(app: OpenAPIHono, inspector: Inspector, faults: Faults): void {
  app.openapi(listGateways, async (c) => {
    const gateways = inspector.objects().filter(({ kind }) => kind === "Gateway" || kind === "ListenerSet");
    return sendPage(c, faults, await pageOf(gateways, c.req.valid("query"), (it) => it), (it) => it);
  });
}
