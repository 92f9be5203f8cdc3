import type { Floor } from "../autoscaler/floor.ts";
import type { ScaleWrite } from "../autoscaler/next-move.ts";
import type { Snapshot } from "../autoscaler/snapshot.ts";
import { keyOf } from "../model/object.ts";
import type { Peers } from "../model/peers.ts";
import type { StartProgress, WakeCause, Waker, WakeUp } from "../model/workload/wake-up.ts";

const KEPT = 10;
/** Replicas see one wake-up at slightly different times, by clocks of their own. The shortest idle window is 6 s. */
const SAME_WAKE_UP_MS = 3_000;

/** When replicas name different causes for one wake-up, the one that is earlier here says more. */
const KINDS: (WakeCause["kind"] | undefined)[] = [
  "request",
  "connection",
  "command",
  "schedule",
  "dependent",
  "prediction",
  "other",
  undefined,
];

/** A revision's recent wake-ups, each with its cause and how long it took, as all replicas together know them. */
export class WakeUps {
  /** Oldest first. An entry is replaced and never changed, so a changed one is another object. */
  readonly recent: WakeUp[] = [];
  /** At the previous step. A `new` revision has no workload yet, and its first start is no wake-up. */
  #before: "unknown" | "new" | "asleep" | "awake" = "unknown";
  #request: WakeCause | undefined;
  /** Why this replica wants the revision awake, besides a request. */
  #other: WakeCause | undefined;
  /** The start that is under way. */
  #began: { nowMs: number; wallMs: number } | undefined;
  #firstStartMs: number | undefined;

  constructor(readonly peers: Pick<Peers, "wakeUps" | "publishWakeUp">) {}

  get progress(): StartProgress {
    const times = this.recent.flatMap(({ readyAfterMs }) => readyAfterMs ?? []).sort((one, other) => one - other);
    return { beganAtMs: this.#began?.nowMs, usualMs: times[Math.floor(times.length / 2)] ?? this.#firstStartMs };
  }

  /** A request has found no instance. The first such request is the cause of the wake-up that follows. */
  requestWaits(request: Waker): void {
    this.#request ??= request.wakeCause?.();
  }

  /** Each replica passes on what it hears too, so the latest wake-up outlives a rolling restart of the gateway. */
  step(now: Snapshot, floors: readonly Floor[], write: ScaleWrite | undefined): void {
    const key = keyOf(now.spec.ref);
    const before = this.recent.at(-1);
    this.#follow(now, floors, write);
    for (const theirs of this.peers.wakeUps(key)) this.#merge(theirs);
    const latest = this.recent.at(-1);
    if (latest !== before && now.role !== "observer") this.peers.publishWakeUp(key, latest);
  }

  #follow(now: Snapshot, floors: readonly Floor[], write: ScaleWrite | undefined): void {
    const { nowMs, wallMs, phase, role, health, load, writes } = now;
    const idle = nowMs >= load.idleAtMs;
    const before = this.#before;
    if (phase === "asleep") {
      this.#before = role === "observer" ? "new" : "asleep";
      this.#began = undefined;
      const own: WakeCause | undefined = write && { kind: "other", reason: write.reason };
      if (!writes.busy) this.#other = floors.find(({ cause }) => cause)?.cause ?? own;
      if (idle) this.#request = undefined;
      return;
    }
    const woke =
      before === "asleep"
        ? { atMs: wallMs, cause: this.#request ?? floors.find(({ cause }) => cause)?.cause ?? this.#other }
        : undefined;
    if (woke) this.#merge(woke);
    if (before === "asleep" || before === "new") this.#began = { nowMs, wallMs };
    this.#before = "awake";
    if (woke || idle || phase === "serving") this.#request = undefined;
    if (phase !== "waking" || health.failure) this.#endStart(phase === "serving" ? nowMs : undefined);
  }

  /** Takes one replica's account of a wake-up. All replicas come to the same list, in whatever order they hear. */
  #merge(theirs: WakeUp): void {
    const ours = this.#near(theirs.atMs);
    if (!ours) {
      this.recent.push(theirs);
      this.recent.sort((one, other) => one.atMs - other.atMs).splice(0, Math.max(0, this.recent.length - KEPT));
      return;
    }
    const order = KINDS.indexOf(theirs.cause?.kind) - KINDS.indexOf(ours.cause?.kind) || theirs.atMs - ours.atMs;
    const [best, rest] = order < 0 ? [theirs, ours] : [ours, theirs];
    this.#replace(ours, { ...best, readyAfterMs: best.readyAfterMs ?? rest.readyAfterMs });
  }

  #near(atMs: number): WakeUp | undefined {
    return this.recent.findLast((known) => Math.abs(known.atMs - atMs) < SAME_WAKE_UP_MS);
  }

  #endStart(readyAtMs: number | undefined): void {
    const began = this.#began;
    this.#began = undefined;
    if (!began || readyAtMs === undefined) return;
    const readyAfterMs = readyAtMs - began.nowMs;
    const wakeUp = this.#near(began.wallMs);
    if (wakeUp) this.#replace(wakeUp, { ...wakeUp, readyAfterMs: wakeUp.readyAfterMs ?? readyAfterMs });
    else this.#firstStartMs = readyAfterMs;
  }

  #replace(known: WakeUp, better: WakeUp): void {
    if (!Bun.deepEquals(known, better)) this.recent[this.recent.indexOf(known)] = better;
  }
}
