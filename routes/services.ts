import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Faults } from "../src/model/faults.ts";
import type { Inspector } from "../src/model/inspector.ts";
import { nameKey } from "../src/reports/wording.ts";
import { BAD_QUERY, findOne, ListQuery, listOf, NOT_ONE_OBJECT, ONE_OBJECT, pageOf, sendPage } from "./collection.ts";
import { json, ServiceSchema, TRUTHS } from "./schemas.ts";

const listServices = createRoute({
  method: "get",
  path: "/v1/services",
  operationId: "listServices",
  summary: "List services with their URLs, conditions and traffic splits",
  request: { query: ListQuery.extend({ ready: z.enum(TRUTHS).optional() }) },
  responses: { 200: json("The services", listOf(ServiceSchema)), ...BAD_QUERY },
});

const getService = createRoute({
  method: "get",
  path: "/v1/services/{namespace}/{name}",
  operationId: "getService",
  summary: "Get one service",
  request: ONE_OBJECT,
  responses: { 200: json("The service", ServiceSchema), ...NOT_ONE_OBJECT },
});

export function addServices(app: OpenAPIHono, inspector: Inspector, faults: Faults): void {
  app.openapi(listServices, async (c) => {
    const query = c.req.valid("query");
    const services = inspector.services().filter(({ ready }) => ready === (query.ready ?? ready));
    const page = await pageOf(services, query, (service) => service);
    return sendPage(c, faults, page, (service) => service);
  });

  app.openapi(getService, (c) => {
    const filter = { ...c.req.valid("param"), ...c.req.valid("query") };
    const found = findOne("service", filter, ["KnativeService"], (name) => inspector.service(nameKey(name)));
    return c.json(found, 200);
  });
}
