import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { ObjectName } from "../src/model/status/report.ts";
import { inSlices } from "../src/model/util/slices.ts";
import { type Diagnosis, type ProblemReport, problemsOf } from "../src/reports/workload-report.ts";
import { BAD_QUERY, ListQuery, listOf, matches, pageOf, sendPage } from "./collection.ts";
import { json } from "./schemas.ts";
import { ProblemSchema, SEVERITIES } from "./workload-schemas.ts";
import type { WorkloadContext } from "./workloads.ts";

const EDIT_REFUSED = {
  severity: "error",
  reason: "EditNotApplied",
  nextStep: "Correct the file and save it. Until then, what it last held is served.",
} as const;

const PEER_UNREACHABLE: ProblemReport = {
  kind: "Replica",
  namespace: "",
  name: "This replica",
  severity: "warning",
  reason: "PeerUnreachable",
  message: "Another replica stays out of reach, which can keep workloads awake. The log and this pod's Events name it.",
  nextStep: "Let the gateway's pods reach each other on ports 7070 and 7071.",
};

const listProblems = createRoute({
  method: "get",
  path: "/v1/problems",
  operationId: "listProblems",
  summary: "List what is wrong now with workloads, routes, Gateways and manifest files",
  request: { query: ListQuery.extend({ severity: z.enum(SEVERITIES).optional() }) },
  responses: { 200: json("The problems", listOf(ProblemSchema)), ...BAD_QUERY },
});

export function addProblems(app: OpenAPIHono, context: WorkloadContext): void {
  app.openapi(listProblems, async (c) => {
    const query = c.req.valid("query");
    const wanted = (await allProblems(context, query)).filter(
      ({ severity }) => severity === (query.severity ?? severity),
    );
    return sendPage(c, context.faults, await pageOf(wanted, query, (problem) => problem), (problem) => problem);
  });
}

export async function allProblems(
  { inspector, index }: WorkloadContext,
  filter: Partial<ObjectName> = {},
): Promise<ProblemReport[]> {
  const problems: ProblemReport[] = inspector
    .fileMistakes()
    .map(({ file, message }) => ({ kind: "File", namespace: "", name: file, message, ...EDIT_REFUSED }))
    .filter((problem) => matches(problem, filter));
  if (matches(PEER_UNREACHABLE, filter) && Object.values(inspector.counters().peersUnreachable).some(Boolean)) {
    problems.push(PEER_UNREACHABLE);
  }
  const workloads = await index();
  for await (const slice of inSlices([...workloads.active])) {
    for (const workload of slice) if (matches(workload, filter)) problems.push(...about(workload, workload.problems));
  }
  for await (const slice of inSlices(inspector.objects())) {
    for (const object of slice) {
      // Users know a Knative Service's Route and revisions by the Service's name.
      const owner = workloads.get(object.kind === "Route" ? { ...object, kind: "KnativeService" } : object);
      if (!matches(owner ?? object, filter)) continue;
      const known = owner?.problems ?? [];
      const others = problemsOf(object).filter(({ message }) => !known.some((it) => it.message === message));
      problems.push(...about(owner ?? object, others));
    }
  }
  return problems;
}

function about({ kind, namespace, name }: ObjectName, problems: readonly Diagnosis[]): ProblemReport[] {
  return problems.map((problem) => ({ ...problem, kind, namespace, name }));
}
