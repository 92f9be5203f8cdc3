// A regular expression that a path must begin with. Planners check one here, and the router and rewrites run it.

import { memoized } from "../util/memoized.ts";
import { compileExpression, MAX_LENGTH } from "./expression.ts";
import type { PathMatch } from "./route.ts";

/** A repetition. It reaches back past flags and empty quotes, so `a(?i)*` repeats the `a`. */
const REPEATED = String.raw`(?:\(\?[a-zA-Z-]*\)|\\Q\\E)*[*+?{]`;
/** Dots and characters that stand for themselves, none of them repeated. */
const FIXED = String.raw`(?:(?:[\w/.~%@=,:;!&'-]|\\[./-])(?!${REPEATED}))*`;
const FIXED_START = new RegExp(`^${FIXED}`);
/** A repetition that cannot take a slash, as `[0-9]+` or `[^/]*`. */
const RUN = String.raw`(?:\\[dw]|\[\^/\]|\[(?:a-z|A-Z|0-9|\\[dw]|_)+-?\])[+*]`;
/** Such a run, perhaps in a group, with a slash or the end after it. */
const SEGMENT = String.raw`(?:${RUN}|\(\w*${RUN}\))(?=/[^*+?{]|\(/\|\$\)|/?$|\$$)`;
/** An optional slash, as `(/|$)` or `/?`, then perhaps all the rest, as `(.*)`. */
const ENDING = String.raw`(?:\(/\|\$\)|/\?)?(?:\(/?\.[*+]\)|\.[*+])?\$?`;
/**
 * The form of most expressions, such as `/api/v[0-9]+(/|$)(.*)`. JavaScript's own engine is over ten times as fast as
 * re2js, and though it backtracks, it takes linear time for these: a segment can end in only one place, so each shorter
 * try fails at its next character, and the ending offers two choices that each read the rest once.
 */
const SIMPLE = new RegExp(`^${FIXED}(?:${SEGMENT}${FIXED})*${ENDING}$`);

/** The whole match, then each group. */
export type Captures = readonly (string | null | undefined)[];

/** A rewrite asks for the captures of the path that the router has just matched. */
let latestExpression: PathExpression | undefined;
let latestPath = "";
let latestCaptures: Captures | null = null;

export class PathExpression {
  /** Why the expression cannot be run. It then matches every path with its `start`, so that none goes elsewhere. */
  readonly problem: string | undefined;
  /** The part of the expression that is the same in every match. */
  readonly start: string;
  /** The most steps that a match takes for each character of a path. */
  readonly cost: number = 1;
  readonly #start: RegExp;
  readonly #whole: { exec(path: string): Captures | null };

  static readonly of = memoized((match: PathMatch) => new PathExpression(match));

  private constructor({ value, ignoreCase, startOnly }: PathMatch) {
    // Paths are a character for each byte.
    const source = Buffer.from(value.replace(/^\^/, "")).toString("latin1");
    const flags = ignoreCase ? "is" : "s";
    this.start = fixedStart(source);
    this.#start = new RegExp(`^${this.start}`, flags);
    if (isSimple(source)) {
      this.#whole = new RegExp(`^${source}`, flags);
      return;
    }
    const whole = startOnly ? "its object has too many expressions" : compileExpression(`(?${flags})^${source}`);
    this.#whole = typeof whole === "string" ? this.#start : whole;
    if (typeof whole === "string") this.problem = whole;
    // Each step may copy the captures so far.
    else this.cost = whole.programSize() * (1 + whole.groupCount() / 16);
  }

  /** A quick test, which spares most paths the expression itself. */
  mayMatch(path: string): boolean {
    return this.#start.test(path);
  }

  matches(path: string): boolean {
    latestExpression = this;
    latestPath = path;
    // The `test` of re2js is faster, but each expression would keep up to 8 MiB of states for it.
    latestCaptures = this.#whole.exec(path);
    return latestCaptures !== null;
  }

  captures(path: string): Captures | null {
    return latestExpression === this && latestPath === path ? latestCaptures : this.#whole.exec(path);
  }
}

/** The part of an expression that is the same in every match. */
export function fixedStart(source: string): string {
  return hasOuterAlternative(source) ? "" : (source.slice(0, MAX_LENGTH).match(FIXED_START)?.[0] ?? "");
}

/** Whether JavaScript's own engine runs the expression in linear time. */
export function isSimple(source: string): boolean {
  return source.length <= MAX_LENGTH && SIMPLE.test(source);
}

/** Whether a `|` may stand outside all groups, as in `/a|/b`. Then matches have no start in common. */
function hasOuterAlternative(source: string): boolean {
  if (!source.includes("|")) return false;
  // Quoted text, comments and named classes may hold brackets that the count below would take for syntax.
  if (source.length > MAX_LENGTH || /\\[Qc]|\(\?#|\[:/.test(source)) return true;
  let depth = 0;
  for (const character of source.replace(/\\.|\[\^?\]?(?:\\.|[^\]\\])*\]/gs, "")) {
    if (character === "(") depth++;
    else if (character === ")") depth--;
    else if (character === "|" && depth <= 0) return true;
  }
  return false;
}
