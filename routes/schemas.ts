import { z } from "@hono/zod-openapi";
import { BLAMES, CAUSES, type Cause } from "../src/model/status/failure.ts";
import {
  RECENT_FAILURE_MINUTES,
  type RevisionHistory,
  type RevisionReport,
  type ServiceReport,
} from "../src/model/status/report.ts";
import { wakeUpSchema } from "../src/model/workload/wake-up-schema.ts";
import type { RouteReport } from "../src/reports/route-report.ts";

export const TRUTHS = ["True", "False", "Unknown"] as const;
export const REVISION_STATES = ["asleep", "standby", "waking", "serving", "failing"] as const;

export const ReservationSchema = z.object({ cpuCores: z.number(), memoryBytes: z.number() });

export const ErrorSchema = z.object({ error: z.string() }).openapi("Error");

export const ObjectSchema = z.object({ kind: z.string(), namespace: z.string(), name: z.string() });

const ConditionSchema = z
  .object({
    type: z.string(),
    status: z.enum(TRUTHS),
    reason: z.string().optional(),
    message: z.string().optional(),
    severity: z.string().optional(),
    lastTransitionTime: z.string().optional(),
    observedGeneration: z.number().optional(),
  })
  .openapi("Condition");

const SummarySchema = ObjectSchema.extend({
  ready: z.enum(TRUTHS),
  reason: z.string(),
  message: z.string(),
  conditions: z.array(ConditionSchema),
});

export const ServiceSchema = SummarySchema.extend({
  url: z.string(),
  traffic: z.array(
    z.object({
      revisionName: z.string(),
      percent: z.number(),
      tag: z.string().optional(),
      url: z.string().optional(),
      latestRevision: z.boolean().optional(),
    }),
  ),
  latestCreatedRevisionName: z.string(),
  latestReadyRevisionName: z.string(),
}).openapi("Service") satisfies z.ZodType<ServiceReport>;

const FailureSchema = z
  .object({
    cause: z.enum(Object.keys(CAUSES) as Cause[]),
    error: z.enum([...new Set(Object.values(CAUSES).map(({ kind }) => kind))]).describe("The `Rouse-Error` code"),
    blame: z.enum(BLAMES),
    message: z.string(),
    advice: z.string(),
    count: z.number(),
    lastAtMs: z.number(),
    recent: z.boolean().describe(`It last happened within ${RECENT_FAILURE_MINUTES} minutes`),
    instance: z.string().optional().describe("Where it last happened"),
    address: z.string().optional(),
    detail: z.string().optional(),
    retried: z.boolean().describe("The last such request went back to the queue, so its client did not see it fail"),
  })
  .openapi("Failure");

