import type { ObjectRef } from "../object.ts";
import type { RevisionKey } from "../workload/revision.ts";
import type { Side } from "./canary.ts";
import type { ClientValidation } from "./client-validation.ts";
import type { FrontEntrance, FrontPort } from "./front.ts";
import type { Guards } from "./guards.ts";
import type { ListenerEntrance, ListenerScope, PortEntrance } from "./listener.ts";
import type { Policy } from "./policy.ts";
import type { Template } from "./template.ts";

export type Header = readonly [name: string, value: string];

export interface HeaderEdits {
  set?: Header[];
  add?: Header[];
  remove?: string[];
}

/**
 * A prefix matches whole segments: `/a` matches `/a` and `/a/b`, not `/ab`. A string prefix matches `/ab` too. A `regex`
 * must match from the start of the path, and need not reach its end. A `full-regex` must match all of it, and `grpc` has
 * such an expression for each of a call's two segments.
 */
export interface PathMatch {
  type: "prefix" | "exact" | "string-prefix" | "regex" | "full-regex" | "grpc";
  value: string;
  /** The two expressions of a `grpc` match, whose `value` is only for display. One that is absent matches any name. */
  service?: string;
  method?: string;
  /** For a `regex`. */
  ignoreCase?: boolean;
  /** The regular expression is not to be compiled. Its route takes every path that begins as its matches do. */
  startOnly?: boolean;
}

/** A number stands for what that group of the route's regular expression has captured. */
export type CaptureTemplate = (Template[number] | number)[];

/** What a request becomes, made of its own parts. */
export interface Substitution {
  /** The new path. For a redirect it is the whole URL up to the query. */
  path?: CaptureTemplate;
  query?: CaptureTemplate;
  /** The client's query follows the new one. */
  keepsQuery?: boolean;
  host?: CaptureTemplate;
  /** The value of `X-Forwarded-Prefix`. */
  forwardedPrefix?: CaptureTemplate;
}

/** Replaces the whole path, or only the prefix that matched. */
export interface PathRewrite {
  type: "full" | "prefix";
  value: string;
}

export interface Redirect {
  status: number;
  scheme?: "http" | "https";
  host?: string;
  port?: number;
  path?: PathRewrite;
  /** A slash at the very end of the request's target is left out, as ingress-nginx does. */
  dropsFinalSlash?: boolean;
}

/** One share of a route's traffic, with everything that happens to a request that falls to it. */
export interface Target {
  weight: number;
  /** Absent for a redirect, and for a backend that does not resolve, which answers 500. */
  backend?: { revision: RevisionKey; port: string };
  /** A BackendTLSPolicy or a Gateway's client certificate applies to the backend's port. */
  gatewayApiTls?: true;
  redirect?: Redirect;
  rewrite?: { host?: string; path?: PathRewrite };
  /** With `redirect`, this gives the `Location`. */
  substitution?: Substitution;
  requestHeaders?: HeaderEdits;
  responseHeaders?: HeaderEdits;
  tag?: string;
  /** On a route with a canary: the target's side, and its weight among the targets of that side. */
  side?: { name: Side; weight: number };
  /** A Knative Service's own guards, when another object routes to it. No route can then bypass them. */
  guards?: Guards[];
  /** Warnings of guards on its Service or workload, where they protect nothing. */
  ignoredGuards?: string[];
  mirrors?: Mirror[];
}

/** Sends copies of a target's requests elsewhere, and ignores the responses. */
export interface Mirror {
  /** The chance that a request is copied, above 0 and at most 1. */
  fraction: number;
  /** A copy goes to one of these, with that one's edits in place of the real request's. Their weights sum to 1. */
  targets: Target[];
}

/** These targets, and those of their mirrors. */
export function withMirrorTargets(targets: readonly Target[]): Target[] {
  return targets.flatMap((target) => [target, ...(target.mirrors ?? []).flatMap((mirror) => mirror.targets)]);
}

/** Where a request came in. `internal` is the listener for cluster-local hosts. */
export type Entrance = "http" | "https" | "internal" | FrontEntrance | PortEntrance | ListenerEntrance;

/** Matches requests and splits them over revisions. */
export interface Route {
  /** The object that asked for it. Of two routes with the same match, the older object's wins. */
  source: ObjectRef;
  createdAtMs: number;
  entrances: Entrance[];
  /** In lower case: a name, `*.suffix`, or "" for any host. */
  host: string;
  /** Present if a listener with its own table lets fewer hosts reach the route than `host` does. */
  listenerHostname?: string;
  /** `*` stands for exactly one label, as in an Ingress, and not for one or more. */
  singleLabelWildcard?: boolean;
  path: PathMatch;
  method?: string;
  /** Exact matches; names in lower case. */
  headers?: Header[];
  query?: Header[];
  /** The same, with regular expressions that must match all of a value. */
  headerExpressions?: Header[];
  queryExpressions?: Header[];
  /** Its host belongs to its namespace, so wildcard and any-host routes of other namespaces do not reach it. */
  reserved?: boolean;
  /** Chosen only when no other route matches: an Ingress's default backend. */
  fallback?: boolean;
  /**
   * It behaves as in ingress-nginx. An ambiguous path is tidied before it is refused, the workload gets nginx's headers,
   * and the route's host hides the routes of this kind that are for less specific hosts.
   */
  likeNginx?: boolean;
  /** Responses over TLS get `Strict-Transport-Security`. */
  hsts?: boolean;
  front?: FrontPort;
  scope?: ListenerScope;
  policy?: Policy;
  /** The backends of the core Services that its guards' auth URLs name, by `serverKey`. */
  authServices?: Record<string, Target[]>;
  targets: Target[];
}

export function isGuarded({ policy, targets }: Route): boolean {
  return policy?.guards !== undefined || targets.some(({ guards }) => guards !== undefined);
}

/** How the route's listener verifies clients, if it does. */
export function validationOf({ policy }: Route): ClientValidation | undefined {
  return policy?.guards?.find(({ clientValidation }) => clientValidation)?.clientValidation;
}

/** Tells apart routes that differ only in their expressions. It is empty for others, so their hashes stay as released. */
export function expressionsOf({ path, headerExpressions, queryExpressions }: Route): unknown[] {
  const hasAny = path.type === "full-regex" || path.type === "grpc" || headerExpressions || queryExpressions;
  return hasAny ? [path.type, headerExpressions?.toSorted(), queryExpressions?.toSorted()] : [];
}

/** A certificate chain and its key in PEM, offered to clients that ask for one of `hosts` (names or `*.suffix`). */
export interface Certificate {
  source: ObjectRef;
  createdAtMs: number;
  hosts: string[];
  /** It is offered on this port of a Gateway's own Service only. Without this, on the ports that all share. */
  entrance?: PortEntrance;
  cert: string;
  key: string;
}

/** A route that never matches, because an older object has one with the same match. */
export interface Conflict {
  host: string;
  /** Absent if the route does match, but the host's clients are verified against the older object's CA. */
  path?: string;
  winner: ObjectRef;
}

/**
 * `ambiguous-path`: an application could take the path for one that this route does not cover. `misdirected`: the
 * connection was made for another listener than the request's.
 */
export type Unrouted = "no-route" | "ambiguous-path" | "expression-limit" | "misdirected";
