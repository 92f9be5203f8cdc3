import { formatDiagnostic } from "../../manifest/diagnostic.ts";
import { listFiles } from "../../manifest/files/read.ts";
import type { KnativeService } from "../../manifest/knative.ts";
import type { LoadOptions } from "../../manifest/load.ts";
import { backoffMs, type Clock } from "../../model/clock.ts";
import type { Faults } from "../../model/faults.ts";
import type { Logger } from "../../model/logger.ts";
import type { Secret } from "../../model/object.ts";
import type { FileMistake } from "../../model/platform.ts";
import { UserError } from "../../model/util/errors.ts";
import { FileWatcher } from "./file-watcher.ts";
import { ManifestReader, type ManifestSettings } from "./manifest-reader.ts";
import { ServedObjects } from "./served-objects.ts";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5_000;

type Options = ManifestSettings & { clock: Clock; logger: Logger; faults: Faults };
type OnObjects = (services: KnativeService[], secrets: Secret[]) => Promise<void>;

/** Hands over the Services and Secrets in some files and folders, now and after each edit. */
export class ManifestSource {
  /** Those that the latest reading found. */
  mistakes: FileMistake[] = [];
  readonly #paths: readonly string[];
  readonly #options: Options;
  readonly #reader: ManifestReader;
  readonly #watcher: FileWatcher;
  readonly #served: ServedObjects<KnativeService>;
  readonly #servedSecrets: ServedObjects<Secret>;
  /** What the watcher last found at each path. */
  readonly #listed = new Map<string, Promise<string[]>>();
  /** The errors that have been logged, so that a retry does not repeat them. */
  #refused = new Set<string>();
  /** Set until the present contents of the files have been read and applied in full. */
  #retry: { atMs: number; failures: number } | undefined;

  constructor(paths: readonly string[], options: Options) {
    const { clock, logger, faults } = options;
    this.#paths = paths;
    this.#options = options;
    this.#served = new ServedObjects(clock, logger, "service");
    this.#servedSecrets = new ServedObjects(clock, logger, "secret");
    this.#reader = new ManifestReader(paths, this.#served, options);
    const list = async (): Promise<string[]> => {
      for (const path of this.#reader.rereadable) this.#listed.set(path, listFiles(path));
      return (await Promise.all([...this.#listed].map(([path, files]) => files.catch(() => [path])))).flat();
    };
    this.#watcher = new FileWatcher(list, clock, (error) => faults.report("watch", error));
  }

  /** Rejects with a `UserError` if the files have any mistake at the start. */
  async start(onObjects: OnObjects): Promise<void> {
    if (this.#paths.length === 0) return onObjects([], []);
    await this.#watcher.mark();
    const errors = await this.#reader.read(this.#watchersListing());
    if (errors.length > 0) throw new UserError(errors.map(formatDiagnostic).join("\n"));
    if (this.#reader.services.length === 0)
      this.#options.logger.warn("no Knative Service found yet", { paths: this.#paths.join(", ") });
    this.#follow();
    await onObjects(this.#served.documents, this.#servedSecrets.documents);

    this.#watcher.watch((edited) => this.#update(edited, onObjects));
  }

  get serviceCount(): number {
    return this.#served.documents.length;
  }

  stop(): void {
    this.#watcher.stop();
  }

  #follow(): "changed" | "same" {
    const { services, secrets, wordsInInvalidFiles } = this.#reader;
    const results = [
      this.#served.follow(services, wordsInInvalidFiles),
      this.#servedSecrets.follow(secrets, wordsInInvalidFiles),
    ];
    return results.includes("changed") ? "changed" : "same";
  }

  async #update(edited: boolean, onObjects: OnObjects): Promise<void> {
    const { clock, logger } = this.#options;
    const retrying = this.#retry !== undefined;
    const served = [this.#served, this.#servedSecrets];
    const removalPending = served.some((objects) => objects.removalPending);
    const due = edited || (this.#retry ? clock.nowMs() >= this.#retry.atMs : removalPending);
    if (!due) return;
    if (edited) this.#refused.clear();
    // Schedule the retry first, so that it also happens if the code below throws.
    const failures = this.#retry?.failures ?? 0;
    this.#retry = {
      atMs: clock.nowMs() + backoffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS),
      failures: failures + 1,
    };
    const reading = edited || retrying;
    if (reading) await this.#reload(retrying ? undefined : this.#watchersListing());
    // A Service that seems to be gone may have moved to the file that could not be read.
    if (this.#reader.incomplete) for (const objects of served) objects.restartRemovalDelay();
    const changed = this.#follow() === "changed";
    // It may also have moved to where no event tells of it, such as a new folder.
    if (edited && served.some((objects) => objects.removalPending)) this.#watcher.scanSoon();
    if (changed && reading) logger.info("manifests reloaded");
    if (changed || retrying) await onObjects(this.#served.documents, this.#servedSecrets.documents);
    if (!this.#reader.incomplete) this.#retry = undefined;
  }

  async #reload(listing: LoadOptions["listing"]): Promise<void> {
    const errors = await this.#reader.reread(listing);
    this.mistakes = errors.map((error) => ({ file: error.file, message: formatDiagnostic(error) }));
    for (const { message } of this.mistakes) this.#refuse(message);
  }

  /** The watcher has just looked at the files, and with many thousands a second look would delay the edit. */
  #watchersListing(): LoadOptions["listing"] {
    return {
      listFiles: (path) => this.#listed.get(path) ?? listFiles(path),
      stampOf: (file) => this.#watcher.stampOf(file),
    };
  }

  #refuse(detail: string): void {
    if (!this.#refused.has(detail)) this.#options.logger.error("edit not applied", { detail });
    this.#refused.add(detail);
  }
}
