import type { RevisionQueue } from "../../activator/revision-queue.ts";
import type { RequestHead } from "../../http/head.ts";
import type { Route, Target } from "../../model/routing/route.ts";
import type { Routed } from "../routing/destination.ts";
import type { Filter, FilterRegistry } from "./filter.ts";
import type { FilterContext } from "./filter-context.ts";

/** What a route compiles to: the lists for each of its targets, and for a request that has no target. */
type Policy = ReadonlyMap<Target | undefined, { readonly withBody: FilterList; readonly withoutBody: FilterList }>;

/** The filters of one request, in the order in which they run. */
export interface FilterList {
  readonly filters: readonly Filter[];
  /** How many of them, from the start, belong to the route. */
  readonly routeFilterCount: number;
}

const NONE: readonly Filter[] = [];
export const NO_FILTERS: FilterList = { filters: NONE, routeFilterCount: 0 };
const EMPTY_POLICY: Policy = new Map();

/**
 * Compiles each route and each revision's settings when a request first needs them. Both are replaced and never edited
 * when they change, so the compiled filters are kept for as long as those objects live.
 */
export class Policies {
  readonly #registry: FilterRegistry;
  readonly #context: FilterContext;
  readonly #routes = new WeakMap<Route, Policy>();
  readonly #revisions = new WeakMap<RevisionQueue, { settings: object; filters: readonly Filter[] }>();

  constructor(registry: FilterRegistry, context: FilterContext) {
    this.#context = context;
    this.#registry = registry;
  }

  /** Returns `NO_FILTERS` for a request that has none, and allocates nothing unless its revision has some. */
  filtersFor({ route, target, queue }: Routed, head: RequestHead): FilterList {
    const policy = route === undefined ? EMPTY_POLICY : (this.#routes.get(route) ?? this.#compileRoute(route));
    const revisionFilters = queue === undefined ? NONE : this.#revisionFilters(queue);
    const lists = policy === EMPTY_POLICY ? undefined : (policy.get(target) ?? policy.get(undefined));
    const list = lists === undefined ? NO_FILTERS : head.bodyLength === 0 ? lists.withoutBody : lists.withBody;
    return revisionFilters.length === 0 ? list : { ...list, filters: list.filters.concat(revisionFilters) };
  }

  #compileRoute(route: Route): Policy {
    const context = this.#context;
    const routeFilters = this.#registry.route.flatMap((compile) => compile(route, context) ?? []);
    const withoutBody = (filters: Filter[]): Filter[] => filters.filter(({ onlyWithBody }) => !onlyWithBody);
    const entries = [undefined, ...route.targets].map((target) => {
      const own = target ? this.#registry.target.flatMap((compile) => compile(target, route, context) ?? []) : [];
      const withBody = listOf(routeFilters, own);
      return [target, { withBody, withoutBody: listOf(withoutBody(routeFilters), withoutBody(own)) }] as const;
    });
    const policy = entries.every(([, { withBody }]) => withBody === NO_FILTERS) ? EMPTY_POLICY : new Map(entries);
    this.#routes.set(route, policy);
    return policy;
  }

  #revisionFilters(queue: RevisionQueue): readonly Filter[] {
    const compiled = this.#revisions.get(queue);
    return compiled?.settings === queue.settings ? compiled.filters : this.#compileRevision(queue);
  }

  #compileRevision(queue: RevisionQueue): readonly Filter[] {
    const filters = this.#registry.revision.flatMap((compile) => compile(queue) ?? []);
    this.#revisions.set(queue, { settings: queue.settings, filters });
    return filters;
  }
}

function listOf(routeFilters: readonly Filter[], targetFilters: readonly Filter[]): FilterList {
  const filters = routeFilters.concat(targetFilters);
  return filters.length === 0 ? NO_FILTERS : { filters, routeFilterCount: routeFilters.length };
}
