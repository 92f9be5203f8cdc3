import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Inspector, RevisionInspector } from "../src/model/report.ts";
import { mapInSlices } from "../src/telemetry/slices.ts";
import {
  BAD_QUERY,
  findOne,
  ListQuery,
  listOf,
  matches,
  NOT_ONE_OBJECT,
  ONE_OBJECT,
  pageOf,
  sendPage,
} from "./collection.ts";
import { HistorySchema, json, REVISION_STATES, RevisionSchema, TRUTHS } from "./schemas.ts";

const listRevisions = createRoute({
  method: "get",
  path: "/v1/revisions",
  operationId: "listRevisions",
  summary: "List revisions with their state, load, scale and instances",
  request: { query: ListQuery.extend({ ready: z.enum(TRUTHS).optional(), state: z.enum(REVISION_STATES).optional() }) },
  responses: { 200: json("The revisions", listOf(RevisionSchema)), ...BAD_QUERY },
});

const getRevision = createRoute({
  method: "get",
  path: "/v1/revisions/{namespace}/{name}",
  operationId: "getRevision",
  summary: "Get one revision",
  request: ONE_OBJECT,
  responses: { 200: json("The revision", RevisionSchema), ...NOT_ONE_OBJECT },
});

const getHistory = createRoute({
  method: "get",
  path: "/v1/revisions/{namespace}/{name}/history",
  operationId: "getRevisionHistory",
  summary: "Get a revision's recent scale decisions, cold starts and load",
  request: ONE_OBJECT,
  responses: { 200: json("Each list has the oldest entry first", HistorySchema), ...NOT_ONE_OBJECT },
});

export function addRevisions(app: OpenAPIHono, inspector: Inspector): void {
  function find(filter: { namespace: string; name: string; kind?: string }): RevisionInspector {
    return findOne("revision", inspector.revisions(), filter, (revision) => revision.ref);
  }

  app.openapi(listRevisions, async (c) => {
    const query = c.req.valid("query");
    const named = inspector.revisions().filter(({ ref }) => matches(ref, query));
    const all = await mapInSlices(named, (revision) => revision.report());
    const wanted = all.filter(
      ({ ready, state }) => ready === (query.ready ?? ready) && state === (query.state ?? state),
    );
    const page = await pageOf(wanted, query, (report) => report);
    return sendPage(c, page, (report) => report);
  });

  app.openapi(getRevision, (c) => c.json(find({ ...c.req.valid("param"), ...c.req.valid("query") }).report(), 200));
  app.openapi(getHistory, (c) => c.json(find({ ...c.req.valid("param"), ...c.req.valid("query") }).history(), 200));
}
