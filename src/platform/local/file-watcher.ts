import { type FSWatcher, statSync, watch } from "node:fs";
import { dirname, join } from "node:path";
import { isManifestName, stampOf } from "../../manifest/files/read.ts";
import { type Clock, sleep } from "../../model/clock.ts";

const PERIOD_MS = 250;
/** The time between scans grows with the number of files, so that scanning takes only a small share of the CPU. */
const PERIOD_MS_PER_FILE = 2;
/**
 * A scan of more files than this leaves so much garbage that the runtime collects its whole heap, which costs ten times
 * as much as the scan. While change events work, each further file therefore adds more time.
 */
const MANY_FILES = 5_000;
const PERIOD_MS_PER_FURTHER_FILE = 20;
const FILES_AT_ONCE = 500;
/** An editor may save in several steps, so files must stay as they are for this long before they are read. */
const SETTLE_MS = 100;

/** For each file, a stamp that changes whenever the file does. */
type Stamps = Map<string, string | undefined>;

interface Changes {
  /** The files that are new or edited. */
  stamps: Stamps;
  gone: string[];
}

/**
 * Notices edited, new, replaced and deleted files. It polls, because change events miss too much: a symbolic link's
 * target, a replaced folder, a volume shared with a container or a virtual machine. When there are many files, scans
 * are far apart, so change events are used as well, to say which files to look at in between.
 */
export class FileWatcher {
  readonly #list: () => Promise<readonly string[]>;
  readonly #clock: Clock;
  readonly #onFault: (error: unknown) => void;
  readonly #seen: Stamps = new Map();
  /** The files that events have named since the last poll. */
  #touched = new Set<string>();
  #scannedAtMs = Number.NEGATIVE_INFINITY;
  readonly #watchers = new Map<string, FSWatcher>();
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
    this.#accept(await this.#scan("all"), true);
  }

  /** The file's stamp as of the last change that was reported. */
  stampOf(file: string): string | undefined {
    return this.#seen.get(file);
  }

  /** Makes the next poll look at every file. */
  scanSoon(): void {
    this.#scannedAtMs = Number.NEGATIVE_INFINITY;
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
    const due = this.#clock.nowMs() >= this.#scannedAtMs + this.#scanPeriodMs();
    const touched = this.#touched;
    this.#touched = new Set();
    const changes = await this.#scan(due ? "all" : touched);
    const changed = changes.stamps.size + changes.gone.length > 0;
    if ((changed && !(await this.#hasSettled(changes, due ? "all" : touched))) || this.#stopped) return;
    if (changed) this.#accept(changes, due);
    else if (due && this.#watcherLost) this.#resetWatchers();
    await onPoll(changed);
  }

  #scanPeriodMs(): number {
    const further = this.#watcherLost ? 0 : Math.max(0, this.#seen.size - MANY_FILES);
    return this.#seen.size * PERIOD_MS_PER_FILE + further * PERIOD_MS_PER_FURTHER_FILE;
  }

  #accept({ stamps, gone }: Changes, scannedAll: boolean): void {
    for (const file of gone) this.#seen.delete(file);
    for (const [file, stamp] of stamps) this.#seen.set(file, stamp);
    // A folder that has lost a file may have been replaced, and its watcher would then hear nothing.
    if (!scannedAll && gone.length === 0 && stamps.keys().every((file) => this.#watchers.has(dirname(file)))) return;
    this.#resetWatchers();
    // A file may have changed before the new watchers were set up, so scan again at the next poll.
    this.scanSoon();
  }

  #resetWatchers(): void {
    const wanted = !this.#stopped && this.#seen.size * PERIOD_MS_PER_FILE > PERIOD_MS;
    const lose = (): void => {
      this.#watcherLost = true;
    };
    this.#watcherLost = false;
    for (const watcher of this.#watchers.values()) watcher.close();
    this.#watchers.clear();
    for (const folder of new Set(wanted ? this.#seen.keys().map((file) => dirname(file)) : [])) {
      try {
        const watcher = watch(folder, { persistent: false }, (_, name) => this.#heard(folder, name));
        this.#watchers.set(folder, watcher.on("error", lose));
      } catch {
        // The folder is gone, or the system allows no more watchers.
        lose();
      }
    }
  }

  #heard(folder: string, name: string | null): void {
    if (!name) {
      this.scanSoon();
      return;
    }
    // A file that was named on the command line keeps the spelling that it had there, such as ./app.yaml.
    for (const file of [join(folder, name), `${folder}/${name}`]) if (this.#seen.has(file)) this.#touched.add(file);
    if (isManifestName(name)) this.#touched.add(join(folder, name));
    // A new folder has no watcher yet, and Kubernetes updates a mounted ConfigMap by replacing a link to a folder.
    else if (isFolder(join(folder, name))) this.scanSoon();
  }

  async #hasSettled(changes: Changes, which: Set<string> | "all"): Promise<boolean> {
    await sleep(this.#clock, SETTLE_MS);
    const stays = Bun.deepEquals(changes, await this.#scan(which === "all" ? which : which.union(this.#touched)));
    if (stays) return true;
    if (which === "all") this.scanSoon();
    else this.#touched = this.#touched.union(which);
    return false;
  }

  /** Looks at these files. Folders are listed too, unless each of them is known and still there. */
  async #scan(which: Set<string> | "all"): Promise<Changes> {
    if (which === "all") this.#scannedAtMs = this.#clock.nowMs();
    const lists = which === "all" || which.values().some((file) => !this.#seen.has(file) || !stampOf(file));
    const files = new Set(lists ? await this.#list() : which);
    const stamps: Stamps = new Map();
    let count = 0;
    for (const file of files) {
      const isNew = !this.#seen.has(file);
      if (!isNew && which !== "all" && !which.has(file)) continue;
      const stamp = stampOf(file);
      if (isNew || stamp !== this.#seen.get(file)) stamps.set(file, stamp);
      if (++count % FILES_AT_ONCE === 0) await sleep(this.#clock, 0);
    }
    return { stamps, gone: lists ? [...this.#seen.keys().filter((file) => !files.has(file))] : [] };
  }
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
