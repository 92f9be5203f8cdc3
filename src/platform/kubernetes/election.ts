import type { Cancel } from "../../model/clock.ts";
import { guard } from "../../model/faults.ts";
import type { Labels } from "../../model/object.ts";
import { type Leadership, type LeaderTerm, NO_TERM } from "../../model/replica.ts";
import { messageOf } from "../../model/util/errors.ts";
import { type ApiClient, ApiError, hasStatus, unlessStatus } from "./api/client.ts";
import { LEASES, resourcePath } from "./api/paths.ts";
import { LEASE_NAME, RENEWAL_MS } from "./names.ts";

/** How long the others must see the Lease unchanged before they take it. */
const DURATION_SECONDS = 15;
/** The longest wait, whatever duration the Lease states. Else one stray write could leave nobody leading for years. */
const LONGEST_DURATION_SECONDS = 60;
/** The most that the API server stores in `leaseTransitions`. */
const LAST_TERM = 2 ** 31 - 1;
/**
 * How long after sending a renewal the leader may start writes. They have the rest of the Lease's duration to finish.
 */
const WRITE_MS = 10_000;
const CALL_TIMEOUT_MS = 4_000;

interface Lease {
  metadata: { name: string; resourceVersion?: string; labels?: Labels; annotations?: Labels };
  spec: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    leaseTransitions?: number;
    acquireTime?: string;
    renewTime?: string;
  };
}

export interface Candidate {
  /** The pod's name, `_`, and something that differs for each run. */
  identity: string;
  /** Whether this replica wants to lead. While false, the election gives up the Lease and does not take it. */
  wanted(): boolean;
  /** The latest term that any replica has reported. Terms must keep growing even if the Lease is deleted. */
  knownTerm(): number;
  /** The `Leadership` may have changed. Called after each poll, and when the right to write runs out. */
  changed(): void;
  /** What each write of the Lease adds to its annotations. */
  annotations?(): Labels;
  /** The last chance to write as the leader, before the Lease is given up. It must not take long. */
  releasing?(): Promise<void>;
  /** Reports an unexpected exception. The election goes on. */
  faulted(error: unknown): void;
}

/** Elects one leader with a Lease. Only this machine's own clock is used, so clocks need not agree. */
export class Election implements Leadership {
  leaderTerm: LeaderTerm = NO_TERM;
  leadingSinceMs: number | undefined;
  released = false;
  readonly #api: ApiClient;
  readonly #namespace: string;
  readonly #labels: Labels;
  readonly #candidate: Candidate;
  /** The Lease as it was last read or written. Absent if there is none. */
  #lease: Lease | undefined;
  /** When this replica may take the Lease from another holder, unless the Lease changes first. */
  #takeAtMs = 0;
  #writeUntilMs = 0;
  #polls = Promise.resolve();
  #cancelPoll: Cancel | undefined;
  #cancelDeadline: Cancel | undefined;
  #failing = false;
  #stopped = false;

  constructor(api: ApiClient, namespace: string, labels: Labels, candidate: Candidate) {
    this.#api = api;
    this.#namespace = namespace;
    this.#labels = labels;
    this.#candidate = candidate;
  }

  /** Reads the clock each time, so that the answer is right even just after the process was frozen. */
  leading(): boolean {
    return this.#api.clock.nowMs() < this.#writeUntilMs;
  }

  /** Looks at the Lease now, and from then on at intervals. */
  poll(): Promise<void> {
    this.#polls = this.#polls.then(() => this.#pollOnce());
    return this.#polls;
  }

  /** Gives up the Lease, if this replica has it. */
  stop(): Promise<void> {
    this.#stopped = true;
    return this.poll();
  }

