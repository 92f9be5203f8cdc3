// What replicas say to each other. Replicas one release apart must understand each other: add only optional fields,
// which older readers drop, and for any other change add a version and keep speaking the one before for a release.

import { z } from "zod";
import type { RevisionShare } from "../model/peers.ts";
import { digestOf } from "../model/routing/guards-digest.ts";
import { parseEntrance } from "../model/routing/listener.ts";
import { expressionsOf, type Route } from "../model/routing/route.ts";
import { isMapping } from "../model/util/mapping.ts";
import { wakeUpSchema } from "../model/workload/wake-up-schema.ts";

export const VERSIONS = [1];
export const HEARTBEAT_MS = 500;
/** A connection that carries nothing for this long is closed, and its peer is silent. */
export const SILENCE_MS = 3_000;

/** The first line that each side of a connection sends. `dials` is true on the side that opened the connection. */
export const helloSchema = z.object({
  versions: z.array(z.number()),
  name: z.string(),
  dials: z.boolean(),
  nonce: z.string(),
});

/** An EndpointSlice may give an instance any ID, even `constructor`, so these maps have no prototype. */
function byInstance<T>(value: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z.record(z.string(), value).transform((entries) => Object.setPrototypeOf(entries, null));
}

const shareSchema: z.ZodType<RevisionShare> = z.object({
  concurrency: z.number(),
  requests: z.number(),
  active: z.number(),
  queued: z.number(),
  idleMs: z.number().optional(),
  forwarding: z.boolean(),
  inFlight: byInstance(z.number()),
  draining: byInstance(z.string()).optional(),
  drained: z.array(z.string()).optional(),
  leaving: byInstance(z.string()).optional(),
  outcomes: z.object({ total: z.number(), failed: z.number() }).optional(),
  scale: z.object({ desired: z.number(), reason: z.string(), panic: z.boolean() }).optional(),
});

/** What a replica says about itself in each report. */
const stateSchema = z.object({
  identity: z.string(),
  /** `starting` until the sender has its routes, `leaving` after SIGTERM, and `left` in its last report. */
  phase: z.enum(["starting", "serving", "leaving", "left"]),
  /** The latest `LeaderTerm` that the sender knows of. The sender has stopped admitting for any earlier term. */
  reign: z.object({ term: z.int32(), holder: z.string() }),
  /** The sender has given up the Lease, so another replica can take it at once. */
  released: z.boolean(),
  /** Set while the sender admits requests for revisions with a hard limit: where to send them, with what token. */
  admits: z.object({ port: z.int().min(1).max(65_535), token: z.string() }).optional(),
});

/**
 * The first report on a connection has all shares and routes. Later ones have what changed, with null for what is gone,
 * and the wake-ups a few at a time. The keys `standing` and `reign` are part of the released protocol, so they keep those names.
 */
export const reportSchema = z.object({
  standing: stateSchema,
  shares: z.record(z.string(), shareSchema.nullable()),
  // There is one for each object with routes, and `z.record` is several times slower because it copies them.
  routes: z.custom<Record<string, string | null>>(
    (routes) => isMapping(routes) && Object.values(routes).every((it) => it === null || typeof it === "string"),
  ),
  // A later release may know of more causes, which is no reason to reject its report.
  wakeUps: z.record(z.string(), wakeUpSchema.nullable().catch(null)).optional(),
});

/** The key in a report's `routes` whose value is the entrance that the sender serves on this port. */
export function portKey(port: number): string {
  return `front-port/${port}`;
}

export type PeerState = z.infer<typeof stateSchema>;
export type Report = z.infer<typeof reportSchema>;

/**
 * A hash by which replicas compare the routes of one object. It covers only where requests go and what guards
 * them, so that two releases still agree when the later one adds a field to a route.
 */
export function fingerprint(routes: readonly Route[]): string | undefined {
  if (routes.length === 0) return undefined;
  const destinations = routes.map((route) => {
    const { host, path, policy, targets, entrances, scope } = route;
    const shares = targets.map(({ weight, backend, gatewayApiTls, guards = [], mirrors = [] }) => [
      weight,
      backend?.revision,
      // The port's name covers how the backend is verified, and whose certificate it is shown.
      ...(gatewayApiTls ? [backend?.port] : []),
      ...guards.map(digestOf),
      ...mirrors.map((mirror) => mirror.targets.map((target) => target.backend)),
    ]);
    const { cors, timeouts } = policy ?? {};
    const rules = [...expressionsOf(route), ...[cors, timeouts].filter(Boolean)];
    // A route that uses no listener of its own has the fingerprint that earlier releases give it.
    const listeners = [...entrances.filter(parseEntrance), ...(scope ? [scope.hostname, scope.except] : [])];
    return JSON.stringify([host, path.value, shares, ...rules, ...listeners, ...(policy?.guards ?? []).map(digestOf)]);
  });
  return Bun.hash.xxHash64(destinations.sort().join()).toString(36);
}
