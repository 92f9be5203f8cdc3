import type { Phase } from "../autoscaler/phase.ts";
import type { InstanceSnapshot } from "../autoscaler/snapshot.ts";
import type { InstanceView, Observation } from "../backend/step.ts";
import type { RevisionShare } from "../model/peers.ts";
import { Departures } from "./departures.ts";
import type { ScaleLoopOwner } from "./owner.ts";

/** A former leader's write may still be on its way, so the platform is not asked about its drains for this long. */
const FOREIGN_WRITE_MS = 1_000;

/**
 * The instances that get no new requests, because a scale-down is emptying them or has given them up. Each drain has
 * a token, which the other replicas send back once they have no request left on the instance. A new drain gets a new
 * token, so that a late acknowledgement of an earlier one does not count.
 */
export class Drains {
  readonly #owner: ScaleLoopOwner;
  /** Made for the first instance, since a sleeper may never have one. */
  #made: Departures | undefined;
  #tokens = new Map<string, string>();
  #replicas = Number.POSITIVE_INFINITY;

  constructor(owner: ScaleLoopOwner) {
    this.#owner = owner;
  }

  /** The instances that have been given up, for the other replicas. */
  get leaving(): RevisionShare["leaving"] {
    return this.#made?.tokens;
  }

  deletionsPending(seen: Observation): boolean {
    return this.#made !== undefined && this.#made.pending(seen).length > 0;
  }

  /** A lower scale has been written, or may have been, so the platform may delete these instances at any time. */
  gaveUp(instanceIds: readonly string[], askFromMs = this.#owner.clock.nowMs()): void {
    for (const id of instanceIds) this.#departures.add(id, this.#tokenFor(id), askFromMs);
  }

  /** The roles have changed, so this replica may never hear whether the drains under way ended in a write. */
  assumeWritten(instances: ReadonlyMap<string, InstanceView>): void {
    const emptied = [...this.#tokens.keys()].filter(
      (id) => instances.get(id)?.inFlight === 0 && this.#departures.tokenOf(id) === undefined,
    );
    this.gaveUp(emptied, this.#owner.clock.nowMs() + FOREIGN_WRITE_MS);
  }

  /** Takes what the platform and the peers show. `shrinking` is true while a write that gives up instances is open. */
  observe(seen: Observation, phase: Phase, shrinking: boolean): void {
    if (!this.#made && seen.instances.size === 0) {
      this.#replicas = seen.state?.replicas ?? this.#replicas;
      return;
    }
    this.#departures.sync(seen);
    if (!seen.state) return;
    const { replicas, rollingOut } = seen.state;
    const live = liveIn(seen);
    const lowered = replicas < this.#replicas;
    this.#replicas = replicas;

    // Something else may have lowered the scale, or this replica did before a restart. A surplus alone does not show
    // that, because news of new instances can overtake news of the higher scale. For a sleeper that is ruled out once
    // the instances run.
    if (phase === "asleep") this.#giveUpOnce(idsOf(live.filter(({ instance }) => lowered || instance.running)));
    else if (lowered && !rollingOut && live.length > replicas) {
      const draining = idsOf(live).filter((id) => this.#tokens.has(id));
      this.#giveUpOnce(seen.workload.wouldRemove(live.length - replicas, draining));
    }

    // A rollout runs more instances than the scale, so their number does not show whether there is room.
    const hasRoom =
      live.length - this.#departures.pending(seen).length < replicas || (rollingOut && phase !== "asleep");
    this.#departures.reclaim(seen, hasRoom && !shrinking);
  }

  /** The instances that are not terminating, in the order in which a lower scale would remove them. */
  removalOrder(seen: Observation, peerCount: number): InstanceSnapshot[] {
    if (seen.instances.size === 0) return [];
    // Unready instances go first, then those that cannot grow, and then the least busy. Of two that are as busy, one
    // that is draining goes on doing so.
    const cost = ({ instance, ready, load }: InstanceView): number => {
      if (!ready || instance.cannotGrow) return ready ? -1 : -2;
      return 2 * load + (this.#tokens.has(instance.id) ? 0 : 1);
    };
    const preferred = idsOf(liveIn(seen).sort((one, other) => cost(one) - cost(other)));
    return seen.workload.wouldRemove(preferred.length, preferred).flatMap((id) => {
      const view = seen.instances.get(id);
      if (!view) return [];
      const token = this.#departures.tokenOf(id) ?? this.#tokens.get(id) ?? "";
      const acknowledgements = seen.shares.filter(({ drained }) => drained?.includes(token)).length;
      const drained = view.inFlight === 0 && acknowledgements >= peerCount;
      return { id, ready: view.ready, drained, cannotGrow: view.instance.cannotGrow !== undefined };
    });
  }

  /** Sets the drains to those that this replica has `decided` on, those of the leader, and the departures. */
  assign(
    { instances }: Observation,
    decided: readonly string[],
    leaders: RevisionShare["draining"],
  ): ReadonlyMap<string, string> {
    const tokens = new Map<string, string>();
    const own = new Set(decided);
    for (const id of instances.keys()) {
      const token = leaders?.[id] ?? this.#departures.tokenOf(id) ?? (own.has(id) ? this.#tokenFor(id) : undefined);
      if (token !== undefined) tokens.set(id, token);
    }
    this.#tokens = tokens;
    return tokens;
  }

  get #departures(): Departures {
    this.#made ??= new Departures(this.#owner, (id) => this.#tokens.delete(id));
    return this.#made;
  }

  #giveUpOnce(instanceIds: readonly string[]): void {
    this.gaveUp(instanceIds.filter((id) => this.#departures.tokenOf(id) === undefined));
  }

  #tokenFor(instanceId: string): string {
    return this.#tokens.get(instanceId) ?? `${instanceId}@${this.#owner.clock.nowMs()}`;
  }
}

function liveIn({ instances }: Observation): InstanceView[] {
  return [...instances.values()].filter(({ instance }) => !instance.terminating);
}

function idsOf(views: readonly InstanceView[]): string[] {
  return views.map(({ instance }) => instance.id);
}
