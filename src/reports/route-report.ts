import { parseKey } from "../model/object.ts";
import type { Cors } from "../model/routing/cors.ts";
import type { FrontPort } from "../model/routing/front.ts";
import { type EntranceParts, type ListenerScope, parseEntrance } from "../model/routing/listener.ts";
import type { BackendTimeouts } from "../model/routing/policy.ts";
import type {
  CaptureTemplate,
  Header,
  HeaderEdits,
  Mirror,
  PathMatch,
  Route,
  Substitution,
  Target,
} from "../model/routing/route.ts";
import type { ObjectName } from "../model/status/report.ts";
import { type GuardsReport, reportGuards } from "./guards-report.ts";

/** A route as the admin API shows it, under the name of the object that asked for it. */
export interface RouteReport extends ObjectName {
  entrances: ("http" | "https" | "internal" | "front")[];
  /** Where else it is served: on the ports that were opened for Gateways' listeners. */
  listeners?: EntranceParts[];
  scope?: ListenerScope;
  host: string;
  path: string;
  pathType: PathMatch["type"];
  method?: string;
  headers?: Record<string, string>;
  query?: Record<string, string>;
  headerExpressions?: Record<string, string>;
  queryExpressions?: Record<string, string>;
  fallback?: boolean;
  front?: Omit<FrontPort, "entrance">;
  guards?: GuardsReport[];
  cors?: Cors;
  timeouts?: BackendTimeouts;
  targets: TargetReport[];
}

export interface TargetReport extends Pick<Target, "tag" | "redirect" | "rewrite" | "ignoredGuards"> {
  percent: number;
  /** Absent for a redirect, and for a backend that does not resolve. */
  revision?: ObjectName;
  port?: string;
  /** What an Ingress's annotations make of the request. For a redirect, `path` is the whole URL. */
  substitution?: { path?: string; host?: string; forwardedPrefix?: string };
  requestHeaders?: EditedHeaders;
  responseHeaders?: EditedHeaders;
  /** Those of the Knative Service that it leads to. */
  guards?: GuardsReport[];
  mirrors?: MirrorReport[];
}

interface MirrorReport {
  /** Of the target's requests. */
  percent: number;
  revision: ObjectName;
  port: string;
}

/** Header names only, since the values may be credentials. */
interface EditedHeaders {
  set: string[];
  add: string[];
  remove: string[];
}

export function reportRoute(route: Route): RouteReport {
  const totalWeight = route.targets.reduce((total, { weight }) => total + weight, 0);
  const { front } = route;
  const listeners = route.entrances.flatMap((entrance) => parseEntrance(entrance) ?? []);
  return {
    ...route.source,
    entrances: front ? ["front"] : (route.entrances.filter((it) => !parseEntrance(it)) as RouteReport["entrances"]),
    listeners: listeners.length > 0 ? listeners : undefined,
    scope: route.scope,
    host: route.host,
    path: route.path.value,
    pathType: route.path.type,
    method: route.method,
    headers: route.headers && Object.fromEntries(route.headers),
    query: route.query && Object.fromEntries(route.query),
    headerExpressions: route.headerExpressions && Object.fromEntries(route.headerExpressions),
    queryExpressions: route.queryExpressions && Object.fromEntries(route.queryExpressions),
    fallback: route.fallback,
    front: front && { port: front.port, gatewayPort: front.gatewayPort, protocol: front.protocol },
    guards: route.policy?.guards?.map(reportGuards),
    cors: route.policy?.cors,
    timeouts: route.policy?.timeouts,
    targets: route.targets.map((target) => reportTarget(target, totalWeight)),
  };
}

function reportTarget(target: Target, totalWeight: number): TargetReport {
  return {
    percent: totalWeight === 0 ? 0 : Math.round((target.weight / totalWeight) * 10_000) / 100,
    tag: target.tag,
    revision: target.backend && parseKey(target.backend.revision),
    port: target.backend?.port,
    redirect: target.redirect,
    rewrite: target.rewrite,
    substitution: target.substitution && reportSubstitution(target.substitution),
    requestHeaders: target.requestHeaders && editedNames(target.requestHeaders),
    responseHeaders: target.responseHeaders && editedNames(target.responseHeaders),
    guards: target.guards?.map(reportGuards),
    ignoredGuards: target.ignoredGuards,
    mirrors: target.mirrors?.flatMap(reportMirror),
  };
}

/** A mirror to a Knative Service has an entry for each revision of its split. */
function reportMirror({ fraction, targets }: Mirror): MirrorReport[] {
  return targets.flatMap(({ weight, backend }) => {
    const percent = Number((100 * fraction * weight).toPrecision(4));
    return backend ? { percent, revision: parseKey(backend.revision), port: backend.port } : [];
  });
}

function reportSubstitution({ path, query, host, forwardedPrefix }: Substitution): TargetReport["substitution"] {
  return {
    path: path && templateText(query ? [...path, "?", ...query] : path),
    host: host && templateText(host),
    forwardedPrefix: forwardedPrefix && templateText(forwardedPrefix),
  };
}

/** A capture is shown as `$1`, and a fact about the request as `<host>` or `<cookie id>`. */
function templateText(template: CaptureTemplate): string {
  const parts = template.map((part) => {
    if (typeof part !== "object") return typeof part === "number" ? `$${part}` : part;
    return "name" in part ? `<${part.variable} ${part.name}>` : `<${part.variable}>`;
  });
  return new TextDecoder().decode(Uint8Array.from(parts.join(""), (byte) => byte.charCodeAt(0)));
}

function editedNames({ set = [], add = [], remove = [] }: HeaderEdits): EditedHeaders {
  const nameOf = ([name]: Header): string => name;
  return { set: set.map(nameOf), add: add.map(nameOf), remove };
}
