import { changeOf, type ScaleChange } from "../autoscaler/phase.ts";
import { backoffMs } from "../model/clock.ts";

/** Something else set the scale, and Rouse is about to set it back. */
export interface ScaleConflict {
  theirs: number;
  ours: number;
}

/** A conflict this long ago no longer slows the writes. */
const FORGET_CONFLICT_MS = 600_000;
/** The longest that a write waits out a conflict: waking serves held requests, while shrinking only saves money. */
const LONGEST_PAUSE_MS: Record<ScaleChange, number> = { wake: 1_000, grow: 15_000, shrink: 300_000 };
const FIRST_PAUSE_MS = 5_000;
/** Someone else's wake-up is taken for a peer's, and so for no conflict, if a peer had a request this shortly before. */
const PEER_WAKE_MS = 5_000;

/** Spaces out scale writes after failures, and when an HPA or a GitOps tool keeps writing the scale too. */
export class WritePacing {
  #known: number | undefined;
  #writing: number | undefined;
  /** The scale of a write that failed, and may have taken effect all the same. */
  #doubtful: number | undefined;
  /** The latest change by someone else, until a write of this replica's has followed it. */
  #foreign: { atMs: number; change: ScaleChange } | undefined;
  #conflicts = 0;
  #conflictAtMs = 0;
  #failures = 0;
  #retryAtMs = 0;
  #wroteAtMs = Number.NEGATIVE_INFINITY;

  mayHaveWritten(replicas: number): boolean {
    return this.#writing === replicas || this.#doubtful === replicas;
  }

  /** Takes the platform's scale, and returns how it has changed, unless that was the write in progress. */
  observe(replicas: number, nowMs: number): ScaleChange | undefined {
    const before = this.#known;
    this.#known = replicas;
    if (before === undefined || before === replicas || replicas === this.#writing) return undefined;
    const change = changeOf(before, replicas);
    if (replicas !== this.#doubtful) this.#foreign = { atMs: nowMs, change };
    this.#doubtful = undefined;
    return change;
  }

  /** Forgets the latest change by someone else. While another replica leads, its writes are no conflict. */
  resetConflicts(): void {
    this.#foreign = undefined;
  }

  /** The earliest time for each kind of write. */
  notBeforeMs(): Record<ScaleChange, number> {
    const foreign = this.#foreign;
    const contested = foreign && this.#conflicts > 0 && foreign.atMs - this.#conflictAtMs <= FORGET_CONFLICT_MS;
    const atMs = (change: ScaleChange): number => {
      if (!contested) return this.#retryAtMs;
      const pauseMs = backoffMs(this.#conflicts, FIRST_PAUSE_MS, LONGEST_PAUSE_MS[change]);
      return Math.max(this.#retryAtMs, this.#wroteAtMs + pauseMs);
    };
    return { wake: atMs("wake"), grow: atMs("grow"), shrink: atMs("shrink") };
  }

  /** Notes a write as begun, and returns the conflict if it undoes someone else's. */
  begin(from: number, to: number, peerActiveAtMs: number, nowMs: number): ScaleConflict | undefined {
    const foreign = this.#foreign;
    this.#foreign = undefined;
    this.#writing = to;
    this.#wroteAtMs = nowMs;
    if (!foreign || (foreign.change === "wake" && peerActiveAtMs >= foreign.atMs - PEER_WAKE_MS)) return undefined;
    this.#conflicts = nowMs - this.#conflictAtMs > FORGET_CONFLICT_MS ? 1 : this.#conflicts + 1;
    this.#conflictAtMs = nowMs;
    return { theirs: from, ours: to };
  }

  succeeded(): void {
    this.#known = this.#writing;
    this.#doubtful = undefined;
    this.#writing = undefined;
    this.#failures = 0;
  }

  /** The write was never sent, because it was no longer wanted. */
  calledOff(): void {
    this.#writing = undefined;
  }

  /** Returns how many writes in a row have failed. */
  failed(nowMs: number): number {
    this.#doubtful = this.#writing;
    this.#writing = undefined;
    this.#retryAtMs = nowMs + backoffMs(this.#failures, 25, 2_000);
    return ++this.#failures;
  }
}
