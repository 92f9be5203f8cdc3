import type { Problem } from "../model/condition.ts";
import { reachableFrom } from "../model/util/reachable.ts";
import { SetMap } from "../model/util/set-map.ts";
import type { DependencyLinks } from "../model/workload/dependency.ts";
import type { RevisionKey } from "../model/workload/revision.ts";

/** How much a revision needs its dependencies, from the least to the most. */
export const DEMANDS = [
  "none",
  /** It has instances, which are on their way out or are kept only for its own dependents. */
  "running",
  /** It stands by for a reason of its own, so a request may reach it at any moment. */
  "standby",
  /** It has a reason of its own to be awake. */
  "wanted",
  /** This replica holds a request for it or is growing it, and then wakes the dependencies even if it does not lead. */
  "waiting",
] as const;
export type Demand = (typeof DEMANDS)[number];

/** How a revision's own instances are doing, whatever its dependencies do. */
export interface Availability {
  /** `starting` has a deadline of its own, after which it is `failed`. */
  state: "asleep" | "starting" | "ready" | "failed";
  problem?: Problem;
  /** It has failed for a reason of its own and not recovered, even if it sleeps now or is being tried again. */
  hasFailed?: boolean;
  /** An instance that it is starting has exited. */
  hasExited?: boolean;
}

export interface Dependency extends Availability {
  key: RevisionKey;
  /** It depends in turn on the revision that asked. */
  inCycle: boolean;
}

export interface Dependent {
  key: RevisionKey;
  demand: Demand;
}

type Lookup = (key: RevisionKey) => { spec: DependencyLinks; changed(): void } | undefined;

const ASLEEP: Availability = { state: "asleep" };

/**
 * Which revisions depend on which, and what each last said of itself. Questions are answered over the whole chain, so
 * its far end starts in the same moment as its head. A revision with no dependency and no dependent is not in here.
 */
export class DependencyGraph {
  readonly #dependencies = new Map<RevisionKey, readonly RevisionKey[]>();
  readonly #dependents = new SetMap<RevisionKey, RevisionKey>();
  readonly #demands = new Map<RevisionKey, Demand>();
  readonly #availabilities = new Map<RevisionKey, Availability>();
  readonly #revisions: Lookup;

  constructor(revisions: Lookup) {
    this.#revisions = revisions;
  }

  includes(key: RevisionKey): boolean {
    return this.#dependencies.has(key) || this.#dependents.has(key);
  }

  setDependencies(key: RevisionKey, dependencies: readonly RevisionKey[] = []): void {
    const before = this.#dependencies.get(key) ?? [];
    if (Bun.deepEquals(before, dependencies)) return;
    const belowBefore = this.#below(key);
    for (const dependency of before) this.#dependents.delete(dependency, key);
    for (const dependency of dependencies) this.#dependents.add(dependency, key);
    if (dependencies.length > 0) this.#dependencies.set(key, dependencies);
    else this.#dependencies.delete(key);
    for (const other of [key, ...before]) if (!this.includes(other)) this.#forget(other);
    this.#step([...belowBefore, ...this.#below(key), ...this.#above(key)]);
  }

  /** The revision is gone. Its dependents go on naming it, and find it again if it comes back. */
  remove(key: RevisionKey): void {
    this.setDependencies(key);
    this.#forget(key);
    this.#step(this.#above(key));
  }

  /** Takes what a step has found, and asks for a step of each revision that this concerns. */
  report(key: RevisionKey, demand: Demand, availability: Availability): void {
    if (demand !== this.#demands.get(key)) {
      this.#demands.set(key, demand);
      this.#step(this.#below(key));
    }
    if (!Bun.deepEquals(availability, this.#availabilities.get(key))) {
      this.#availabilities.set(key, availability);
      // Many sleepers may share one database, and how it is doing means nothing to them.
      this.#step([...this.#above(key)].filter((other) => this.#demands.get(other) !== "none"));
    }
  }

  /** Everything that the revision's start waits for, nearest first. */
  dependenciesOf(key: RevisionKey, { configuration, canaries }: DependencyLinks): Dependency[] {
    if (!this.#dependencies.has(key)) return [];
    const above = this.#above(key);
    const awaited = reachableFrom(key, (from) => {
      const skipped = from === key ? canaries : this.#revisions(from)?.spec.canaries;
      return this.#dependencies.get(from)?.filter((other) => {
        const spec = this.#revisions(other)?.spec;
        return (
          spec && !skipped?.includes(other) && (configuration === undefined || spec.configuration !== configuration)
        );
      });
    });
    return [...awaited].map((other) => ({
      key: other,
      inCycle: above.has(other),
      ...(this.#availabilities.get(other) ?? ASLEEP),
    }));
  }

  /**
   * The dependent that needs the revision most. Within a cycle, a demand of `running` does not count, or the members
   * would keep each other awake for ever.
   */
  neediestDependentOf(key: RevisionKey): Dependent | undefined {
    if (!this.#dependents.has(key)) return undefined;
    const below = this.#below(key);
    let neediest: Dependent | undefined;
    for (const other of this.#above(key)) {
      const demand = this.#demands.get(other) ?? "none";
      if (demand === "running" && below.has(other)) continue;
      if (DEMANDS.indexOf(demand) > DEMANDS.indexOf(neediest?.demand ?? "none")) neediest = { key: other, demand };
    }
    return neediest;
  }

  #below(key: RevisionKey): Set<RevisionKey> {
    return reachableFrom(key, (from) => this.#dependencies.get(from));
  }

  #above(key: RevisionKey): Set<RevisionKey> {
    return reachableFrom(key, (from) => this.#dependents.get(from));
  }

  #forget(key: RevisionKey): void {
    this.#demands.delete(key);
    this.#availabilities.delete(key);
  }

  #step(keys: Iterable<RevisionKey>): void {
    for (const key of keys) this.#revisions(key)?.changed();
  }
}