export const RevisionSchema = SummarySchema.extend({
  state: z.enum(REVISION_STATES),
  standby: z
    .object({
      sinceMs: z.number(),
      untilMs: z.number().optional().describe("Absent for `always`, and while a dependent keeps it on standby"),
      reserved: ReservationSchema.optional(),
    })
    .optional()
    .describe("Present while the state is `standby`"),
  standbyForMs: z
    .union([z.number(), z.literal("always")])
    .optional()
    .describe("How long its last instance stands by once it is idle. Absent while rouse.dev/standby is off"),
  schedule: z.array(z.string()).optional().describe("The entries of rouse.dev/schedule"),
  awakeUntilMs: z.number().optional(),
  dependencies: z.array(ObjectSchema).optional().describe("The revisions that rouse.dev/depends-on stands for"),
  configuration: z.string().optional().describe("A Knative Revision's Configuration, which has its Service's name"),
  prediction: z
    .object({
      summary: z.string().describe("All the rest in one sentence, with times in UTC"),
      pattern: z.string().describe("What has been learnt"),
      wakeAtMs: z.number().optional().describe("When it is next woken, unless a request comes first"),
      keptUntilMs: z.number().optional().describe("Present in place of wakeAtMs while prediction keeps an instance"),
      paused: z.boolean().optional().describe("It has failed, and prediction leaves it alone"),
    })
    .optional()
    .describe("Present while rouse.dev/predict applies"),
  superseded: z.boolean().describe("No route names it, and a later revision has been made"),
  inFlight: z.number(),
  queued: z.number(),
  scale: z.object({ desired: z.number(), ready: z.number(), reason: z.string(), panic: z.boolean() }),
  instances: z.array(
    z.object({
      name: z.string(),
      address: z.string().describe("HOST:PORT, or empty before it has one"),
      state: z.enum(["pending", "probing", "ready", "draining", "terminating"]),
      protocol: z.enum(["http1", "h2c", "tcp", "unknown"]),
      tls: z.boolean().optional().describe("The address is reached over TLS, and h2c stands for HTTP/2"),
      restarts: z.number(),
      inFlight: z.number(),
    }),
  ),
  tls: z
    .array(
      z.object({
        port: z.union([z.number(), z.string()]),
        verifiedNames: z.array(z.string()).optional().describe("Absent if any certificate is accepted"),
        serverName: z.string().optional().describe("Sent as SNI"),
        clientCertificate: z.boolean(),
      }),
    )
    .optional()
    .describe("The ports that routes reach over TLS, once for each set of settings"),
  failures: z
    .array(FailureSchema)
    .optional()
    .describe("One for each cause that this replica has seen, the latest first"),
}).openapi("Revision") satisfies z.ZodType<RevisionReport>;

const PathRewriteSchema = z.object({ type: z.enum(["full", "prefix"]), value: z.string() });
const MatchesSchema = z.record(z.string(), z.string()).optional();
const EditsSchema = z
  .object({ set: z.array(z.string()), add: z.array(z.string()), remove: z.array(z.string()) })
  .optional()
  .describe("Header names only, since the values may be credentials");

const RangesSchema = z.array(z.string()).optional();

const GuardsSchema = z
  .object({
    source: ObjectSchema.describe("The object that asked for them"),
    clientCertificate: z.object({ ca: z.array(z.string()), optional: z.boolean() }).optional(),
    allowSources: RangesSchema,
    denySources: RangesSchema,
    basicAuth: z.object({ secret: z.string(), users: z.number() }).optional(),
    externalAuth: z.object({ server: z.string().describe("The scheme, host and port of its URL") }).optional(),
    satisfyAny: z.boolean().optional(),
    limits: z
      .object({
        rates: z.array(z.object({ requests: z.number(), periodMs: z.number(), burst: z.number() })),
        openRequests: z.number().optional(),
        exempt: RangesSchema,
        status: z.number().optional(),
      })
      .optional()
      .describe("For one client address on one replica"),
    maxBodyBytes: z.number().optional(),
  })
  .openapi("Guards");

const TargetSchema = z.object({
  percent: z.number(),
  tag: z.string().optional(),
  revision: ObjectSchema.optional().describe("Absent for a redirect, and for a backend that does not resolve"),
  port: z.string().optional(),
  redirect: z
    .object({
      status: z.number(),
      scheme: z.enum(["http", "https"]).optional(),
      host: z.string().optional(),
      port: z.number().optional(),
      path: PathRewriteSchema.optional(),
      dropsFinalSlash: z.boolean().optional(),
    })
    .optional(),
  rewrite: z.object({ host: z.string().optional(), path: PathRewriteSchema.optional() }).optional(),
  substitution: z
    .object({ path: z.string(), host: z.string(), forwardedPrefix: z.string() })
    .partial()
    .optional()
    .describe(
      "What an Ingress's annotations make of the request. $1 is a capture, and <host> a fact about the request",
    ),
  requestHeaders: EditsSchema,
  responseHeaders: EditsSchema,
  guards: z.array(GuardsSchema).optional().describe("Those of the Knative Service that it leads to"),
  ignoredGuards: z
    .array(z.string())
    .optional()
    .describe("Warnings of guards on its Service or workload, where they protect nothing"),
  mirrors: z
    .array(z.object({ percent: z.number(), revision: ObjectSchema, port: z.string() }))
    .optional()
    .describe("The revisions that get copies of this target's requests, and of what percentage"),
});

