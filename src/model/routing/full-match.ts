// The regular expressions of Gateway API, which must match all of a value. Planners check them, and the router runs them.

import { memoized } from "../util/memoized.ts";
import { compileExpression } from "./expression.ts";
import { fixedStart, isSimple } from "./path-expression.ts";
import type { Header, PathMatch } from "./route.ts";

/** Pays for the steps of an expression. It returns false once a request has had its share. */
interface StepBudget {
  spend(steps: number): boolean;
}

export class FullMatch {
  /** Why the expression cannot be run. It then matches nothing. */
  readonly problem: string | undefined;
  /** How many characters at the start of a path the expression spells out. */
  readonly startLength: number;
  readonly #start: RegExp;
  /** The most steps that a match takes for each character. */
  readonly #cost: number = 1;
  readonly #test: (value: string) => boolean = () => false;

  /** For a header or a query parameter. */
  static readonly of = memoized(([, source]: Header) => new FullMatch(source, false));

  /** JavaScript's faster engine is used only for paths, which are printable ASCII. On other text it differs from RE2. */
  constructor(source: string, forPath: boolean) {
    const start = forPath ? startOf(source) : "";
    this.startLength = start.replaceAll("\\", "").length;
    this.#start = new RegExp(`^${start}`);
    if (forPath && isSimple(withoutAnchor(source))) {
      const whole = new RegExp(`^${source}$`);
      this.#test = (value) => whole.test(value);
      return;
    }
    const compiled = compileExpression(source);
    if (typeof compiled === "string") this.problem = compiled;
    else {
      this.#cost = compiled.programSize();
      // The `matches` of the expression itself is faster, but would keep up to 8 MiB of states.
      this.#test = (value) => compiled.matcher(value).matches();
    }
  }

  /** A quick test, which spares most values the expression itself. */
  mayMatch(value: string): boolean {
    return this.#start.test(value);
  }

  matches(value: string, budget: StepBudget): boolean {
    return this.mayMatch(value) && budget.spend(this.#cost * (value.length + 1)) && this.#test(value);
  }
}

/** A path of type `full-regex` or `grpc`. */
export class FullPathMatch {
  readonly problem: string | undefined;
  /** How many characters at the start of a path it spells out. */
  readonly startLength: number;
  /** For the whole path, or for a gRPC call's service. */
  readonly #first: FullMatch | undefined;
  readonly #method: FullMatch | undefined;
  readonly #isGrpc: boolean;

  static readonly of = memoized((match: PathMatch) => new FullPathMatch(match));

  private constructor({ type, value, service, method }: PathMatch) {
    this.#isGrpc = type === "grpc";
    const first = this.#isGrpc ? service : value;
    this.#first = first === undefined ? undefined : new FullMatch(first, true);
    this.#method = method === undefined ? undefined : new FullMatch(method, true);
    this.problem = this.#first?.problem ?? this.#method?.problem;
    this.startLength = Number(this.#isGrpc) + (this.#first?.startLength ?? 0);
  }

  mayMatch(path: string): boolean {
    return this.#first?.mayMatch(this.#isGrpc ? path.slice(1) : path) !== false;
  }

  matches(path: string, budget: StepBudget): boolean {
    if (!this.#isGrpc) return this.#first?.matches(path, budget) === true;
    const [, service, method, more] = path.split("/", 4);
    if (!service || !method || more !== undefined) return false;
    return this.#first?.matches(service, budget) !== false && this.#method?.matches(method, budget) !== false;
  }
}

/** The part of an expression that is the same in every match. */
export function startOf(source: string): string {
  return fixedStart(withoutAnchor(source));
}

function withoutAnchor(source: string): string {
  return source.replace(/^\^/, "");
}
