// What replicas say to each other. Replicas one release apart must understand each other: add only optional fields,
// which older readers drop, and for any other change add a version and keep speaking the one before for a release.

import { z } from "zod";
import type { RevisionShare } from "../model/peers.ts";
import type { Route } from "../model/route.ts";

export const VERSIONS = [1];
export const HEARTBEAT_MS = 500;
/** A connection that carries nothing for this long is closed, and its peer is silent. */
export const SILENCE_MS = 3_000;

export const helloSchema = z.object({
  versions: z.array(z.number()),
  name: z.string(),
  dials: z.boolean(),
  nonce: z.string(),
});

/** An EndpointSlice may give an instance any ID, `constructor` too, so these maps inherit nothing. */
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

const standingSchema = z.object({
  identity: z.string(),
  /** `starting` until it has its routes, `leaving` after SIGTERM, and `left` in its last message. */
  phase: z.enum(["starting", "serving", "leaving", "left"]),
  /** The latest that it knows of. It has stopped admitting for any earlier one. */
  reign: z.object({ term: z.int32(), holder: z.string() }),
  /** It has given up the Lease, which is there for the taking. */
  released: z.boolean(),
  /** Present while it admits requests for revisions with a hard limit: where to send them, and with what token. */
  admits: z.object({ port: z.int().min(1).max(65_535), token: z.string() }).optional(),
});

/** The first on a connection has all shares and routes; later ones have what changed, with null for what is gone. */
export const reportSchema = z.object({
  standing: standingSchema,
  shares: z.record(z.string(), shareSchema.nullable()),
  routes: z.record(z.string(), z.string().nullable()),
});

export type PeerState = z.infer<typeof standingSchema>;
export type Report = z.infer<typeof reportSchema>;

/** Covers where requests go and no more, so that releases which add to a route still agree on it. */
export function fingerprint(routes: readonly Route[]): string | undefined {
  if (routes.length === 0) return undefined;
  const essence = routes.map(({ host, path, targets }) =>
    JSON.stringify([host, path.value, targets.map(({ weight, backend }) => [weight, backend?.revision])]),
  );
  return Bun.hash.xxHash64(essence.sort().join()).toString(36);
}
