import type { Cancel } from "../../model/clock.ts";
import { messageOf } from "../../model/errors.ts";
import { guard } from "../../model/faults.ts";
import type { Labels } from "../../model/object.ts";
import { type LeaderTerm, NO_TERM } from "../../model/replica.ts";
import { type ApiClient, ApiError, hasStatus } from "./api/client.ts";
import { resourcePath } from "./api/paths.ts";
import { LEASE_NAME } from "./names.ts";

const LEASES = { apiVersion: "coordination.k8s.io/v1", plural: "leases" };
/** How long the others must see the Lease unchanged before they take it. */
const DURATION_SECONDS = 15;
/** A Lease that claims to last longer is waited out for this long, or one stray write could leave nobody leading. */
const LONGEST_DURATION_SECONDS = 60;
/** The most that the API server stores in `leaseTransitions`. */
const LAST_TERM = 2 ** 31 - 1;
/** How long after a renewal was sent the leader may start writes. The rest of the duration lets them land. */
const WRITE_MS = 10_000;
const PERIOD_MS = 2_000;
const CALL_TIMEOUT_MS = 4_000;

interface Lease {
  metadata: { name: string; resourceVersion?: string; labels?: Labels };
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
  /** While false, it gives up the Lease and does not take it. */
  wanted(): boolean;
  /** The latest term heard of from anywhere, in case the Lease was deleted and has forgotten it. */
  knownTerm(): number;
  changed(): void;
  /** Takes an exception that nobody expected. The election goes on. */
  faulted(error: unknown): void;
}

/** Elects one leader with a Lease. Only this machine's own clock is used, so clocks need not agree. */
export class Election {
  reign: LeaderTerm = NO_TERM;
  /** This replica gave the Lease up, and nobody is known to have taken it. */
  released = false;
  readonly #api: ApiClient;
  readonly #namespace: string;
  readonly #labels: Labels;
  readonly #candidate: Candidate;
  /** As last read or written. Absent if there is none. */
  #lease: Lease | undefined;
  #takeAtMs = 0;
  #writeUntilMs = 0;
  #turns = Promise.resolve();
  #cancelTurn: Cancel | undefined;
  #cancelDeadline: Cancel | undefined;
  #failing = false;
  #stopped = false;

  constructor(api: ApiClient, namespace: string, labels: Labels, candidate: Candidate) {
    this.#api = api;
    this.#namespace = namespace;
    this.#labels = labels;
    this.#candidate = candidate;
  }

  /** Reads the clock each time, so that it is right at once after the process was frozen. */
  leading(): boolean {
    return this.#api.clock.nowMs() < this.#writeUntilMs;
  }

  /** Looks at the Lease now, and from then on at intervals. */
  poll(): Promise<void> {
    this.#turns = this.#turns.then(() => this.#turn());
    return this.#turns;
  }

  /** Gives up the Lease, if this replica has it. */
  stop(): Promise<void> {
    this.#stopped = true;
    return this.poll();
  }

  get #held(): boolean {
    return this.#lease?.spec.holderIdentity === this.#candidate.identity;
  }

  async #turn(): Promise<void> {
    const { clock, logger } = this.#api;
    this.#cancelTurn?.();
    try {
      await this.#act();
      this.#failing = false;
    } catch (error) {
      if (!(error instanceof ApiError)) this.#candidate.faulted(error);
      else if (!this.#failing) logger.warn("cannot read or renew the Lease", { error: messageOf(error) });
      this.#failing = true;
      // The leader was probably cut off too. Once the API is back, it gets the first chance.
      this.#takeAtMs = Math.max(this.#takeAtMs, clock.nowMs() + 3 * PERIOD_MS);
    }
    this.#announce();
    const untilFreeMs = this.#takeAtMs - clock.nowMs();
    const delayMs = untilFreeMs > 0 ? Math.min(PERIOD_MS, untilFreeMs + 1) : PERIOD_MS;
    if (!this.#stopped) this.#cancelTurn = clock.after(delayMs, () => this.poll());
  }

  #announce(): void {
    guard(
      () => this.#candidate.changed(),
      (error) => this.#candidate.faulted(error),
    );
  }

  async #act(): Promise<void> {
    const wanted = !this.#stopped && this.#candidate.wanted();
    if (!this.#held && !this.#stopped) await this.#read();
    if (this.#held && !wanted) await this.#release();
    else if (wanted && (this.#held || this.#free())) await this.#claim();
  }

  #free(): boolean {
    const holder = this.#lease?.spec.holderIdentity;
    const pod = (identity: string): string | undefined => identity.split("_")[0];
    // An earlier run of this very pod has certainly ended.
    if (this.#lease && (!holder || pod(holder) === pod(this.#candidate.identity))) return true;
    return this.#api.clock.nowMs() >= this.#takeAtMs;
  }

  async #read(): Promise<void> {
    const path = resourcePath(LEASES, this.#namespace, LEASE_NAME);
    const lease = await this.#api.json<Lease>({ path, timeoutMs: CALL_TIMEOUT_MS }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
    this.#observe(lease ?? undefined);
  }

  async #claim(): Promise<void> {
    const { clock } = this.#api;
    const sentAtMs = clock.nowMs();
    // The API wants microseconds.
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
    this.#leadUntil(0);
    this.#announce();
    this.released = await this.#write({ ...this.#lease?.spec, holderIdentity: "" });
  }

  /** False if someone else wrote first. */
  async #write(spec: Lease["spec"]): Promise<boolean> {
    const metadata = this.#lease?.metadata ?? { name: LEASE_NAME, labels: this.#labels };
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
    // A Lease that someone deleted is waited out like any other change, but by its holder.
    if (lease?.metadata.resourceVersion !== this.#lease?.metadata.resourceVersion) {
      const durationMs = Math.min(leaseDurationSeconds, LONGEST_DURATION_SECONDS) * 1_000;
      this.#takeAtMs = !lease && this.#held ? 0 : this.#api.clock.nowMs() + durationMs;
    }
    this.#lease = lease;
    if (!this.#held) this.#leadUntil(0);
    if (!holderIdentity) return;
    this.reign = { term: leaseTransitions, holder: holderIdentity };
    this.released = false;
  }

  #leadUntil(untilMs: number): void {
    const { clock } = this.#api;
    this.#writeUntilMs = untilMs;
    this.#cancelDeadline?.();
    if (this.leading()) this.#cancelDeadline = clock.after(untilMs - clock.nowMs() + 1, () => this.#announce());
  }
}
