import type { Clock } from "../model/clock.ts";
import type { Logger } from "../model/logger.ts";
import { type ObjectKey, type ObjectRef, parseKey } from "../model/object.ts";
import type { Records } from "../model/records.ts";
import { inSlices } from "../model/util/slices.ts";
import type { SavingsReport, WorkloadFilter } from "../model/workload/savings.ts";
import { Account } from "./account.ts";
import { fullSizeOf, type Usage } from "./rate.ts";
import { parseRecord, parseUptime } from "./record.ts";
import { Uptime } from "./uptime.ts";

/** The one record among the savings that is not a workload's. */
export const UPTIME_KEY = "uptime";

export interface LedgerOptions {
  clock: Clock;
  logger: Logger;
  records: Records;
  exists(ref: ObjectRef): boolean;
}

/**
 * Counts what each workload saves. Every replica counts what it sees, and takes the leader's records as they are stored.
 * Nothing runs between the changes of a workload: its totals are worked out when they are asked for.
 */
export class Ledger {
  readonly #options: LedgerOptions;
  readonly #accounts = new Map<ObjectKey, Account>();
  /** Present while counting. Before that, a Knative Service may have only some of its revisions. */
  #uptime: Uptime | undefined;
  #started = false;
  #warned = false;

  constructor(options: LedgerOptions) {
    this.#options = options;
  }

  /** Call once the records are loaded and the revisions that exist have had their first step. */
  async start(): Promise<void> {
    const { clock, records } = this.#options;
    const uptime = new Uptime(clock);
    this.#uptime = uptime;
    records.subscribe("savings", (key) => this.#stored(key, uptime));
    this.#stored(UPTIME_KEY, uptime);
    for await (const keys of records.keys("savings")) for (const key of keys) this.#stored(key, uptime);
    for await (const accounts of this.#slices()) for (const account of accounts) account.update(uptime);
    records.beforeWrite(() => this.#store(uptime));
    this.#started = true;
  }

  stop(): void {
    this.#uptime = undefined;
  }

  /** One revision of the workload took up `before`, and now takes up `after`. Either is absent if it comes or goes. */
  replace(workload: ObjectKey, before: Usage | undefined, after: Usage | undefined): void {
    const uptime = this.#uptime;
    const known = this.#accounts.get(workload);
    const account = known ?? new Account(workload);
    this.#accounts.set(workload, account);
    // While `start` runs, it may not have come to this account yet.
    const record = uptime && !(known && this.#started) && this.#read(workload, parseRecord);
    if (record) account.adopt(uptime, record);
    account.revisions = account.revisions.filter((usage) => usage !== before).concat(after ?? []);
    if (uptime) account.update(uptime);
    if (account.revisions.length === 0) this.#close(account);
  }

  async reports(wanted: WorkloadFilter = () => true): Promise<SavingsReport[]> {
    const uptime = this.#uptime;
    const reports: SavingsReport[] = [];
    if (!uptime || !this.#started) return reports;
    for await (const accounts of this.#slices()) {
      for (const account of accounts) {
        const ref = this.#refOf(account.key);
        if (wanted(ref)) reports.push({ ...ref, ...account.read(uptime), fullSize: fullSizeOf(account.revisions) });
      }
    }
    return reports;
  }

  #slices(): AsyncIterable<Account[]> {
    return inSlices([...this.#accounts.values()]);
  }

  /** A Knative Service has a Configuration of the same name, which is what its revisions know. */
  #refOf(key: ObjectKey): ObjectRef {
    const ref = parseKey(key);
    const service = { ...ref, kind: "KnativeService" } as const;
    return ref.kind === "Configuration" && this.#options.exists(service) ? service : ref;
  }

  /** A workload that Rouse no longer scales keeps its record for as long as it exists. */
  #close(account: Account): void {
    const { records, exists } = this.#options;
    this.#accounts.delete(account.key);
    if (!this.#uptime) return;
    if (!exists(parseKey(account.key))) records.set("savings", account.key, undefined);
    else this.#write(account, this.#uptime);
  }

  #stored(key: ObjectKey, uptime: Uptime): void {
    if (key === UPTIME_KEY) {
      uptime.advanceTo(this.#read(key, parseUptime) ?? 0);
      return;
    }
    const record = this.#read(key, parseRecord);
    const account = this.#accounts.get(key);
    if (!record) {
      account?.lost(uptime);
      return;
    }
    // The uptime's own record may arrive later, or be lost.
    uptime.advanceTo(record.atSeconds);
    const taker = account ?? new Account(key);
    taker.adopt(uptime, record);
    taker.update(uptime);
    // Rouse has stopped scaling this workload since, so its interval must end.
    if (!account) this.#write(taker, uptime);
  }

  async #store(uptime: Uptime): Promise<void> {
    let saving = false;
    for await (const accounts of this.#slices()) {
      for (const account of accounts) {
        if (this.#accounts.get(account.key) === account) this.#write(account, uptime);
        saving ||= account.saving;
      }
    }
    if (saving && this.#writable(UPTIME_KEY, parseUptime))
      this.#options.records.set("savings", UPTIME_KEY, { version: 1, seconds: uptime.seconds });
  }

  #write(account: Account, uptime: Uptime): void {
    if (account.changed && this.#writable(account.key, parseRecord))
      this.#options.records.set("savings", account.key, account.settle(uptime));
  }

  /** A record that cannot be read may be a later release's, so it is left as it is. */
  #writable(key: ObjectKey, parse: (value: unknown) => unknown): boolean {
    return this.#options.records.get("savings", key) === undefined || this.#read(key, parse) !== undefined;
  }

  #read<T>(key: ObjectKey, parse: (value: unknown) => T | undefined): T | undefined {
    const value = this.#options.records.get("savings", key);
    if (value === undefined) return undefined;
    const parsed = parse(value);
    if (parsed === undefined && !this.#warned) {
      this.#warned = true;
      this.#options.logger.warn("cannot read a record of savings, so it is left as it is", { record: key });
    }
    return parsed;
  }
}
