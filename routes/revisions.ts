import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Clock } from "../src/model/clock.ts";
import { CAUSES } from "../src/model/failure.ts";
import type { Faults } from "../src/model/faults.ts";
import {
  type FailureReport,
  type Inspector,
  RECENT_FAILURE_MINUTES,
  type RevisionInspector,
  type RevisionReport,
} from "../src/model/report.ts";
import type { RevisionStats } from "../src/model/stats.ts";
import { readRevisions } from "../src/telemetry/revision-reports.ts";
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

export function addRevisions(app: OpenAPIHono, inspector: Inspector, clock: Clock, faults: Faults): void {
  function reportOf(revision: RevisionInspector): RevisionReport {
    const failures = failureReports(revision.stats, clock.nowMs());
    return failures.length === 0 ? revision.report() : { ...revision.report(), failures };
  }

  function find(filter: { namespace: string; name: string; kind?: string }): RevisionInspector {
    return findOne("revision", inspector.revisions(), filter, (revision) => revision.ref);
  }

  app.openapi(listRevisions, async (c) => {
    const query = c.req.valid("query");
    const named = inspector.revisions().filter(({ ref }) => matches(ref, query));
    const all = await readRevisions(named, faults, reportOf);
    const wanted = all.filter(
      ({ ready, state }) => ready === (query.ready ?? ready) && state === (query.state ?? state),
    );
    const page = await pageOf(wanted, query, (report) => report);
    return sendPage(c, faults, page, (report) => report);
  });

  app.openapi(getRevision, (c) => c.json(reportOf(find({ ...c.req.valid("param"), ...c.req.valid("query") })), 200));
  app.openapi(getHistory, (c) => c.json(find({ ...c.req.valid("param"), ...c.req.valid("query") }).history(), 200));
}

function failureReports({ failures }: RevisionStats, nowMs: number): FailureReport[] {
  const reports = Array.from(failures.values(), (failure) => {
    const { kind, ...about } = CAUSES[failure.cause];
    return { ...failure, error: kind, ...about, recent: nowMs - failure.lastAtMs < RECENT_FAILURE_MINUTES * 60_000 };
  });
  return reports.sort((one, other) => other.lastAtMs - one.lastAtMs);
}
