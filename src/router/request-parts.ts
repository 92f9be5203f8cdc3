import { FullMatch } from "../model/routing/full-match.ts";
import type { Entrance, Header } from "../model/routing/route.ts";
import { queryOf, type RouteRequest } from "./request.ts";

/** The work that the regular expressions of a host may do for one request, as their costs times the values' lengths. */
const MAX_EXPRESSION_STEPS = 1_000_000;

/** What has been read of a request so far. */
interface Read {
  headers?: Map<string, string | undefined>;
  query?: URLSearchParams;
  parameters?: Map<string, string | null>;
  verdicts?: Map<Header, boolean>;
}

/** Reads each part of a request once, however many routes and readings of its path ask for it. */
export class RequestParts {
  /** One object that is made on first use, since each field of this class costs every request and most read nothing. */
  #read: Read | undefined;
  #steps = 0;

  /** `entrance` is the request's own, or that of the listener that it has picked. */
  constructor(
    readonly request: RouteRequest,
    readonly entrance: Entrance,
  ) {}

  /** Whether an expression was not tried for lack of time, so that no match can be trusted. */
  get overspent(): boolean {
    return this.#steps > MAX_EXPRESSION_STEPS;
  }

  /** Returns whether the request can afford these steps of a regular expression. */
  spend(steps: number): boolean {
    this.#steps += steps;
    return !this.overspent;
  }

  header(name: string): string | undefined {
    this.#read ??= {};
    this.#read.headers ??= new Map();
    const { headers } = this.#read;
    if (!headers.has(name)) headers.set(name, this.request.header(name));
    return headers.get(name);
  }

  /** Whether the named header or query parameter is there, and matches the expression. */
  satisfies(condition: Header, part: "header" | "query"): boolean {
    this.#read ??= {};
    this.#read.verdicts ??= new Map();
    return this.#read.verdicts.getOrInsertComputed(condition, ([name]) => {
      const value = part === "header" ? this.header(name) : this.parameter(name);
      if (value === undefined) return false;
      // A header is held as a character for each byte, and RE2 reads it as UTF-8.
      const text = part === "header" ? Buffer.from(value, "latin1").toString() : value;
      return FullMatch.of(condition).matches(text, this);
    });
  }

  /** The first value of a query parameter. */
  parameter(name: string): string | undefined {
    this.#read ??= {};
    this.#read.query ??= new URLSearchParams(queryOf(this.request.target));
    this.#read.parameters ??= new Map();
    const { query, parameters } = this.#read;
    if (!parameters.has(name)) parameters.set(name, query.get(name));
    return parameters.get(name) ?? undefined;
  }
}
