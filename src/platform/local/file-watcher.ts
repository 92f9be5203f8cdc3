import { type FSWatcher, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { isManifestName, stampOf } from "../../manifest/files/read.ts";
import { type Clock, sleep } from "../../model/clock.ts";

const PERIOD_MS = 250;
/** A look at many files takes longer, and should still use only a small share of the time. */
const PERIOD_MS_A_FILE = 2;
const FILES_AT_ONCE = 500;
/** An editor may save in several steps, so files must stay as they are for this long before they are read. */
const SETTLE_MS = 100;

/** The stamp of each file. */
type Look = Map<string, string | undefined>;

/**
 * Notices edited, new, replaced and deleted files. It polls, because change events miss too much: a symbolic link's
 * target, a replaced folder, a volume shared with a container or a virtual machine. Many files are polled seldom, and
 * then an event brings the next look forward.
 */
export class FileWatcher {
  readonly #list: () => Promise<readonly string[]>;
  readonly #clock: Clock;
  readonly #onFault: (error: unknown) => void;
  #seen: Look = new Map();
  #lookAtMs = 0;
  #listeners: FSWatcher[] = [];
  /** A listener failed or could not be set up. Polling still finds every change, and the next look tries again. */
  #listenerLost = false;
  #cancel: (() => void) | undefined;
  #stopped = false;

  constructor(list: () => Promise<readonly string[]>, clock: Clock, onFault: (error: unknown) => void) {
    this.#onFault = onFault;
    this.#list = list;
    this.#clock = clock;
  }

  /** Call before the first reading of the files, so that no later change is missed. */
  async mark(): Promise<void> {
    this.#accept(await this.#look());
  }

  /** Calls back each period, unless the files are in the middle of a change. */
  watch(onLook: (changed: boolean) => Promise<void>): void {
    if (this.#stopped) return;
    this.#cancel = this.#clock.after(PERIOD_MS, async () => {
      await this.#poll(onLook).catch(this.#onFault);
      this.watch(onLook);
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#cancel?.();
    this.#listen();
  }

  async #poll(onLook: (changed: boolean) => Promise<void>): Promise<void> {
    const due = this.#clock.nowMs() >= this.#lookAtMs;
    const found = due ? await this.#look() : this.#seen;
    const changed = !Bun.deepEquals(found, this.#seen);
    if ((changed && !(await this.#staysAt(found))) || this.#stopped) return;
    if (changed) this.#accept(found);
    else if (due && this.#listenerLost) this.#listen();
    await onLook(changed);
  }

  #accept(found: Look): void {
    this.#seen = found;
    this.#listen();
    // A change may have come before the listeners did.
    this.#lookAtMs = 0;
  }

  #listen(): void {
    const files = !this.#stopped && this.#seen.size * PERIOD_MS_A_FILE > PERIOD_MS ? [...this.#seen.keys()] : [];
    const lose = (): void => {
      this.#listenerLost = true;
    };
    this.#listenerLost = false;
    for (const listener of this.#listeners) listener.close();
    this.#listeners = [...Map.groupBy(files, dirname)].flatMap(([folder, own]) => {
      const names = new Set(own.map((file) => basename(file)));
      const hear = (_: string, name: string | null): void => {
        if (!name || names.has(name) || isManifestName(name)) this.#lookAtMs = 0;
      };
      try {
        return watch(folder, { persistent: false }, hear).on("error", lose);
      } catch {
        // The folder is gone, or the system allows no more listeners.
        lose();
        return [];
      }
    });
  }

  async #staysAt(found: Look): Promise<boolean> {
    await sleep(this.#clock, SETTLE_MS);
    const stays = Bun.deepEquals(found, await this.#look());
    if (!stays) this.#lookAtMs = 0;
    return stays;
  }

  async #look(): Promise<Look> {
    this.#lookAtMs = this.#clock.nowMs() + this.#seen.size * PERIOD_MS_A_FILE;
    const found: Look = new Map();
    for (const file of await this.#list()) {
      found.set(file, stampOf(file));
      if (found.size % FILES_AT_ONCE === 0) await sleep(this.#clock, 0);
    }
    return found;
  }
}
