import { backoffMs } from "../model/clock.ts";

/** Something else set the scale, and we are about to set it back. */
export interface ScaleConflict {
  theirs: number;
  ours: number;
}

/** A conflict this long ago no longer slows us. */
const FORGET_CONFLICT_MS = 600_000;
/** The longest that a write waits out a conflict: waking serves held requests, while shrinking only saves money. */
const LONGEST_HOLD_MS = { wake: 1_000, grow: 15_000, shrink: 300_000 };
const FIRST_HOLD_MS = 5_000;
/** How long before a foreign write from zero a request may have been, for that write to pass as a peer's wake-up. */
const PEER_WAKE_MS = 5_000;

/** Spaces out scale writes after failures, and when an HPA or a GitOps tool keeps writing the scale too. */
export class WritePacing {
  #known: number | undefined;
  #writing: number | undefined;
  /** The scale of a write that failed, and may have taken effect all the same. */
  #doubtful: number | undefined;
  #foreign: { atMs: number; from: number } | undefined;
  #conflicts = 0;
  #conflictAtMs = 0;
  #failures = 0;
  #retryAtMs = 0;
  #wroteAtMs = Number.NEGATIVE_INFINITY;

  get busy(): boolean {
    return this.#writing !== undefined;
  }

  /** Whether a write of this scale is unanswered, or failed and may yet show. */
  mayHaveWritten(replicas: number): boolean {
    return this.#writing === replicas || this.#doubtful === replicas;
  }

  /** Takes the platform's scale, and returns what it was before if someone else has changed it. */
  observe(replicas: number, nowMs: number): number | undefined {
    const before = this.#known;
    this.#known = replicas;
    if (before === undefined || before === replicas || replicas === this.#writing) return undefined;
    if (replicas !== this.#doubtful) this.#foreign = { atMs: nowMs, from: before };
    this.#doubtful = undefined;
    return before;
  }

  /** While another replica leads, its writes are no conflict. */
  excuseForeignWrites(): void {
    this.#foreign = undefined;
  }

  /** The earliest time for a write from one scale to another. */
  notBeforeMs(from: number, to: number): number {
    if (!this.#foreign || this.#conflicts === 0 || this.#foreign.atMs - this.#conflictAtMs > FORGET_CONFLICT_MS) {
      return this.#retryAtMs;
    }
    const longestMs = LONGEST_HOLD_MS[to < from ? "shrink" : from === 0 ? "wake" : "grow"];
    return Math.max(this.#retryAtMs, this.#wroteAtMs + backoffMs(this.#conflicts, FIRST_HOLD_MS, longestMs));
  }

  /** Notes a write as begun, and returns the conflict if it undoes someone else's. */
  begin(from: number, to: number, peerActiveAtMs: number, nowMs: number): ScaleConflict | undefined {
    const foreign = this.#foreign;
    this.#foreign = undefined;
    this.#writing = to;
    this.#wroteAtMs = nowMs;
    if (!foreign || (foreign.from === 0 && peerActiveAtMs >= foreign.atMs - PEER_WAKE_MS)) return undefined;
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