  get #held(): boolean {
    return this.#lease?.spec.holderIdentity === this.#candidate.identity;
  }

  async #pollOnce(): Promise<void> {
    const { clock, logger } = this.#api;
    this.#cancelPoll?.();
    try {
      await this.#reconcile();
      this.#failing = false;
    } catch (error) {
      if (!(error instanceof ApiError)) this.#candidate.faulted(error);
      else if (!this.#failing) logger.warn("cannot read or renew the Lease", { error: messageOf(error) });
      this.#failing = true;
      // The leader is probably cut off too. Wait, so that it can renew first once the API server is back.
      this.#takeAtMs = Math.max(this.#takeAtMs, clock.nowMs() + 3 * RENEWAL_MS);
    }
    this.#notify();
    const untilFreeMs = this.#takeAtMs - clock.nowMs();
    const delayMs = untilFreeMs > 0 ? Math.min(RENEWAL_MS, untilFreeMs + 1) : RENEWAL_MS;
    if (!this.#stopped) this.#cancelPoll = clock.after(delayMs, () => this.poll());
  }

  #notify(): void {
    guard(
      () => this.#candidate.changed(),
      (error) => this.#candidate.faulted(error),
    );
  }

  async #reconcile(): Promise<void> {
    const wanted = !this.#stopped && this.#candidate.wanted();
    if (!this.#held && !this.#stopped) await this.#read();
    if (this.#held && !wanted) await this.#release();
    else if (wanted && (this.#held || this.#available())) await this.#claim();
  }

  #available(): boolean {
    const holder = this.#lease?.spec.holderIdentity;
    const pod = (identity: string): string | undefined => identity.split("_")[0];
    // There is nobody to wait for if the Lease was released, or if its holder is an earlier run of this same pod.
    if (this.#lease && (!holder || pod(holder) === pod(this.#candidate.identity))) return true;
    return this.#api.clock.nowMs() >= this.#takeAtMs;
  }

  async #read(): Promise<void> {
    const path = resourcePath(LEASES, this.#namespace, LEASE_NAME);
    this.#observe(await unlessStatus([404], this.#api.json<Lease>({ path, timeoutMs: CALL_TIMEOUT_MS })));
  }

  async #claim(): Promise<void> {
    const { clock } = this.#api;
    const sentAtMs = clock.nowMs();
    // The times in a Lease must be written with microseconds.
    const now = new Date(sentAtMs).toISOString().replace("Z", "000Z");
    const { leaseTransitions = -1, acquireTime } = this.#lease?.spec ?? {};
    const knownTerm = this.#candidate.knownTerm();
    const renewal = this.#held && leaseTransitions >= knownTerm;
    const written = await this.#write({
      holderIdentity: this.#candidate.identity,
      leaseDurationSeconds: DURATION_SECONDS,
      leaseTransitions: renewal ? leaseTransitions : Math.min(LAST_TERM, Math.max(leaseTransitions, knownTerm) + 1),
      acquireTime: renewal ? acquireTime : now,
      renewTime: now,
    });
    if (written) this.#leadUntil(sentAtMs + WRITE_MS);
  }

  async #release(): Promise<void> {
    await this.#candidate.releasing?.();
    this.#leadUntil(0);
    this.#notify();
    this.released = await this.#write({ ...this.#lease?.spec, holderIdentity: "" });
  }

  /** Returns false if someone else wrote the Lease first. */
  async #write(spec: Lease["spec"]): Promise<boolean> {
    const before: Lease["metadata"] = this.#lease?.metadata ?? { name: LEASE_NAME, labels: this.#labels };
    const metadata = { ...before, annotations: { ...before.annotations, ...this.#candidate.annotations?.() } };
    const method = this.#lease ? "PUT" : "POST";
    const path = resourcePath(LEASES, this.#namespace, this.#lease && LEASE_NAME);
    try {
      this.#observe(
        await this.#api.json<Lease>({ method, path, body: { metadata, spec }, timeoutMs: CALL_TIMEOUT_MS }),
      );
      return true;
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      await this.#read();
      return false;
    }
  }

  #observe(lease: Lease | undefined): void {
    const { holderIdentity, leaseTransitions = 0, leaseDurationSeconds = DURATION_SECONDS } = lease?.spec ?? {};
    // Any change to the Lease starts the wait again. If the Lease is deleted, its holder makes it again at once, and
    // the other replicas wait the usual 15 s.
    if (lease?.metadata.resourceVersion !== this.#lease?.metadata.resourceVersion) {
      const durationMs = Math.min(leaseDurationSeconds, LONGEST_DURATION_SECONDS) * 1_000;
      this.#takeAtMs = !lease && this.#held ? 0 : this.#api.clock.nowMs() + durationMs;
    }
    this.#lease = lease;
    if (!this.#held) this.#leadUntil(0);
    if (!holderIdentity) return;
    this.leaderTerm = { term: leaseTransitions, holder: holderIdentity };
    this.released = false;
  }

  #leadUntil(untilMs: number): void {
    const { clock } = this.#api;
    const wasLeading = this.leading();
    this.#writeUntilMs = untilMs;
    this.#cancelDeadline?.();
    if (!this.leading()) return;
    if (!wasLeading) this.leadingSinceMs = clock.nowMs();
    this.#cancelDeadline = clock.after(untilMs - clock.nowMs() + 1, () => this.#notify());
  }
}
