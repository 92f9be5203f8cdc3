import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Clock } from "../src/model/clock.ts";
import type { Faults } from "../src/model/faults.ts";
import type { Inspector, RevisionInspector } from "../src/model/inspector.ts";
import type { RevisionReport } from "../src/model/status/report.ts";
import { reportWithFailures } from "../src/reports/failures.ts";
import { nameKey } from "../src/reports/wording.ts";
import { readRevisions } from "../src/telemetry/revision-reports.ts";
import { BAD_QUERY, findOne, ListQuery, listOf, NOT_ONE_OBJECT, ONE_OBJECT, pageOf, sendPage } from "./collection.ts";
import { HistorySchema, json, REVISION_STATES, RevisionSchema, TRUTHS } from "./schemas.ts";

const REVISION_KINDS = ["Revision", "Deployment", "StatefulSet", "Service"];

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

export function addRevisions(app: OpenAPIHono, inspector: Inspector, clock: Clock, faults: Faults): void {
  const reportOf = (revision: RevisionInspector): RevisionReport => reportWithFailures(revision, clock.nowMs());

  function find(filter: { namespace: string; name: string; kind?: string }): RevisionInspector {
    return findOne("revision", filter, REVISION_KINDS, (name) => inspector.revision(nameKey(name)));
  }

  app.openapi(listRevisions, async (c) => {
    const query = c.req.valid("query");
    const { ready, state } = query;
    const isWanted = (report: RevisionReport): boolean =>
      report.ready === (ready ?? report.ready) && report.state === (state ?? report.state);
    let found = inspector.revisions();
    if (ready || state) found = await readRevisions(found, faults, (it) => (isWanted(it.report()) ? it : undefined));
    const { items, ...rest } = await pageOf(found, query, ({ ref }) => ref);
    const page = { items: await readRevisions(items, faults, reportOf), ...rest };
    return sendPage(c, faults, page, (report) => report);
  });

  app.openapi(getRevision, (c) => c.json(reportOf(find({ ...c.req.valid("param"), ...c.req.valid("query") })), 200));
  app.openapi(getHistory, (c) => c.json(find({ ...c.req.valid("param"), ...c.req.valid("query") }).history(), 200));
}