export const RouteSchema = ObjectSchema.extend({
  entrances: z.array(z.enum(["http", "https", "internal", "front"])),
  listeners: z
    .array(
      z.object({
        gateway: z
          .string()
          .optional()
          .describe("NAMESPACE/NAME, for a Gateway's own Service. Absent for Service rouse"),
        port: z.number().describe("The Service's port"),
        hostname: z.string().optional().describe("The listener's: a name, *.suffix, or empty for any host"),
      }),
    )
    .optional()
    .describe("The ports, besides entrances, that were opened for the listeners of its Gateways"),
  scope: z
    .object({ hostname: z.string(), except: z.array(z.string()) })
    .optional()
    .describe("Its listener's hostname, and those of more specific listeners, whose hosts it does not take"),
  host: z.string().describe("A name, *.suffix, or empty for any host"),
  path: z.string(),
  pathType: z.enum(["prefix", "exact", "string-prefix", "regex", "full-regex", "grpc"]),
  method: z.string().optional(),
  headers: MatchesSchema,
  query: MatchesSchema,
  headerExpressions: MatchesSchema.describe("Regular expressions that must match all of a header's value"),
  queryExpressions: MatchesSchema.describe("The same for query parameters"),
  fallback: z.boolean().optional().describe("Chosen only when no other route matches"),
  front: z
    .object({ port: z.number(), gatewayPort: z.number(), protocol: z.enum(["tcp", "http"]) })
    .optional()
    .describe("For a port of a front Service, whose route takes everything that reaches gatewayPort"),
  guards: z.array(GuardsSchema).optional(),
  cors: z
    .object({
      origins: z.array(z.string()),
      credentials: z.boolean(),
      methods: z.string(),
      headers: z.string(),
      exposedHeaders: z.string().optional(),
      maxAgeSeconds: z.number(),
      likeNginx: z.boolean().optional().describe("It comes from annotations of ingress-nginx"),
    })
    .optional(),
  timeouts: z
    .object({
      requestMs: z.number().describe("A rule's timeouts.request"),
      attemptMs: z.number().describe("A rule's timeouts.backendRequest"),
      connectMs: z.number(),
      sendMs: z.number(),
      readMs: z.number(),
    })
    .partial()
    .optional()
    .describe("0 turns one off"),
  targets: z.array(TargetSchema),
}).openapi("Route") satisfies z.ZodType<RouteReport>;

export const HistorySchema = z
  .object({
    decisions: z.array(z.object({ atMs: z.number(), from: z.number(), to: z.number(), reason: z.string() })),
    wakeUps: z.array(wakeUpSchema).describe("The same on every replica"),
    coldStarts: z.array(
      z.object({
        requestAtMs: z.number(),
        scaleCallAtMs: z.number().optional(),
        scheduledAtMs: z.number().optional(),
        addressAtMs: z.number().optional(),
        probePassedAtMs: z.number().optional(),
        firstByteAtMs: z.number().optional(),
      }),
    ),
    samples: z.array(
      z.object({
        atMs: z.number(),
        concurrency: z.number(),
        requests: z.number(),
        queued: z.number(),
        ready: z.number(),
        desired: z.number(),
      }),
    ),
    scaleChanges: z
      .array(z.object({ atMs: z.number(), ready: z.number(), desired: z.number() }))
      .describe("Each change in the number of ready or desired instances"),
  })
  .openapi("History") satisfies z.ZodType<RevisionHistory>;

/** One entry of a route definition's `responses`. */
export function json<Schema extends z.ZodType>(
  description: string,
  schema: Schema,
): { description: string; content: { "application/json": { schema: Schema } } } {
  return { description, content: { "application/json": { schema } } };
}
