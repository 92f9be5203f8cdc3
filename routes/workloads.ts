import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { RevisionReport } from "../src/model/status/report.ts";
import { filterInSlices, inSlices } from "../src/model/util/slices.ts";
import { reportWithFailures } from "../src/reports/failures.ts";
import { nameKey, revisionNamesOf } from "../src/reports/wording.ts";
import {
  type ListedWorkload,
  noStates,
  STATES,
  type WorkloadDetail,
  type WorkloadReport,
} from "../src/reports/workload-report.ts";
import { readRevisions } from "../src/telemetry/revision-reports.ts";
import { BAD_QUERY, findOne, ListQuery, listOf, matches, NOT_ONE_OBJECT, ONE_OBJECT } from "./collection.ts";
import type { RecentSavings } from "./savings.ts";
import { json } from "./schemas.ts";
import { forEachRoute, hasReason, hostTest, SearchText } from "./search.ts";
import { type IndexContext, type IndexedWorkload, positionAfter, type WorkloadIndex } from "./workload-index.ts";
import { ListedWorkloadSchema, StateCountsSchema, WorkloadDetailSchema } from "./workload-schemas.ts";

const WORKLOAD_KINDS = ["KnativeService", "Configuration", "Deployment", "StatefulSet", "Service"];
const MOST_HOSTS = 3;

export interface WorkloadContext extends IndexContext {
  startedAtMs: number;
  index(): Promise<WorkloadIndex>;
  savings(): Promise<RecentSavings>;
}

const listWorkloads = createRoute({
  method: "get",
  path: "/v1/workloads",
  operationId: "listWorkloads",
  summary: "List Knative Services and existing workloads together, those that fail first",
  request: {
    query: ListQuery.extend({
      limit: z.coerce.number().int().min(1).max(200).default(50),
      state: z.enum(STATES).optional(),
      search: SearchText.describe("Part of a name, host or reason, or a URL"),
    }),
  },
  responses: {
    200: json("One page", listOf(ListedWorkloadSchema).and(z.object({ states: StateCountsSchema }))),
    ...BAD_QUERY,
  },
});

const getWorkload = createRoute({
  method: "get",
  path: "/v1/workloads/{namespace}/{name}",
  operationId: "getWorkload",
  summary: "Get one workload with its revisions, their history, and its savings",
  request: ONE_OBJECT,
  responses: { 200: json("The workload", WorkloadDetailSchema), ...NOT_ONE_OBJECT },
});

export function addWorkloads(app: OpenAPIHono, context: WorkloadContext): void {
  app.openapi(listWorkloads, async (c) => {
    const { search, state, limit, continue: token = "", ...named } = c.req.valid("query");
    const index = await context.index();
    let found = index.sorted();
    let states = { ...index.counts };
    if (search || Object.keys(named).length > 0) {
      const isFound = await searchTest(context, index, search);
      found = await filterInSlices(found, (workload) => isFound(workload) && matches(workload, named));
      states = noStates();
      for (const workload of found) states[workload.state]++;
    }
    if (state) found = found.filter((workload) => workload.state === state);

    const start = positionAfter(found, Buffer.from(token, "base64url").toString());
    const page = found.slice(start, start + limit);
    const next = start + limit < found.length ? Buffer.from(page.at(-1)?.place ?? "").toString("base64url") : undefined;
    return c.json({ items: await listed(context, page), continue: next, states }, 200);
  });

  app.openapi(getWorkload, async (c) => {
    const index = await context.index();
    const filter = { ...c.req.valid("param"), ...c.req.valid("query") };
    const workload = findOne("workload", filter, WORKLOAD_KINDS, (name) => {
      const found = index.get(name);
      return found?.kind === name.kind || name.kind === "Revision" ? found : undefined;
    });
    return c.json(await detailOf(context, workload, filter.name), 200);
  });
}

