import { keyOf, type ObjectKey } from "../model/object.ts";
import { FullPathMatch } from "../model/routing/full-match.ts";
import type { ListenerScope } from "../model/routing/listener.ts";
import { PathExpression } from "../model/routing/path-expression.ts";
import { expressionsOf, type Header, type PathMatch, type Route, withMirrorTargets } from "../model/routing/route.ts";
import { isInScope } from "./listeners.ts";
import { comparedPath } from "./path.ts";
import type { RequestParts } from "./request-parts.ts";

/** Most routes have the root path, and share this. */
const ROOT_LENGTHS = [0, 0, 0] as const;

/** A route in the table, with what matching needs worked out once. */
export class Entry {
  readonly path: string;
  /** Whether it is a regular expression or a string prefix. */
  readonly isPattern: boolean;
  readonly expression: PathExpression | undefined;
  readonly fullPath: FullPathMatch | undefined;
  /** For precedence. A pattern ranks as a prefix of the first length would, and the other two break ties. */
  readonly lengths: readonly [number, number, number];
  /** Whether part of the request's path is appended to another prefix, out of which `..` could then lead. */
  readonly movesPrefix: boolean;
  readonly scope: ListenerScope | undefined;
  /** Worked out once another route competes for its host and path. */
  #conditions: unknown[] | undefined;
  /** Most routes ask for nothing but host and path. */
  readonly #isConditional: boolean;

  /** `position` is its place among the routes of its source. */
  constructor(
    readonly route: Route,
    readonly source: ObjectKey,
    readonly position: number,
  ) {
    this.path = comparedPath(route.path);
    this.expression = route.path.type === "regex" ? PathExpression.of(route.path) : undefined;
    this.fullPath = ["full-regex", "grpc"].includes(route.path.type) ? FullPathMatch.of(route.path) : undefined;
    this.isPattern = route.path.type !== "exact" && route.path.type !== "prefix";
    if (this.fullPath) this.lengths = lengthsOf(this.fullPath, route.path);
    else this.lengths = this.path === "" ? ROOT_LENGTHS : [this.path.length, 0, 0];
    this.movesPrefix = withMirrorTargets(route.targets).some((target) => target.rewrite?.path?.type === "prefix");
    this.scope = route.scope;
    const { scope, method, headers, query, headerExpressions, queryExpressions } = route;
    this.#isConditional = (scope ?? method ?? headers ?? query ?? headerExpressions ?? queryExpressions) !== undefined;
  }

  /** Checks everything but host and path. */
  accepts(parts: RequestParts): boolean {
    return (
      this.route.entrances.includes(parts.entrance) && (!this.#isConditional || meetsConditions(this.route, parts))
    );
  }

  /** Whether two entries for one host and path ask for the same requests, at some entrance. */
  overlaps(other: Entry): boolean {
    if (other !== this) {
      this.#conditions ??= conditionsOf(this.route);
      other.#conditions ??= conditionsOf(other.route);
    }
    return (
      Bun.deepEquals(this.#conditions, other.#conditions) &&
      this.route.entrances.some((entrance) => other.route.entrances.includes(entrance))
    );
  }

  /** Whether this entry asks for the same requests as the other, at every entrance of the other. */
  covers(other: Entry): boolean {
    if (this.scope !== undefined && !Bun.deepEquals(this.scope, other.scope)) return false;
    return this.overlaps(other) && other.route.entrances.every((entrance) => this.route.entrances.includes(entrance));
  }
}

function meetsConditions(route: Route, parts: RequestParts): boolean {
  const { scope, method, headers, query, headerExpressions, queryExpressions } = route;
  if (scope !== undefined && !isInScope(scope, parts.request.host)) return false;
  if (method !== undefined && method !== parts.request.method) return false;
  if (headers?.some((header) => parts.header(header[0]) !== header[1])) return false;
  if (query?.some(([name, value]) => parts.parameter(name) !== value)) return false;
  if (headerExpressions?.some((condition) => !parts.satisfies(condition, "header"))) return false;
  return !queryExpressions?.some((condition) => !parts.satisfies(condition, "query"));
}

/**
 * Adding 0.5 ranks an expression before the prefix that it starts with, and after any longer one. Among those that tie,
 * the longer expression comes first: for gRPC, that of the service and then that of the method.
 */
function lengthsOf(
  { startLength }: FullPathMatch,
  { type, value, service = "", method = "" }: PathMatch,
): Entry["lengths"] {
  return [startLength + 0.5, (type === "grpc" ? service : value).length, method.length];
}

function conditionsOf(route: Route): unknown[] {
  const { method, headers = [], query = [] } = route;
  return [method, headers.toSorted(), query.toSorted(), ...expressionsOf(route)];
}

function count(exact: Header[] = [], expressions: Header[] = []): number {
  return exact.length + expressions.length;
}

/** Gateway API's order among entries for one host and path. It is total, so every replica arrives at the same table. */
export function byPrecedence(first: Entry, second: Entry): number {
  const a = first.route;
  const b = second.route;
  return (
    Number(b.method !== undefined) - Number(a.method !== undefined) ||
    count(b.headers, b.headerExpressions) - count(a.headers, a.headerExpressions) ||
    count(b.query, b.queryExpressions) - count(a.query, a.queryExpressions) ||
    a.createdAtMs - b.createdAtMs ||
    compareText(`${a.source.namespace}/${a.source.name}`, `${b.source.namespace}/${b.source.name}`) ||
    compareText(keyOf(a.source), keyOf(b.source)) ||
    first.position - second.position
  );
}

export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
