import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Faults } from "../src/model/faults.ts";
import type { Inspector } from "../src/model/report.ts";
import { type SavingsReport, type SavingsTotal, totalOf } from "../src/model/savings.ts";
import { BAD_QUERY, ListQuery, listOf, matches, pageOf, sendPage } from "./collection.ts";
import { json, ReservationSchema } from "./schemas.ts";

const FIGURES = {
  asleepSeconds: z.number().describe("Time with no instance"),
  standbySeconds: z.number().describe("Time with the last instance on standby"),
  savedCpuCoreSeconds: z.number().describe("CPU that was not reserved, against keeping one instance running"),
  savedMemoryByteSeconds: z.number().describe("The same for memory"),
};

const SavingsSchema = z
  .object({
    kind: z.string(),
    namespace: z.string(),
    name: z.string(),
    ...FIGURES,
    fullSize: ReservationSchema.optional().describe("What one instance reserves; 0 where its template has no request"),
  })
  .openapi("Savings") satisfies z.ZodType<SavingsReport>;

const TotalSchema = z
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
