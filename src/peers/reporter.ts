import type { Cancel, Clock } from "../model/clock.ts";
import type { RevisionShare } from "../model/peers.ts";
import type { WakeUp } from "../model/workload/wake-up.ts";
import { DeltaMap } from "./delta-map.ts";
import { HEARTBEAT_MS, type PeerState, type Report } from "./protocol.ts";

/** A new replica learns the latest wake-up of this many revisions. */
const SHARED_WAKE_UPS = 5_000;
/** Checking thousands at once would stall the peer, and nothing waits for them, so they are spread over reports. */
const WAKE_UPS_A_REPORT = 100;
const WAKE_UPS_PAUSE_MS = 20;

interface ReporterOwner {
  clock: Clock;
  state(): PeerState;
  send(json: string): void;
}

/** Holds what this replica tells the others, and sends what has changed: with the heartbeat, or sooner when asked. */
export class Reporter {
  readonly shares = new DeltaMap<RevisionShare>();
  readonly routes = new DeltaMap<string>();
  readonly wakeUps = new DeltaMap<WakeUp>(SHARED_WAKE_UPS);
  readonly #owner: ReporterOwner;
  #dueAtMs = Number.POSITIVE_INFINITY;
  #cancel: Cancel | undefined;
  #stopped = false;

  constructor(owner: ReporterOwner) {
    this.#owner = owner;
  }

  /** The first report on a new connection. The wake-ups follow it. */
  snapshot(): string {
    this.wakeUps.resend();
    if (this.wakeUps.hasChanges) this.sendWithin(WAKE_UPS_PAUSE_MS);
    return this.#report({ shares: this.shares.all(), routes: this.routes.all() });
  }

  /** Brings the next report forward if need be. Each report schedules the next, which makes the heartbeat. */
  sendWithin(delayMs: number): void {
    const { clock } = this.#owner;
    if (this.#stopped || clock.nowMs() + delayMs >= this.#dueAtMs) return;
    this.#dueAtMs = clock.nowMs() + delayMs;
    this.#cancel?.();
    this.#cancel = clock.after(delayMs, () => {
      this.#dueAtMs = Number.POSITIVE_INFINITY;
      this.sendWithin(HEARTBEAT_MS);
      this.#sendChanges();
      if (this.wakeUps.hasChanges) this.sendWithin(WAKE_UPS_PAUSE_MS);
    });
  }

  /** Sends one last report. */
  stop(): void {
    this.#stopped = true;
    this.#cancel?.();
    this.#sendChanges();
  }

  #sendChanges(): void {
    const wakeUps = this.wakeUps.hasChanges ? this.wakeUps.takeChanges(WAKE_UPS_A_REPORT) : undefined;
    this.#owner.send(this.#report({ shares: this.shares.takeChanges(), routes: this.routes.takeChanges(), wakeUps }));
  }

  #report(entries: Omit<Report, "standing">): string {
    return JSON.stringify({ standing: this.#owner.state(), ...entries } satisfies Report);
  }
}
