import { statSync } from "node:fs";
import { dirname, resolve, sep } from "node:path";
import { type Diagnostic, formatDiagnostic } from "../../manifest/diagnostic.ts";
import { listFiles, readText, STANDARD_INPUT } from "../../manifest/files/read.ts";
import { describeFindings } from "../../manifest/findings.ts";
import type { KnativeService } from "../../manifest/knative.ts";
import { type CleanFiles, loadManifests, type Manifests, nameOf } from "../../manifest/load.ts";
import { validateUpdate } from "../../manifest/validate.ts";
import type { Clock } from "../../model/clock.ts";
import { messageOf, UserError } from "../../model/errors.ts";
import type { Logger } from "../../model/logger.ts";
import type { PlanSettings } from "../../model/plan.ts";
import { FileWatcher } from "./file-watcher.ts";
import { ServedServices } from "./served-services.ts";

export type ManifestSettings = Pick<PlanSettings, "progressDeadlineMs" | "probeStrategies">;

type ServicesByFile = Map<string, KnativeService[]>;

/** The Services in some files and folders, now and after each edit. A file with a mistake keeps what it last held. */
export class ManifestSource {
  readonly #paths: readonly string[];
  /** Standard input and pipes can be read only once. */
  readonly #streams: readonly string[];
  readonly #watched: readonly string[];
  readonly #settings: ManifestSettings;
  readonly #logger: Logger;
  readonly #watcher: FileWatcher;
  readonly #served: ServedServices;
  /** So that a Service whose file has not changed stays the same object, which is quick to compare. */
  readonly #runnable = new WeakMap<KnativeService, KnativeService>();
  #services: ServicesByFile = new Map();
  #clean: CleanFiles | undefined;
  #refusedWords = new Set<string>();
  #warned = new Set<string>();

  constructor(paths: readonly string[], settings: ManifestSettings, clock: Clock, logger: Logger) {
    this.#paths = paths;
    this.#streams = paths.filter(isStream);
    this.#watched = paths.filter((path) => !isStream(path));
    this.#settings = settings;
    this.#logger = logger;
    this.#served = new ServedServices(clock, logger);
    this.#watcher = new FileWatcher(async () => {
      const lists = await Promise.all(this.#watched.map((path) => listFiles(path).catch(() => [path])));
      return lists.flat();
    }, clock);
  }

  /** Rejects with a `UserError` if the files have any mistake at the start. */
  async start(onServices: (services: KnativeService[]) => void): Promise<void> {
    if (this.#paths.length === 0) return onServices([]);
    await this.#watcher.mark();
    const errors = await this.#load(this.#paths, []);
    if (errors.length > 0) throw new UserError(errors.map(formatDiagnostic).join("\n"));
    if (this.#services.size === 0) this.#logger.warn("no Knative Service found yet", { paths: this.#paths.join(", ") });
    this.#follow();
    onServices(this.#served.documents);

    this.#watcher.watch(async (changed) => {
      try {
        if (changed) await this.#reload();
        else if (!this.#served.lingering) return;
        if (this.#follow() === "same") return;
        if (changed) this.#logger.info("manifests reloaded");
        onServices(this.#served.documents);
      } catch (error) {
        this.#refuse(messageOf(error));
      }
    });
  }

  stop(): void {
    this.#watcher.stop();
  }

  #follow(): "changed" | "same" {
    return this.#served.follow([...this.#services.values()].flat(), this.#refusedWords);
  }

  async #reload(): Promise<void> {
    const errors = await this.#load(this.#watched, this.#streams);
    for (const error of errors) this.#refuse(formatDiagnostic(error));
    const texts = await Promise.all([...new Set(errors.map(({ file }) => file))].map(textOf));
    this.#refusedWords = new Set(texts.flatMap((text) => text?.match(/[\w-]+/g) ?? []));
  }

  async #load(paths: readonly string[], skipped: readonly string[]): Promise<Diagnostic[]> {
    const { progressDeadlineMs, probeStrategies } = this.#settings;
    const loaded = await loadManifests(paths, { progressDeadlineMs, probeStrategies, standalone: true }, this.#clean);
    this.#clean = loaded.clean;
    const found: ServicesByFile = new Map(loaded.files.map((file) => [file, []]));
    for (const { service, file } of loaded.services) {
      const runnable = this.#runnable.get(service) ?? withWorkingDirs(service, this.#folderOf(file));
      this.#runnable.set(service, runnable);
      found.get(file)?.push(runnable);
    }
    const errors = [...loaded.errors, ...(await this.#gutted(found, loaded)), ...this.#invalidUpdates(found)];
    const kept = [...skipped, ...errors.map(({ file }) => file)].map((path) => resolve(path) + sep);

    const next: ServicesByFile = new Map();
    for (const file of new Set([...found.keys(), ...this.#services.keys()])) {
      const services = (kept.some((path) => (file + sep).startsWith(path)) ? this.#services : found).get(file);
      if (services?.length) next.set(file, services);
    }
    this.#services = next;
    this.#warn(loaded.warnings);
    return errors;
  }

  /** Files that held Services and now hold no manifest at all, as while `generate > service.yaml` runs. */
  async #gutted(found: ServicesByFile, { foreign }: Manifests): Promise<Diagnostic[]> {
    const errors: Diagnostic[] = [];
    for (const file of this.#services.keys()) {
      if (found.get(file)?.length !== 0) continue;
      const empty = (await textOf(file))?.trim() === "";
      if (empty || foreign.includes(file)) {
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

  #folderOf(file: string): string {
    return this.#streams.some((stream) => resolve(stream) === file) ? "." : dirname(file);
  }

  #refuse(detail: string): void {
    this.#logger.error("edit not applied", { detail });
  }

  #warn(warnings: readonly Diagnostic[]): void {
    const lines = new Set(warnings.map(formatDiagnostic));
    for (const detail of lines.difference(this.#warned)) this.#logger.warn("manifest warning", { detail });
    this.#warned = lines;
  }
}

function isStream(path: string): boolean {
  try {
    return path === STANDARD_INPUT || statSync(path).isFIFO();
  } catch {
    // The loader says why it cannot be read.
    return false;
  }
}

/** Nothing if it cannot be read, which the loader has reported. */
function textOf(file: string): Promise<string | undefined> {
  return readText(file).catch(() => undefined);
}

function withWorkingDirs(original: KnativeService, folder: string): KnativeService {
  const service = structuredClone(original);
  const { containers, initContainers = [] } = service.spec.template.spec;
  for (const container of [...containers, ...initContainers]) {
    container.workingDir = resolve(folder, container.workingDir ?? ".");
  }
  return service;
}
