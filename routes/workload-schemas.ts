// The schemas of the answers that sum up many objects, which the dashboard shows.
import { z } from "@hono/zod-openapi";
import type { ObjectReport } from "../src/model/status/report.ts";
import {
  type ListedWorkload,
  type Overview,
  type ProblemReport,
  STATES,
  type WorkloadDetail,
} from "../src/reports/workload-report.ts";
import { SavingsSchema, TotalSchema } from "./savings.ts";
import { HistorySchema, ObjectSchema, RevisionSchema, ServiceSchema } from "./schemas.ts";

export const SEVERITIES = ["error", "warning"] as const;

const CAUSE = { reason: z.string(), message: z.string() };
const ObjectProblemSchema = z.object({
  ...CAUSE,
  severity: z.enum(SEVERITIES).describe("With an error, requests fail or something is not served"),
});

export const ProblemSchema = ObjectSchema.extend({ ...ObjectProblemSchema.shape, nextStep: z.string().optional() })
  .describe("For a mistake in a manifest, the kind is `File` and the name is its path. `Replica` is the gateway itself")
  .openapi("Problem") satisfies z.ZodType<ProblemReport>;

export const GatewaySchema = ObjectSchema.extend({
  problems: z.array(ObjectProblemSchema),
  listeners: z.array(
    z.object({
      name: z.string(),
      protocol: z.string(),
      port: z.number(),
      hostname: z.string().optional(),
      attachedRoutes: z.number(),
      problem: z.object(CAUSE).optional(),
    }),
  ),
}).openapi("Gateway") satisfies z.ZodType<ObjectReport>;

export const StateCountsSchema = z.record(z.enum(STATES), z.number()).describe("How many workloads are in each state");

const WorkloadSchema = ObjectSchema.extend({
  state: z.enum(STATES),
  reason: z.string().describe("The reason of its first problem, if it has any"),
  scaleReason: z.string().describe("Why it has the scale that it has"),
  url: z.string().optional(),
  inFlight: z.number(),
  queued: z.number(),
  ready: z.number().describe("Instances, of all its revisions"),
  desired: z.number(),
});

export const ListedWorkloadSchema = WorkloadSchema.extend({
  hosts: z.array(z.string()).optional().describe("Some of the hosts that lead to it. Absent where it has a url"),
}).openapi("Workload") satisfies z.ZodType<ListedWorkload>;

export const WorkloadDetailSchema = WorkloadSchema.extend({
  service: ServiceSchema.optional(),
  revisions: z.array(
    RevisionSchema.extend({ history: HistorySchema.optional().describe("Absent for an old revision that sleeps") }),
  ),
  historySinceMs: z.number().describe("When this replica started. It has no history from before"),
  savings: SavingsSchema.optional(),
}).openapi("WorkloadDetail") satisfies z.ZodType<WorkloadDetail>;

const FirstProblems = z.object({ count: z.number(), items: z.array(ProblemSchema) });

export const OverviewSchema = z
  .object({
    ready: z.boolean().describe("False while the gateway starts or stops, when the rest may be incomplete"),
    leader: z.boolean(),
    states: StateCountsSchema,
    errors: FirstProblems,
    warnings: FirstProblems,
    awake: z.object({ count: z.number(), items: z.array(WorkloadSchema) }),
    savings: z.object({ total: TotalSchema, items: z.array(SavingsSchema).describe("Those that have saved most") }),
  })
  .openapi("Overview") satisfies z.ZodType<Overview>;
