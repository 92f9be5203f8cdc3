import { type FSWatcher, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { isManifestName, stampOf } from "../../manifest/files/read.ts";
import { type Clock, sleep } from "../../model/clock.ts";

const PERIOD_MS = 250;
/** The time between scans grows with the number of files, so that scanning takes only a small share of the CPU. */
const PERIOD_MS_PER_FILE = 2;
const FILES_AT_ONCE = 500;
/** An editor may save in several steps, so files must stay as they are for this long before they are read. */
const SETTLE_MS = 100;

/** For each file, a stamp that changes whenever the file does. */
type Scan = Map<string, string | undefined>;

/**
 * Notices edited, new, replaced and deleted files. It polls, because change events miss too much: a symbolic link's
 * target, a replaced folder, a volume shared with a container or a virtual machine. When there are many files, scans
 * are far apart, so change events are used as well, to bring the next scan forward.
 */
export class FileWatcher {
  readonly #list: () => Promise<readonly string[]>;
  readonly #clock: Clock;
  readonly #onFault: (error: unknown) => void;
  #seen: Scan = new Map();
  #scanAtMs = 0;
  #watchers: FSWatcher[] = [];
  /**
   * An `fs.watch` failed or could not be set up. Polling still finds every change, and the next scan sets it up again.
   */
  #watcherLost = false;
  #cancel: (() => void) | undefined;
  #stopped = false;

  constructor(list: () => Promise<readonly string[]>, clock: Clock, onFault: (error: unknown) => void) {
    this.#onFault = onFault;
    this.#list = list;
    this.#clock = clock;
  }

  /** Call before the first reading of the files, so that no later change is missed. */
  async mark(): Promise<void> {
    this.#accept(await this.#scan());
  }

  /** Calls back each period, unless the files are in the middle of a change. */
  watch(onPoll: (changed: boolean) => Promise<void>): void {
    if (this.#stopped) return;
    this.#cancel = this.#clock.after(PERIOD_MS, async () => {
      await this.#poll(onPoll).catch(this.#onFault);
      this.watch(onPoll);
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#cancel?.();
    this.#resetWatchers();
  }

  async #poll(onPoll: (changed: boolean) => Promise<void>): Promise<void> {
    const due = this.#clock.nowMs() >= this.#scanAtMs;
    const found = due ? await this.#scan() : this.#seen;
    const changed = !Bun.deepEquals(found, this.#seen);
    if ((changed && !(await this.#hasSettled(found))) || this.#stopped) return;
    if (changed) this.#accept(found);
    else if (due && this.#watcherLost) this.#resetWatchers();
    await onPoll(changed);
  }

  #accept(found: Scan): void {
    this.#seen = found;
    this.#resetWatchers();
    // A file may have changed before the new watchers were set up, so scan again at the next poll.
    this.#scanAtMs = 0;
  }

  #resetWatchers(): void {
    const files = !this.#stopped && this.#seen.size * PERIOD_MS_PER_FILE > PERIOD_MS ? [...this.#seen.keys()] : [];
    const lose = (): void => {
      this.#watcherLost = true;
    };
    this.#watcherLost = false;
    for (const watcher of this.#watchers) watcher.close();
    this.#watchers = [...Map.groupBy(files, dirname)].flatMap(([folder, own]) => {
      const names = new Set(own.map((file) => basename(file)));
      const onEvent = (_: string, name: string | null): void => {
        if (!name || names.has(name) || isManifestName(name)) this.#scanAtMs = 0;
      };
      try {
        return watch(folder, { persistent: false }, onEvent).on("error", lose);
      } catch {
        // The folder is gone, or the system allows no more watchers.
        lose();
        return [];
      }
    });
  }

  async #hasSettled(found: Scan): Promise<boolean> {
    await sleep(this.#clock, SETTLE_MS);
    const stays = Bun.deepEquals(found, await this.#scan());
    if (!stays) this.#scanAtMs = 0;
    return stays;
  }

  async #scan(): Promise<Scan> {
    this.#scanAtMs = this.#clock.nowMs() + this.#seen.size * PERIOD_MS_PER_FILE;
    const found: Scan = new Map();
    for (const file of await this.#list()) {
      found.set(file, stampOf(file));
      if (found.size % FILES_AT_ONCE === 0) await sleep(this.#clock, 0);
    }
    return found;
  }
}
