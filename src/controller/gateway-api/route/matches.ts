import { asSent } from "../../../http/grammar.ts";
import { quote } from "../../../manifest/findings.ts";
import { expressionSize, MAX_LENGTH, MAX_TOTAL_SIZE } from "../../../model/routing/expression.ts";
import { FullMatch, FullPathMatch, startOf } from "../../../model/routing/full-match.ts";
import type { Header, PathMatch, Route } from "../../../model/routing/route.ts";
import type { NameValue, RuleMatch } from "../objects.ts";

export type Match = Pick<Route, "path" | "method" | "headers" | "query" | "headerExpressions" | "queryExpressions">;

export interface DroppedMatch {
  /** What in it is not supported. */
  unsupported: string;
  /** A wider match, which takes every request that the dropped one may have been meant for. */
  widened?: Match;
}

const EXPRESSION = "RegularExpression";
const TYPES = ["Exact", "PathPrefix", EXPRESSION];

/** Translates the matches of one HTTPRoute or GRPCRoute, and bounds the work of compiling their expressions. */
export class Matches {
  #totalSize = 0;

  translate(written: RuleMatch): Match | DroppedMatch {
    const { path, method, headers = [], queryParams = [] } = written;
    const grpc = typeof method === "object" ? method : undefined;
    const other = [path, grpc, ...headers, ...queryParams].find((part) => part && !TYPES.includes(part.type));
    if (other) return { unsupported: `a ${other.type} match` };

    const match: Match = { path: grpc ? grpcPathOf(grpc) : pathOf(path) };
    if (typeof method === "string") match.method = method;
    for (const { type, name, value } of firstOfEach(headers)) {
      if (type === EXPRESSION) add(match, "headerExpressions", [name.toLowerCase(), value]);
      else add(match, "headers", [name.toLowerCase(), asSent(value)]);
    }
    for (const { type, name, value } of queryParams) {
      add(match, type === EXPRESSION ? "queryExpressions" : "query", [name, value]);
    }
    const fault = this.#expressionFault(match);
    return fault === undefined ? match : { unsupported: fault, widened: widen(match) };
  }

  #expressionFault({ path, headerExpressions = [], queryExpressions = [] }: Match): string | undefined {
    if (path.type === "full-regex" || path.type === "grpc") {
      const problem = /[^\0-~]/.test(path.value)
        ? "a path is ASCII, so write other characters as percent-escapes"
        : (this.#overLimit(path.value) ?? FullPathMatch.of(path).problem);
      if (problem !== undefined) return unsupported(path.value, problem);
    }
    for (const condition of [...headerExpressions, ...queryExpressions]) {
      const [, source] = condition;
      const problem = this.#overLimit(source) ?? FullMatch.of(condition).problem;
      if (problem !== undefined) return unsupported(source, problem);
    }
    return undefined;
  }

  #overLimit(source: string): string | undefined {
    this.#totalSize += expressionSize(source);
    return this.#totalSize > MAX_TOTAL_SIZE ? "the route's expressions are too large together" : undefined;
  }
}

function unsupported(source: string, problem: string): string {
  return `the regular expression ${quote(source)} (${problem})`;
}

/** Each expression of the path keeps only its fixed start, and the others take any value. */
function widen({ path, headerExpressions, queryExpressions, ...rest }: Match): Match {
  const fromStart = (source: string): string => {
    const start = startOf(source);
    return start.length + 2 > MAX_LENGTH ? ".*" : `${start}.*`;
  };
  const anyValue = (conditions: Header[] | undefined) => conditions?.map(([name]): Header => [name, "(?s).*"]);
  const { type, value, service, method } = path;
  const call = { type: EXPRESSION, service: service && fromStart(service), method: method && fromStart(method) };
  return {
    ...rest,
    path: type === "grpc" ? grpcPathOf(call) : type === "full-regex" ? { type, value: fromStart(value) } : path,
    headerExpressions: anyValue(headerExpressions),
    queryExpressions: anyValue(queryExpressions),
  };
}

function add(match: Match, field: Exclude<keyof Match, "path" | "method">, condition: Header): void {
  match[field] = [...(match[field] ?? []), condition];
}

function pathOf(path: RuleMatch["path"]): PathMatch {
  const type = path?.type === EXPRESSION ? "full-regex" : path?.type === "Exact" ? "exact" : "prefix";
  return { type, value: path?.value ?? "/" };
}

/** An empty service or method stands for any. */
function grpcPathOf({ type, service, method }: Extract<RuleMatch["method"], object>): PathMatch {
  if (type !== EXPRESSION && service) {
    return method ? { type: "exact", value: `/${service}/${method}` } : { type: "prefix", value: `/${service}` };
  }
  // An exact method is its own expression, because the CRD allows only letters, digits and `_` in it.
  const value = `/${service || "*"}/${method || "*"}`;
  return { type: "grpc", value, service: service || undefined, method: method || undefined };
}

/** The API server lets through header names that differ only in case, and the first of them counts. */
export function firstOfEach<T extends NameValue>(headers: T[]): T[] {
  const names = headers.map(({ name }) => name.toLowerCase());
  return headers.filter(({ name }, index) => names.indexOf(name.toLowerCase()) === index);
}
