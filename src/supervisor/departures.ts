import { backoffMs, type Clock } from "../model/clock.ts";
import type { RevisionShare } from "../model/peers.ts";
import type { Workload, WorkloadState } from "../model/platform.ts";
import type { Fleet } from "./fleet.ts";
import type { Member } from "./member.ts";

/** The API server ends every call within this time, so a deletion that has not shown by then is not on its way. */
const LONGEST_DELETION_MS = 60_000;
/** A write by a leader that we no longer hear may still be on its way, so its drains are not questioned at once. */
const FOREIGN_WRITE_MS = 1_000;
const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 1_000;

export interface DeparturesHost {
  clock: Clock;
  fleet: Fleet;
  workload(): Workload;
  /** The platform cannot be asked whether instances stay. */
  cannotAsk(error: unknown): void;
  changed(): void;
}

interface Departure {
  /** The drain that emptied it. Replicas pass it on, and it tells a new departure from one that is settled. */
  token: string;
  askFromMs: number;
  /** Since when the scale has had room for it again. */
  wantedAtMs?: number;
}

/**
 * The instances that a lower scale has given up. The platform may take seconds to delete one, and a higher scale does
 * not call the deletion back. So each gets no request until it is gone, or until there is evidence that it stays.
 */
export class Departures {
  nextCheckAtMs = Number.POSITIVE_INFINITY;

  readonly #host: DeparturesHost;
  readonly #departures = new Map<Member, Departure>();
  /** The tokens of departures that ended with the instance staying, which a slower replica may still report. */
  readonly #settled = new WeakMap<Member, Set<string>>();
  #replicas = Number.POSITIVE_INFINITY;
  #asking = false;
  #failing = false;
  #refusals = 0;
  #askAtMs = 0;

  constructor(host: DeparturesHost) {
    this.#host = host;
  }

  /** Whether any of them has yet to start terminating. */
  get pending(): boolean {
    return this.#pending().length > 0;
  }

  /** For the other replicas. Terminating instances are included, because their watches may be behind ours. */
  get tokens(): RevisionShare["leaving"] {
    if (this.#departures.size === 0) return undefined;
    return Object.fromEntries([...this.#departures].map(([{ instance }, { token }]) => [instance.id, token]));
  }

  tokenOf(member: Member): string | undefined {
    return this.#departures.get(member)?.token;
  }

  add(members: Iterable<Member>, askFromMs: number): void {
    for (const member of members) {
      const token = member.drainToken ?? `${member.instance.id}@${this.#host.clock.nowMs()}`;
      this.#departures.set(member, { token, askFromMs });
    }
  }

  /** The roles have changed, so we may never hear whether the drains that were under way ended in a write. */
  assumeDrainsWritten(nowMs: number): void {
    const drained = [...this.#host.fleet.members.values()].filter(
      (member) => member.drainToken !== undefined && member.slot.inFlight === 0 && !this.#departures.has(member),
    );
    this.add(drained, nowMs + FOREIGN_WRITE_MS);
  }

  /**
   * Takes in what the platform and the other replicas show. Call it before drains are chosen. `shrinking` is true while
   * our own write of a lower scale is unanswered.
   */
  update(state: WorkloadState | undefined, shares: readonly RevisionShare[], shrinking: boolean, nowMs: number): void {
    const { members } = this.#host.fleet;
    this.nextCheckAtMs = Number.POSITIVE_INFINITY;
    for (const member of this.#departures.keys()) {
      if (members.get(member.instance.id) !== member) this.#departures.delete(member);
    }
    if (!state) return;
    const live = this.#host.fleet.live();
    for (const { leaving } of shares) if (leaving) this.#adopt(leaving, nowMs);
    this.#addSurplus(live, state, nowMs);

    const pending = this.#pending();
    // A rollout runs more instances than the scale, so their number does not show whether there is room.
    const hasRoom = live.length - pending.length < state.replicas || (state.rollingOut && state.replicas > 0);
    const wanted = hasRoom && !shrinking;
    for (const [member, departure] of pending) {
      departure.wantedAtMs = wanted ? (departure.wantedAtMs ?? nowMs) : undefined;
      if (this.#reached((departure.wantedAtMs ?? Infinity) + LONGEST_DELETION_MS, nowMs)) this.#settle(member);
    }
    if (wanted && this.pending) this.#ask(nowMs);
    else {
      this.#refusals = 0;
      this.#failing = false;
    }
  }

  #pending(): [Member, Departure][] {
    return [...this.#departures].filter(([{ instance }]) => !instance.terminating);
  }

  #adopt(leaving: Record<string, string>, nowMs: number): void {
    for (const [id, token] of Object.entries(leaving)) {
      const member = this.#host.fleet.members.get(id);
      if (!member || this.#departures.has(member) || this.#settled.get(member)?.has(token)) continue;
      this.#departures.set(member, { token, askFromMs: nowMs });
    }
  }

  /**
   * Something else may have lowered the scale, or we did before a restart. A surplus alone does not show that, because
   * news of new instances can overtake news of the higher scale. At zero that is ruled out only once they run.
   */
  #addSurplus(live: Member[], { replicas, rollingOut }: WorkloadState, nowMs: number): void {
    const lowered = replicas < this.#replicas;
    this.#replicas = replicas;
    if (live.length <= replicas || !(replicas === 0 || (lowered && !rollingOut))) return;
    const draining = live.filter((member) => member.drainToken !== undefined).map(({ instance }) => instance.id);
    const surplus = replicas > 0 ? this.#host.workload().wouldRemove(live.length - replicas, draining) : undefined;
    const isNew = (member: Member): boolean => !this.#departures.has(member) && (lowered || member.instance.running);
    this.add(live.filter((member) => surplus?.includes(member.instance.id) ?? true).filter(isNew), nowMs);
  }

  #ask(nowMs: number): void {
    const asked = this.#pending();
    const dueAtMs = Math.max(this.#askAtMs, ...asked.map(([, { askFromMs }]) => askFromMs));
    if (this.#asking || !this.#reached(dueAtMs, nowMs)) return;
    const ids = asked.map(([{ instance }]) => instance.id);
    const answer = this.#host.workload().keeps?.(ids) ?? Promise.resolve(ids);
    this.#asking = true;
    void answer
      .catch((error): string[] => {
        if (!this.#failing) this.#host.cannotAsk(error);
        this.#failing = true;
        return [];
      })
      .then((kept) => {
        this.#asking = false;
        if (kept.length < ids.length)
          this.#askAtMs = this.#host.clock.nowMs() + backoffMs(this.#refusals++, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
        // The answer says nothing about an instance that has been given up again since the question.
        for (const [member, then] of asked) {
          if (kept.includes(member.instance.id) && this.#departures.get(member) === then) this.#settle(member);
        }
        this.#host.changed();
      });
  }

  #settle(member: Member): void {
    const settled = this.#settled.get(member) ?? new Set();
    this.#settled.set(member, settled.add(this.tokenOf(member) ?? ""));
    this.#departures.delete(member);
    member.drainToken = undefined;
  }

  #reached(atMs: number, nowMs: number): boolean {
    if (nowMs < atMs) this.nextCheckAtMs = Math.min(this.nextCheckAtMs, atMs);
    return nowMs >= atMs;
  }
}
