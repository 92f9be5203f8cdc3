import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Clock } from "../src/model/clock.ts";
import type { Faults } from "../src/model/faults.ts";
import type { Inspector } from "../src/model/inspector.ts";
import { inSlices } from "../src/model/util/slices.ts";
import { type SavingsReport, type SavingsTotal, totalOf } from "../src/model/workload/savings.ts";
import { nameKey } from "../src/reports/wording.ts";
import { BAD_QUERY, ListQuery, listOf, matches, pageOf, sendPage } from "./collection.ts";
import { json, ObjectSchema, ReservationSchema } from "./schemas.ts";
import { sharedReading } from "./shared-reading.ts";

const TOP_SAVERS = 5;
/** Savings grow slowly, and reading them takes a step for each workload. So the more there are, the longer they are kept. */
const SHORTEST_KEPT_MS = 2_000;
const KEPT_MS_PER_WORKLOAD = 1;

export interface RecentSavings {
  total: SavingsTotal;
  /** Those that have saved most. */
  top: SavingsReport[];
  byKey: Map<string, SavingsReport>;
}

const FIGURES = {
  asleepSeconds: z.number().describe("Time with no instance"),
  standbySeconds: z.number().describe("Time with the last instance on standby"),
  savedCpuCoreSeconds: z.number().describe("CPU that was not reserved, against keeping one instance running"),
  savedMemoryByteSeconds: z.number().describe("The same for memory"),
};

export const SavingsSchema = ObjectSchema.extend({
  ...FIGURES,
  fullSize: ReservationSchema.optional().describe("What one instance reserves; 0 where its template has no request"),
}).openapi("Savings") satisfies z.ZodType<SavingsReport>;

export const TotalSchema = z
  .object({ ...FIGURES, workloads: z.number(), withoutCpuRequest: z.number(), withoutMemoryRequest: z.number() })
  .describe("The sum over all workloads that match, on whichever page") satisfies z.ZodType<SavingsTotal>;

const listSavings = createRoute({
  method: "get",
  path: "/v1/savings",
  operationId: "listSavings",
  summary: "List what each workload has saved by sleeping and standing by, and the total",
  request: { query: ListQuery },
  responses: {
    200: json("The savings", listOf(SavingsSchema).and(z.object({ total: TotalSchema }))),
    ...BAD_QUERY,
  },
});

export function addSavings(app: OpenAPIHono, inspector: Inspector, faults: Faults): void {
  app.openapi(listSavings, async (c) => {
    const query = c.req.valid("query");
    const reports = await inspector.savings((workload) => matches(workload, query));
    const page = await pageOf(reports, query, (report) => report);
    return sendPage(c, faults, { ...page, total: totalOf(reports) }, (report) => report);
  });
}

/** Gives the savings as of a short while ago. */
export function recentSavings(inspector: Inspector, clock: Clock): () => Promise<RecentSavings> {
  const keptMs = ({ total }: RecentSavings): number =>
    Math.max(SHORTEST_KEPT_MS, total.workloads * KEPT_MS_PER_WORKLOAD);
  return sharedReading(clock, () => readSavings(inspector), keptMs);
}

async function readSavings(inspector: Inspector): Promise<RecentSavings> {
  const reports = await inspector.savings();
  const byKey = new Map<string, SavingsReport>();
  let top: SavingsReport[] = [];
  for await (const slice of inSlices(reports)) {
    for (const report of slice) byKey.set(nameKey(report), report);
    top = [...top, ...slice].sort(mostSavedFirst).slice(0, TOP_SAVERS);
  }
  return { total: totalOf(reports), top, byKey };
}

function mostSavedFirst(one: SavingsReport, other: SavingsReport): number {
  return other.savedCpuCoreSeconds - one.savedCpuCoreSeconds || other.asleepSeconds - one.asleepSeconds;
}
