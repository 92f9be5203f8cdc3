import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import { isAwake, type Overview, type ProblemReport } from "../src/reports/workload-report.ts";
import { pageOf } from "./collection.ts";
import { allProblems } from "./problems.ts";
import { json } from "./schemas.ts";
import { sharedReading } from "./shared-reading.ts";
import type { IndexedWorkload } from "./workload-index.ts";
import { OverviewSchema } from "./workload-schemas.ts";
import { reportWorkloads, type WorkloadContext } from "./workloads.ts";

const MOST_PROBLEMS = 8;
const MOST_AWAKE = 12;
/** A few problems are read for each question, and many thousands only every few seconds. */
const KEPT_MS_PER_PROBLEM = 0.2;

const getOverview = createRoute({
  method: "get",
  path: "/v1/overview",
  operationId: "getOverview",
  summary: "What is broken, what is awake and why, and what was saved, in an answer of bounded size",
  responses: { 200: json("The first few of each, and their counts", OverviewSchema) },
});

export function addOverview(app: OpenAPIHono, context: WorkloadContext): void {
  const problems = sharedReading(
    context.clock,
    async () => {
      const { error = [], warning = [] } = Object.groupBy(await allProblems(context), ({ severity }) => severity);
      return { errors: await firstProblems(error), warnings: await firstProblems(warning) };
    },
    ({ errors, warnings }) => (errors.count + warnings.count) * KEPT_MS_PER_PROBLEM,
  );

  app.openapi(getOverview, async (c) => {
    const { inspector } = context;
    // Read first, or an answer that was gathered while the gateway loaded could pass for complete.
    const ready = inspector.ready();
    const { total, top } = await context.savings();
    const index = await context.index();
    const overview: Overview = {
      ready,
      leader: inspector.leader(),
      states: { ...index.counts },
      ...(await problems()),
      awake: await firstAwake(context, [...index.active].filter(isAwake)),
      savings: { total, items: top },
    };
    return c.json(overview, 200);
  });
}

async function firstProblems(problems: ProblemReport[]): Promise<Overview["errors"]> {
  const { items } = await pageOf(problems, { limit: MOST_PROBLEMS }, (problem) => problem);
  return { count: problems.length, items };
}

/** A plain Service is always awake, so those come last. */
async function firstAwake(context: WorkloadContext, awake: IndexedWorkload[]): Promise<Overview["awake"]> {
  const { items } = await pageOf(awake, { limit: MOST_AWAKE }, (it) =>
    it.kind === "Service" ? { ...it, namespace: `~${it.namespace}` } : it,
  );
  return { count: awake.length, items: await reportWorkloads(context, items) };
}
