import { stat } from "node:fs/promises";
import { type Clock, sleep } from "../../model/clock.ts";

const MIN_PERIOD_MS = 250;
const MAX_PERIOD_MS = 2_000;
/** A look at many files takes longer, and should still use only a small share of the time. */
const PERIODS_PER_LOOK = 50;
/** An editor may save in several steps, so files must stay as they are for this long before they are read. */
const SETTLE_MS = 100;

/**
 * Notices edited, new, replaced and deleted files. It polls, because change events miss too much: a symbolic link's
 * target, a replaced folder, a volume shared with a container or a virtual machine.
 */
export class FileWatcher {
  readonly #list: () => Promise<readonly string[]>;
  readonly #clock: Clock;
  #seen: string | undefined;
  #cancel: (() => void) | undefined;
  #stopped = false;

  constructor(list: () => Promise<readonly string[]>, clock: Clock) {
    this.#list = list;
    this.#clock = clock;
  }

  /** Call before the first reading of the files, so that no later change is missed. */
  async mark(): Promise<void> {
    this.#seen = await this.#look();
  }

  /** Calls back after each look that finds the files at rest. */
  watch(onLook: (changed: boolean) => Promise<void>, periodMs = MIN_PERIOD_MS): void {
    if (this.#stopped) return;
    this.#cancel = this.#clock.after(periodMs, async () => {
      const startedAtMs = this.#clock.nowMs();
      const found = await this.#look();
      const nextPeriodMs = (this.#clock.nowMs() - startedAtMs) * PERIODS_PER_LOOK;
      const changed = found !== this.#seen;
      if ((!changed || (await this.#staysAt(found))) && !this.#stopped) {
        this.#seen = found;
        await onLook(changed);
      }
      this.watch(onLook, Math.min(MAX_PERIOD_MS, Math.max(MIN_PERIOD_MS, nextPeriodMs)));
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#cancel?.();
  }

  async #staysAt(found: string): Promise<boolean> {
    await sleep(this.#clock, SETTLE_MS);
    return found === (await this.#look());
  }

  async #look(): Promise<string> {
    const marks = (await this.#list()).map(async (file) => {
      const found = await stat(file).catch(() => undefined);
      return [file, found?.ino, found?.size, found?.mtimeMs, found?.ctimeMs].join(" ");
    });
    return (await Promise.all(marks)).join("\n");
  }
}
