import type { RevisionQueue } from "../../activator/revision-queue.ts";
import type { Route, Target } from "../../model/route.ts";
import type { Routed } from "../routing/destination.ts";
import type { Filter, FilterRegistry } from "./filter.ts";

/** What a route compiles to. */
interface Policy {
  readonly routeFilters: readonly Filter[];
  /** Only the targets that have filters. */
  readonly targetFilters: ReadonlyMap<Target | undefined, readonly Filter[]>;
}

/** The filters of one request, in the order in which they run. */
export interface FilterList {
  readonly filters: readonly Filter[];
  /** How many of them, from the start, belong to the route. */
  readonly routeFilterCount: number;
}

const NONE: readonly Filter[] = [];
export const NO_FILTERS: FilterList = { filters: NONE, routeFilterCount: 0 };
const EMPTY_POLICY: Policy = { routeFilters: NONE, targetFilters: new Map() };

/**
 * Compiles each route and each revision's settings when a request first needs them. Both are replaced and never edited
 * when they change, so the compiled filters are kept for as long as those objects live.
 */
export class Policies {
  readonly #registry: FilterRegistry;
  readonly #routes = new WeakMap<Route, Policy>();
  readonly #revisions = new WeakMap<RevisionQueue, { settings: object; filters: readonly Filter[] }>();

  constructor(registry: FilterRegistry) {
    this.#registry = registry;
  }

  /** Returns `NO_FILTERS`, and allocates nothing, for a request that has none. */
  filtersFor({ route, target, queue }: Routed): FilterList {
    const policy = route === undefined ? EMPTY_POLICY : (this.#routes.get(route) ?? this.#compileRoute(route));
    const revisionFilters = queue === undefined ? NONE : this.#revisionFilters(queue);
    if (policy === EMPTY_POLICY && revisionFilters.length === 0) return NO_FILTERS;
    const filters = policy.routeFilters.concat(policy.targetFilters.get(target) ?? NONE, revisionFilters);
    return filters.length === 0 ? NO_FILTERS : { filters, routeFilterCount: policy.routeFilters.length };
  }

  #compileRoute(route: Route): Policy {
    const routeFilters = this.#registry.route.flatMap((compile) => compile(route) ?? []);
    const targetFilters = new Map<Target, Filter[]>();
    for (const target of route.targets) {
      const filters = this.#registry.target.flatMap((compile) => compile(target, route) ?? []);
      if (filters.length > 0) targetFilters.set(target, filters);
    }
    const policy = routeFilters.length + targetFilters.size === 0 ? EMPTY_POLICY : { routeFilters, targetFilters };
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
