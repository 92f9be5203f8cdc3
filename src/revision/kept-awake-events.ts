import { guard } from "../model/faults.ts";
import { formatKeptAwake, KEPT_AWAKE, type KeptAwake } from "../model/status/kept-awake.ts";
import { isScaled, type RevisionStatus } from "../model/workload/revision.ts";
import { Alarm } from "./alarm.ts";
import type { Revision, RevisionContext } from "./revision.ts";

const LOOK_EVERY_MS = 500;
/** One ready instance can replace another with no change of the status, so the instances are read this often anyway. */
const READ_INSTANCES_EVERY_MS = 5_000;
/** The API server deletes an Event after an hour, by default. */
const REPEAT_EVERY_MS = 600_000;
/** An Event's time is in whole seconds, and `rouse wake` must be able to tell which answer is the newest. */
const LEAST_GAP_MS = 1_000;

interface Followed {
  seen?: { status: RevisionStatus; atMs: number };
  recorded?: KeptAwake & { atMs: number };
}

/** Records the Events that `rouse wake` waits for. Its timer runs only while `awake-until` holds for some revision. */
export class KeptAwakeEvents {
  readonly #context: RevisionContext;
  readonly #alarm: Alarm;
  readonly #followed = new Map<Revision, Followed>();

  constructor(context: RevisionContext) {
    this.#context = context;
    this.#alarm = new Alarm(context.clock, () => {
      for (const revision of this.#followed.keys())
        guard(
          () => this.follow(revision),
          (error) => context.faults.report("step", error, revision.ref),
        );
    });
  }

  /** Call when the revision's spec has changed. */
  follow(revision: Revision): void {
    const { clock, peers } = this.#context;
    const { spec } = revision;
    const { awakeUntilMs = 0 } = spec;
    if (awakeUntilMs <= clock.wallMs() || !spec.routed || !isScaled(spec)) {
      this.forget(revision);
      return;
    }
    const followed = (peers.leading() && this.#followed.get(revision)) || {};
    this.#followed.set(revision, followed);
    this.#alarm.bringForward(clock.nowMs() + LOOK_EVERY_MS);
    if (peers.leading()) this.#record(revision, followed, awakeUntilMs);
  }

  forget(revision: Revision): void {
    this.#followed.delete(revision);
    if (this.#followed.size === 0) this.#alarm.set(Number.POSITIVE_INFINITY);
  }

  #record(revision: Revision, followed: Followed, untilMs: number): void {
    const nowMs = this.#context.clock.nowMs();
    const { status, spec, unreadyDependency: dependency } = revision;
    const { seen, recorded } = followed;
    const sameTime = recorded?.untilMs === untilMs;
    if (sameTime && nowMs < recorded.atMs + LEAST_GAP_MS) return;
    const same = sameTime && recorded.dependency?.message === dependency?.message;
    if (same && seen?.status === status && nowMs < seen.atMs + READ_INSTANCES_EVERY_MS) return;
    followed.seen = { status, atMs: nowMs };

    const instances = status.activity === "active" && !dependency ? revision.report().instances : [];
    const serving = instances
      .filter(({ state }) => state === "ready")
      .map(({ name, restarts }) => ({ name, restarts }));
    // The same instance is named for as long as it serves, so that scaling under load makes no Events.
    const ready = serving.find(({ name }) => name === recorded?.ready?.name) ?? serving[0];
    if (same && Bun.deepEquals(ready, recorded.ready) && nowMs < recorded.atMs + REPEAT_EVERY_MS) return;
    followed.recorded = { untilMs, ready, dependency, atMs: nowMs };
    const message = formatKeptAwake(followed.recorded);
    this.#context.record({ about: spec.ref, uid: spec.uid, type: "Normal", reason: KEPT_AWAKE, message });
  }
}
