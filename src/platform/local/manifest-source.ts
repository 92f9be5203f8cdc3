import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type Diagnostic, formatDiagnostic } from "../../manifest/diagnostic.ts";
import { isTransient, listFiles, readText, STANDARD_INPUT } from "../../manifest/files/read.ts";
import { describeFindings } from "../../manifest/findings.ts";
import type { KnativeService } from "../../manifest/knative.ts";
import {
  type CleanFiles,
  type FoundService,
  type LoadOptions,
  loadManifests,
  type Manifests,
} from "../../manifest/load.ts";
import { validateUpdate } from "../../manifest/validate.ts";
import { backoffMs, type Clock } from "../../model/clock.ts";
import type { Faults } from "../../model/faults.ts";
import type { Logger } from "../../model/logger.ts";
import type { Secret } from "../../model/object.ts";
import type { PlanSettings } from "../../model/plan.ts";
import type { FileMistake } from "../../model/platform.ts";
import { UserError } from "../../model/util/errors.ts";
import { changedNames, versionsOf } from "./changes.ts";
import { FileWatcher } from "./file-watcher.ts";
import { ServedObjects, type Words } from "./served-objects.ts";

export type ManifestSettings = Pick<PlanSettings, "progressDeadlineMs" | "probeStrategies">;

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5_000;

type Options = ManifestSettings & { clock: Clock; logger: Logger; faults: Faults };
type OnObjects = (services: KnativeService[], secrets: Secret[]) => Promise<void>;

/** The Services and Secrets in some files and folders, now and after each edit. A file with a mistake keeps what it last held. */
export class ManifestSource {
  /** Those that the latest reading found. */
  mistakes: FileMistake[] = [];
  readonly #paths: readonly string[];
  /** Standard input and pipes can be read only once. */
  readonly #streams: readonly string[];
  readonly #watched: readonly string[];
  readonly #options: Options;
  readonly #watcher: FileWatcher;
  readonly #served: ServedObjects<KnativeService>;
  readonly #servedSecrets: ServedObjects<Secret>;
  /** What the watcher last found at each path. */
  readonly #listed = new Map<string, Promise<string[]>>();
  #services: FoundService[] = [];
  #secrets: Manifests["secrets"] = [];
  #clean: CleanFiles | undefined;
  /** The words in the files that have mistakes. A Service whose name is among them may have been moved there. */
  #wordsInInvalidFiles = wordsIn([]);
  /** The warnings and errors that have been logged, so that a reload does not repeat them. */
  #warned = new Set<string>();
  #refused = new Set<string>();
  /** The latest reading missed something for a reason that may pass, such as a lack of descriptors. */
  #incomplete = false;
  /** Set until the present contents of the files have been read and applied in full. */
  #retry: { atMs: number; failures: number } | undefined;

