import { z } from "@hono/zod-openapi";
import { parseKey } from "../src/model/object.ts";
import type { Header, HeaderEdits, Route, Target } from "../src/model/route.ts";
import { ObjectSchema } from "./schemas.ts";

const PathRewriteSchema = z.object({ type: z.enum(["full", "prefix"]), value: z.string() });
const MatchesSchema = z.record(z.string(), z.string()).optional();
const EditsSchema = z
  .object({ set: z.array(z.string()), add: z.array(z.string()), remove: z.array(z.string()) })
  .optional()
  .describe("Header names only, since the values may be credentials");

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
    })
    .optional(),
  rewrite: z.object({ host: z.string().optional(), path: PathRewriteSchema.optional() }).optional(),
  requestHeaders: EditsSchema,
  responseHeaders: EditsSchema,
});

export const RouteSchema = ObjectSchema.extend({
  entrances: z.array(z.enum(["http", "https", "internal"])),
  host: z.string().describe("A name, *.suffix, or empty for any host"),
  path: z.string(),
  pathType: z.enum(["prefix", "exact"]),
  method: z.string().optional(),
  headers: MatchesSchema,
  query: MatchesSchema,
  fallback: z.boolean().optional().describe("Chosen only when no other route matches"),
  targets: z.array(TargetSchema),
}).openapi("Route");

/** A route as the API shows it, under the name of the object that asked for it. */
export type RouteReport = z.infer<typeof RouteSchema>;

export function reportRoute(route: Route): RouteReport {
  const totalWeight = route.targets.reduce((total, { weight }) => total + weight, 0);
  return {
    ...route.source,
    entrances: route.entrances,
    host: route.host,
    path: route.path.value,
    pathType: route.path.type,
    method: route.method,
    headers: route.headers && Object.fromEntries(route.headers),
    query: route.query && Object.fromEntries(route.query),
    fallback: route.fallback,
    targets: route.targets.map((target) => reportTarget(target, totalWeight)),
  };
}

function reportTarget(target: Target, totalWeight: number): z.infer<typeof TargetSchema> {
  return {
    percent: totalWeight === 0 ? 0 : Math.round((target.weight / totalWeight) * 10_000) / 100,
    tag: target.tag,
    revision: target.backend && parseKey(target.backend.revision),
    port: target.backend?.port,
    redirect: target.redirect,
    rewrite: target.rewrite,
    requestHeaders: target.requestHeaders && editedNames(target.requestHeaders),
    responseHeaders: target.responseHeaders && editedNames(target.responseHeaders),
  };
}

function editedNames({ set = [], add = [], remove = [] }: HeaderEdits): z.infer<typeof EditsSchema> {
  const nameOf = ([name]: Header): string => name;
  return { set: set.map(nameOf), add: add.map(nameOf), remove };
}
