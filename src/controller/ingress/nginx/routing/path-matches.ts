import { quote } from "../../../../manifest/findings.ts";
import type { Problem } from "../../../../model/condition.ts";
import { expressionSize, MAX_TOTAL_SIZE } from "../../../../model/routing/expression.ts";
import { PathExpression } from "../../../../model/routing/path-expression.ts";
import type { PathMatch } from "../../../../model/routing/route.ts";
import type { NginxReader } from "../reader.ts";
import { hasExactPath, isExpression } from "./host-settings.ts";

const ROOT: PathMatch = { type: "prefix", value: "/" };

/** Makes regular expressions of one Ingress's paths, as ingress-nginx does on a host where any path is one. */
export class Expressions {
  readonly problems: Problem[] = [];
  readonly #made = new Map<string, PathMatch>();
  #totalSize = 0;

  /**
   * ingress-nginx writes a `Prefix` path twice unless its own Ingress asks for expressions: with a final slash, which
   * may put it before another path, and without, unless an `Exact` path has that place.
   */
  matchesFor({ type, value }: PathMatch, host: string, reader: NginxReader): PathMatch[] {
    if (value === "/") return [ROOT];
    const sources = [value];
    if (type === "prefix" && !value.endsWith("/") && !isExpression(reader, value)) {
      if (hasExactPath(reader.view, host, value)) sources.pop();
      sources.push(`${value}/`);
    }
    return sources.map((source) => this.#made.get(source) ?? this.#make(source));
  }

  #make(value: string): PathMatch {
    this.#totalSize += expressionSize(value);
    const startOnly = this.#totalSize > MAX_TOTAL_SIZE;
    const match: PathMatch = { type: "regex", value, ignoreCase: true, ...(startOnly && { startOnly }) };
    this.#made.set(value, match);
    const { problem, start } = PathExpression.of(match);
    if (problem !== undefined) {
      this.problems.push({
        reason: "UnsupportedPath",
        message: `The path ${quote(value)} cannot be run as a regular expression: ${problem}. Requests for ${start || "/"}* that no longer path matches get 500. Write it in the syntax of RE2, and give what it leaves out a longer path of its own.`,
      });
    }
    return match;
  }
}

export function isRunnable(match: PathMatch): boolean {
  return match.type !== "regex" || PathExpression.of(match).problem === undefined;
}