  constructor(paths: readonly string[], options: Options) {
    const { clock, logger, faults } = options;
    this.#paths = paths;
    this.#streams = paths.filter(isStream);
    this.#watched = paths.filter((path) => !isStream(path));
    this.#options = options;
    this.#served = new ServedObjects(clock, logger, "service");
    this.#servedSecrets = new ServedObjects(clock, logger, "secret");
    const list = async (): Promise<string[]> => {
      for (const path of this.#watched) this.#listed.set(path, listFiles(path));
      return (await Promise.all([...this.#listed].map(([path, files]) => files.catch(() => [path])))).flat();
    };
    this.#watcher = new FileWatcher(list, clock, (error) => faults.report("watch", error));
  }

  /** Rejects with a `UserError` if the files have any mistake at the start. */
  async start(onObjects: OnObjects): Promise<void> {
    if (this.#paths.length === 0) return onObjects([], []);
    await this.#watcher.mark();
    const errors = await this.#load(this.#paths, [], this.#watchersListing());
    if (errors.length > 0) throw new UserError(errors.map(formatDiagnostic).join("\n"));
    if (this.#services.length === 0)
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
    const secrets = this.#secrets.map(({ secret }) => secret);
    const results = [
      this.#served.follow(
        this.#services.map(({ service }) => service),
        this.#wordsInInvalidFiles,
      ),
      this.#servedSecrets.follow(secrets, this.#wordsInInvalidFiles),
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
    if (this.#incomplete) for (const objects of served) objects.restartRemovalDelay();
    const changed = this.#follow() === "changed";
    // It may also have moved to where no event tells of it, such as a new folder.
    if (edited && served.some((objects) => objects.removalPending)) this.#watcher.scanSoon();
    if (changed && reading) logger.info("manifests reloaded");
    if (changed || retrying) await onObjects(this.#served.documents, this.#servedSecrets.documents);
    if (!this.#incomplete) this.#retry = undefined;
  }

  async #reload(listing: LoadOptions["listing"]): Promise<void> {
    const errors = await this.#load(this.#watched, this.#streams, listing);
    this.mistakes = errors.map((error) => ({ file: error.file, message: formatDiagnostic(error) }));
    for (const { message } of this.mistakes) this.#refuse(message);
    const texts = await Promise.all([...new Set(errors.map(({ file }) => file))].map((file) => this.#textOf(file)));
    this.#wordsInInvalidFiles = wordsIn(texts);
  }

  /** The watcher has just looked at the files, and with many thousands a second look would delay the edit. */
  #watchersListing(): LoadOptions["listing"] {
    return {
      listFiles: (path) => this.#listed.get(path) ?? listFiles(path),
      stampOf: (file) => this.#watcher.stampOf(file),
    };
  }

  async #load(
    paths: readonly string[],
    skipped: readonly string[],
    listing: LoadOptions["listing"],
  ): Promise<Diagnostic[]> {
    const { progressDeadlineMs, probeStrategies } = this.#options;
    const prepare: LoadOptions["prepare"] = (service, file) => resolveWorkingDirs(service, this.#folderOf(file));
    const options = { progressDeadlineMs, probeStrategies, standalone: true, prepare, listing };
    const loaded = await loadManifests(paths, options, this.#clean);
    this.#clean = loaded.clean;
    this.#incomplete = loaded.incomplete;
    const errors = [...loaded.errors, ...(await this.#emptiedFiles(loaded)), ...this.#invalidUpdates(loaded.services)];
    const kept = new Set([...skipped, ...errors.map(({ file }) => file)].map((path) => resolve(path)));
    const isKept = (file: string): boolean => kept.size > 0 && isWithin(kept, file);

    const next = loaded.services.filter(({ file }) => !isKept(file));
    const old = this.#services.filter(({ file }) => isKept(file));
    this.#services = old.length === 0 ? next : inOrderOf(loaded.files, [...next, ...old]);
    this.#secrets = [
      ...this.#secrets.filter(({ file }) => isKept(file)),
      ...loaded.secrets.filter(({ file }) => !isKept(file)),
    ];
    this.#warn(loaded.warnings);
    return errors;
  }

  /**
   * An error for each file that held Services and now holds no manifest at all, as while `generate > service.yaml`
   * runs. The error keeps those Services from being removed.
   */
  async #emptiedFiles({ withoutServices, foreign, errors: known }: Manifests): Promise<Diagnostic[]> {
    const errors: Diagnostic[] = [];
    const candidates = new Set(withoutServices).difference(new Set(known.map(({ file }) => resolve(file))));
    for (const file of new Set(this.#services.map(({ file }) => file).filter((file) => candidates.has(file)))) {
      const text = await this.#textOf(file);
      const empty = text?.trim() === "";
      if (text === undefined) errors.push({ file, message: "the file could not be read again" });
      else if (empty || foreign.includes(file)) {
        const state = empty ? "is empty" : "has no apiVersion";
        errors.push({ file, message: `the file ${state}; to remove its Services, delete it` });
      }
    }
    return errors;
  }

  #invalidUpdates(found: readonly FoundService[]): Diagnostic[] {
    const { documents } = this.#served;
    if (documents.length === 0) return [];
    const names = changedNames(
      documents,
      found.map(({ service }) => service),
    );
    const earlier = versionsOf(documents, names);
    return found
      .filter(({ service }) => names.has(service.metadata.name))
      .flatMap(({ service, file, name }) => {
        const errors = (earlier.get(name) ?? []).flatMap((old) => validateUpdate(old, service).errors);
        return errors.length > 0 ? [{ file, message: describeFindings(errors.slice(0, 1)) }] : [];
      });
  }

  /** Returns nothing if the file cannot be read. */
  #textOf(file: string): Promise<string | undefined> {
    return readText(file).catch((error): undefined => {
      this.#incomplete ||= isTransient(error);
    });
  }

  #folderOf(file: string): string {
    return this.#streams.some((stream) => resolve(stream) === file) ? "." : dirname(file);
  }

  #refuse(detail: string): void {
    if (!this.#refused.has(detail)) this.#options.logger.error("edit not applied", { detail });
    this.#refused.add(detail);
  }

  #warn(warnings: readonly Diagnostic[]): void {
    const lines = new Set(warnings.map(formatDiagnostic));
    for (const detail of lines.difference(this.#warned)) this.#options.logger.warn("manifest warning", { detail });
    this.#warned = lines;
  }
}

function isStream(path: string): boolean {
  try {
    return path === STANDARD_INPUT || statSync(path).isFIFO();
  } catch {
    // `loadManifests` will report why the path cannot be read.
    return false;
  }
}

/** They are collected only when an object is missing, because a large file has millions. */
function wordsIn(texts: readonly (string | undefined)[]): Words {
  let words: Set<string> | undefined;
  return {
    has(word) {
      words ??= new Set(texts.flatMap((text) => text?.match(/[\w-]+/g) ?? []));
      return words.has(word);
    },
  };
}

/** Whether the file is one of these absolute paths, or lies below one. */
function isWithin(paths: ReadonlySet<string>, file: string): boolean {
  const folder = dirname(file);
  return paths.has(file) || (folder !== file && isWithin(paths, folder));
}

/** Services of any other file, such as a pipe that was read at the start, come last. */
function inOrderOf(files: readonly string[], services: readonly FoundService[]): FoundService[] {
  const byFile = Map.groupBy(services, ({ file }) => file);
  return [...new Set([...files, ...byFile.keys()])].flatMap((file) => byFile.get(file) ?? []);
}

function resolveWorkingDirs(service: KnativeService, folder: string): void {
  const { containers, initContainers = [] } = service.spec.template.spec;
  for (const container of [...containers, ...initContainers]) {
    container.workingDir = resolve(folder, container.workingDir ?? ".");
  }
}
