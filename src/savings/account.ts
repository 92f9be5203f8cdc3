import type { ObjectKey } from "../model/object.ts";
import { type Savings, savingsFrom } from "../model/workload/savings.ts";
import { type Rate, rateOf, type Usage } from "./rate.ts";
import { EMPTY_RECORD, type SavingsRecord, savingsAt } from "./record.ts";
import type { Uptime } from "./uptime.ts";

const FAR_FUTURE_SECONDS = 1e12;

/** One workload's savings on this replica: the stored record, or what has become of it since. */
export class Account {
  revisions: Usage[] = [];
  /**
   * The record has changed since it was stored. Until it is stored again, its `atSeconds` is in `Uptime.localSeconds`,
   * because the shared uptime may jump ahead meanwhile.
   */
  changed = false;
  #record = EMPTY_RECORD;
  /** The latest answer. Prometheus would take a lower one, however slightly, for a counter that began again at zero. */
  #shown: Savings | undefined;

  constructor(readonly key: ObjectKey) {}

  get saving(): boolean {
    return this.#record.rate !== undefined;
  }

  read(uptime: Uptime): Savings {
    this.#shown = this.#savings(uptime);
    return this.#shown;
  }

  /** Begins a new interval if the revisions now save at another rate. */
  update(uptime: Uptime): void {
    const rate = rateOf(this.revisions);
    if (!Bun.deepEquals(rate, this.#record.rate)) this.#begin(uptime, rate);
  }

  /** Takes a stored record in place of this replica's own count, so that replicas do not drift apart. */
  adopt(uptime: Uptime, record: SavingsRecord): void {
    this.#record = record;
    this.changed = false;
    // If this replica has shown totals that the stored record will never reach, it must store them once it leads.
    const eventually = savingsAt(record, FAR_FUTURE_SECONDS);
    if (!Bun.deepEquals(this.#atLeastShown(eventually), eventually)) this.#begin(uptime, record.rate);
  }

  /** The record to store. */
  settle(uptime: Uptime): SavingsRecord {
    this.#record = this.#recordAt(uptime, uptime.seconds, this.#record.rate);
    this.changed = false;
    return this.#record;
  }

  /** The stored record is gone, so this count has to be stored again. */
  lost(uptime: Uptime): void {
    this.#begin(uptime, this.#record.rate);
  }

  #begin(uptime: Uptime, rate: Rate | undefined): void {
    this.#record = this.#recordAt(uptime, uptime.localSeconds, rate);
    this.changed = true;
  }

  #recordAt(uptime: Uptime, atSeconds: number, rate: Rate | undefined): SavingsRecord {
    return { version: 1, ...this.#savings(uptime), atSeconds, rate };
  }

  #savings(uptime: Uptime): Savings {
    return this.#atLeastShown(savingsAt(this.#record, this.changed ? uptime.localSeconds : uptime.seconds));
  }

  #atLeastShown(savings: Savings): Savings {
    const shown = this.#shown;
    return shown ? savingsFrom((name) => Math.max(savings[name], shown[name])) : savings;
  }
}
