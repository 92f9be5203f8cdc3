import { statSync } from "node:fs";
import { dirname, resolve, sep } from "node:path";
import { type Diagnostic, formatDiagnostic } from "../../manifest/diagnostic.ts";
import { isTransient, listFiles, readText, STANDARD_INPUT } from "../../manifest/files/read.ts";
import { describeFindings } from "../../manifest/findings.ts";
import type { KnativeService } from "../../manifest/knative.ts";
import { type CleanFiles, loadManifests, type Manifests, nameOf } from "../../manifest/load.ts";
import { validateUpdate } from "../../manifest/validate.ts";
import { backoffMs, type Clock } from "../../model/clock.ts";
import { UserError } from "../../model/errors.ts";
import type { Faults } from "../../model/faults.ts";
import type { Logger } from "../../model/logger.ts";
import type { Secret } from "../../model/object.ts";
import type { PlanSettings } from "../../model/plan.ts";
import type { FileMistake } from "../../model/platform.ts";
import { FileWatcher } from "./file-watcher.ts";
import { ServedObjects } from "./served-objects.ts";

export type ManifestSettings = Pick<PlanSettings, "progressDeadlineMs" | "probeStrategies">;

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5_000;

type Options = ManifestSettings & { clock: Clock; logger: Logger; faults: Faults };
type ServicesByFile = Map<string, KnativeService[]>;
type OnObjects = (services: KnativeService[], secrets: Secret[]) => void;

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
  /** Each Service with its working directories resolved. An unchanged one keeps its identity, so comparing is quick. */
  readonly #runnable = new WeakMap<KnativeService, KnativeService>();
  #services: ServicesByFile = new Map();
  #secrets: Manifests["secrets"] = [];
  #clean: CleanFiles | undefined;
  /** Every word in the files that have mistakes. A Service whose name is among them may have been moved there. */
  #wordsInInvalidFiles = new Set<string>();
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
    const list = async (): Promise<string[]> =>
      (await Promise.all(this.#watched.map((path) => listFiles(path).catch(() => [path])))).flat();
    this.#watcher = new FileWatcher(list, clock, (error) => faults.report("watch", error));
  }

  /** Rejects with a `UserError` if the files have any mistake at the start. */
  async start(onObjects: OnObjects): Promise<void> {
    if (this.#paths.length === 0) return onObjects([], []);
    await this.#watcher.mark();
    const errors = await this.#load(this.#paths, []);
    if (errors.length > 0) throw new UserError(errors.map(formatDiagnostic).join("\n"));
    if (this.#services.size === 0)
      this.#options.logger.warn("no Knative Service found yet", { paths: this.#paths.join(", ") });
    this.#follow();
    onObjects(this.#served.documents, this.#servedSecrets.documents);

    this.#watcher.watch((edited) => this.#update(edited, onObjects));
  }

  stop(): void {
    this.#watcher.stop();
  }

  #follow(): "changed" | "same" {
    const secrets = this.#secrets.map(({ secret }) => secret);
    const results = [
      this.#served.follow([...this.#services.values()].flat(), this.#wordsInInvalidFiles),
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
    if (reading) await this.#reload();
    // A Service that seems to be gone may have moved to the file that could not be read.
    if (this.#incomplete) for (const objects of served) objects.restartRemovalDelay();
    const changed = this.#follow() === "changed";
    if (changed && reading) logger.info("manifests reloaded");
    if (changed || retrying) onObjects(this.#served.documents, this.#servedSecrets.documents);
    if (!this.#incomplete) this.#retry = undefined;
  }

  async #reload(): Promise<void> {
    const errors = await this.#load(this.#watched, this.#streams);
    this.mistakes = errors.map((error) => ({ file: error.file, message: formatDiagnostic(error) }));
    for (const { message } of this.mistakes) this.#refuse(message);
    const texts = await Promise.all([...new Set(errors.map(({ file }) => file))].map((file) => this.#textOf(file)));
    this.#wordsInInvalidFiles = new Set(texts.flatMap((text) => text?.match(/[\w-]+/g) ?? []));
  }

  async #load(paths: readonly string[], skipped: readonly string[]): Promise<Diagnostic[]> {
    const { progressDeadlineMs, probeStrategies } = this.#options;
    const loaded = await loadManifests(paths, { progressDeadlineMs, probeStrategies, standalone: true }, this.#clean);
    this.#clean = loaded.clean;
    this.#incomplete = loaded.incomplete;
    const found: ServicesByFile = new Map(loaded.files.map((file) => [file, []]));
    for (const { service, file } of loaded.services) {
      const runnable = this.#runnable.get(service) ?? withWorkingDirs(service, this.#folderOf(file));
      this.#runnable.set(service, runnable);
      found.get(file)?.push(runnable);
    }
    const errors = [...loaded.errors, ...(await this.#emptiedFiles(found, loaded)), ...this.#invalidUpdates(found)];
    const kept = [...skipped, ...errors.map(({ file }) => file)].map((path) => resolve(path) + sep);
    const isKept = (file: string): boolean => kept.some((path) => (file + sep).startsWith(path));

    const next: ServicesByFile = new Map();
    for (const file of new Set([...found.keys(), ...this.#services.keys()])) {
      const services = (isKept(file) ? this.#services : found).get(file);
      if (services?.length) next.set(file, services);
    }
    this.#services = next;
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
  async #emptiedFiles(found: ServicesByFile, { foreign, errors: known }: Manifests): Promise<Diagnostic[]> {
    const errors: Diagnostic[] = [];
    for (const file of this.#services.keys()) {
      if (found.get(file)?.length !== 0 || known.some((error) => resolve(error.file) === file)) continue;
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

  #invalidUpdates(found: ServicesByFile): Diagnostic[] {
    const earlier = Map.groupBy(this.#served.documents, nameOf);
    return [...found].flatMap(([file, services]) =>
      services.flatMap((service) => {
        const errors = (earlier.get(nameOf(service)) ?? []).flatMap((old) => validateUpdate(old, service).errors);
        return errors.length > 0 ? [{ file, message: describeFindings(errors.slice(0, 1)) }] : [];
      }),
    );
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

function withWorkingDirs(original: KnativeService, folder: string): KnativeService {
  const service = structuredClone(original);
  const { containers, initContainers = [] } = service.spec.template.spec;
  for (const container of [...containers, ...initContainers]) {
    container.workingDir = resolve(folder, container.workingDir ?? ".");
  }
  return service;
}