async function searchTest(
  { inspector }: IndexContext,
  index: WorkloadIndex,
  search: string | undefined,
): Promise<(workload: IndexedWorkload) => boolean> {
  if (!search) return () => true;
  const hasHost = hostTest(search);
  const found = new Set<IndexedWorkload | undefined>();
  for await (const objects of inSlices(inspector.objects())) {
    for (const object of objects) if (hasReason(object, search)) found.add(index.get(object));
  }
  await forEachRoute(inspector, (route) => {
    if (!hasHost(route.host)) return;
    for (const { backend } of route.targets) if (backend) found.add(index.ownerOf(backend.revision));
  });
  return (workload) => workload.text.includes(search) || found.has(workload);
}

async function listed(context: IndexContext, page: IndexedWorkload[]): Promise<ListedWorkload[]> {
  // An existing workload is its own revision.
  const existing = page.filter(({ kind }) => kind !== "KnativeService" && kind !== "Configuration");
  const hosts = new Map(existing.map((workload) => [nameKey(workload), new Set<string>()]));
  if (hosts.size > 0) {
    await forEachRoute(context.inspector, ({ host, targets }) => {
      for (const { backend } of targets) if (host && backend) hosts.get(backend.revision)?.add(host);
    });
  }
  const reports = await reportWorkloads(context, page);
  return reports.map((report) => ({
    ...report,
    hosts: hosts.get(nameKey(report))?.values().take(MOST_HOSTS).toArray(),
  }));
}

export async function reportWorkloads(
  context: IndexContext,
  workloads: readonly IndexedWorkload[],
): Promise<WorkloadReport[]> {
  return Promise.all(
    workloads.map(async (workload) => summarise(context, workload, await revisionReports(context, workload))),
  );
}

function revisionReports(
  { inspector, clock, faults }: IndexContext,
  workload: IndexedWorkload,
): Promise<RevisionReport[]> {
  const revisions = workload.revisions.flatMap(({ key }) => inspector.revision(key) ?? []);
  return readRevisions(revisions, faults, (revision) => reportWithFailures(revision, clock.nowMs()));
}

function summarise(
  { inspector }: IndexContext,
  workload: IndexedWorkload,
  revisions: RevisionReport[],
): WorkloadReport {
  const { kind, namespace, name, state, problems } = workload;
  const sum = (amount: (revision: RevisionReport) => number): number =>
    revisions.reduce((total, revision) => total + amount(revision), 0);
  const inState = revisions.filter((revision) => revision.state === state);
  return {
    kind,
    namespace,
    name,
    state,
    reason: (problems[0] ?? inspector.object(nameKey(workload))?.problems[0])?.reason ?? "",
    scaleReason: (inState.find(({ superseded }) => !superseded) ?? inState[0])?.scale.reason ?? "",
    url: inspector.service(nameKey(workload))?.url,
    inFlight: sum(({ inFlight }) => inFlight),
    queued: sum(({ queued }) => queued),
    ready: sum(({ scale }) => scale.ready),
    desired: sum(({ scale }) => scale.desired),
  };
}

/** An old revision that sleeps comes without its history, unless it is the one that was asked for by `name`. */
async function detailOf(context: WorkloadContext, workload: IndexedWorkload, name: string): Promise<WorkloadDetail> {
  const { inspector } = context;
  const savings = (await context.savings()).byKey.get(nameKey(workload));
  const reports = await revisionReports(context, workload);
  const service = inspector.service(nameKey(workload));
  const current = [name, ...(service ? revisionNamesOf(service) : [])];
  const revisions = reports
    .toSorted((one, other) => (one.name < other.name ? 1 : -1))
    .map((report) => {
      const old = report.superseded && report.state === "asleep" && !current.includes(report.name);
      return { ...report, history: old ? undefined : inspector.revision(nameKey(report))?.history() };
    });
  return { ...summarise(context, workload, reports), service, revisions, historySinceMs: context.startedAtMs, savings };
}
