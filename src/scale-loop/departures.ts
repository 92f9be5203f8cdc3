import type { Observation } from "../backend/step.ts";
import { backoffMs } from "../model/clock.ts";
import type { RevisionShare } from "../model/peers.ts";
import { messageOf } from "../model/util/errors.ts";
import { SetMap } from "../model/util/set-map.ts";
import type { ScaleLoopOwner } from "./owner.ts";

/** The API server ends every call within this time, so a deletion that has not shown by then is not on its way. */
const LONGEST_DELETION_MS = 60_000;
const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 1_000;

interface Departure {
  /** The token of the drain that emptied the instance. A peer's late report of an earlier departure has another token. */
  token: string;
  /** The platform is not asked whether the instance stays before this time. */
  askFromMs: number;
  /** Since when the scale has had room for the instance again. */
  wantedAtMs?: number;
}

/**
 * The instances that a lower scale has given up. The platform may take seconds to delete one, and a higher scale does
 * not call the deletion back. So each gets no request until it is gone, or until there is evidence that it stays.
 */
export class Departures {
  readonly #owner: ScaleLoopOwner;
  readonly #stays: (instanceId: string) => void;
  readonly #byId = new Map<string, Departure>();
  /** By instance, the tokens of departures that ended with it staying. A slower replica may still report those. */
  readonly #settled = new SetMap<string, string>();
  #asking = false;
  #askFailing = false;
  #refusals = 0;
  #askAtMs = 0;

  /** `stays` is called for an instance that is not going to be deleted after all, and may serve again. */
  constructor(owner: ScaleLoopOwner, stays: (instanceId: string) => void) {
    this.#owner = owner;
    this.#stays = stays;
  }

  /** For the other replicas. Terminating instances are included, because a peer's watch may be behind this one's. */
  get tokens(): RevisionShare["leaving"] {
    if (this.#byId.size === 0) return undefined;
    return Object.fromEntries([...this.#byId].map(([id, { token }]) => [id, token]));
  }

  tokenOf(instanceId: string): string | undefined {
    return this.#byId.get(instanceId)?.token;
  }

  add(instanceId: string, token: string, askFromMs: number): void {
    this.#byId.set(instanceId, { token, askFromMs });
  }

  /** Forgets the instances that are gone, and takes over the departures that other replicas report. */
  sync({ instances, shares, time }: Observation): void {
    for (const id of this.#byId.keys()) if (!instances.has(id)) this.#byId.delete(id);
    for (const id of this.#settled.keys()) if (!instances.has(id)) this.#settled.deleteAll(id);
    for (const [id, token] of shares.flatMap(({ leaving }) => Object.entries(leaving ?? {}))) {
      if (instances.has(id) && !this.#byId.has(id) && !this.#settled.get(id).has(token))
        this.add(id, token, time.nowMs);
    }
  }

  /** The departures whose instances have yet to start terminating. */
  pending({ instances }: Observation): [string, Departure][] {
    return [...this.#byId].filter(([id]) => !instances.get(id)?.instance.terminating);
  }

  /** Looks for evidence that the instances stay, while `wanted` says that the scale has room for them again. */
  reclaim(seen: Observation, wanted: boolean): void {
    const { time } = seen;
    for (const [id, departure] of this.pending(seen)) {
      departure.wantedAtMs = wanted ? (departure.wantedAtMs ?? time.nowMs) : undefined;
      if (time.reached((departure.wantedAtMs ?? Number.POSITIVE_INFINITY) + LONGEST_DELETION_MS)) this.#settle(id);
    }
    const pending = this.pending(seen);
    if (wanted && pending.length > 0) this.#ask(pending, seen);
    else {
      this.#refusals = 0;
      this.#askFailing = false;
    }
  }

  #ask(asked: [string, Departure][], { workload, time }: Observation): void {
    const { clock, changed } = this.#owner;
    const dueAtMs = Math.max(this.#askAtMs, ...asked.map(([, { askFromMs }]) => askFromMs));
    if (this.#asking || !time.reached(dueAtMs)) return;
    const ids = asked.map(([id]) => id);
    const answer = workload.keeps?.(ids) ?? Promise.resolve(ids);
    this.#asking = true;
    void answer
      .catch((error) => this.#cannotAsk(error))
      .then((kept) => {
        this.#asking = false;
        if (kept.length < ids.length)
          this.#askAtMs = clock.nowMs() + backoffMs(this.#refusals++, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
        // The answer says nothing about an instance that has been given up again since the question.
        for (const [id, then] of asked) if (kept.includes(id) && this.#byId.get(id) === then) this.#settle(id);
        changed();
      });
  }

  #cannotAsk(error: unknown): string[] {
    const summary = "cannot tell whether an instance survived a scale-down; it stays unused for up to a minute";
    if (!this.#askFailing) this.#owner.log.line("warn", summary, { error: messageOf(error) });
    this.#askFailing = true;
    return [];
  }

  #settle(instanceId: string): void {
    this.#settled.add(instanceId, this.tokenOf(instanceId) ?? "");
    this.#byId.delete(instanceId);
    this.#stays(instanceId);
  }
}
