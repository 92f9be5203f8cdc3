import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type Diagnostic, formatDiagnostic } from "../../manifest/diagnostic.ts";
import { isTransient, readText, STANDARD_INPUT } from "../../manifest/files/read.ts";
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
import type { Logger } from "../../model/logger.ts";
import type { Secret } from "../../model/object.ts";
import type { PlanSettings } from "../../model/plan.ts";
import { changedNames, versionsOf } from "./changes.ts";
import type { ServedObjects, Words } from "./served-objects.ts";

export type ManifestSettings = Pick<PlanSettings, "progressDeadlineMs" | "probeStrategies">;

type Options = ManifestSettings & { logger: Logger };
type Served = Pick<ServedObjects<KnativeService>, "documents">;

/** Reads the Services and Secrets in some files and folders. A file with a mistake keeps what it last held. */
export class ManifestReader {
  /** The paths that can be read more than once. */
  readonly rereadable: readonly string[];
  /** The words in the files that have mistakes. A Service whose name is among them may have been moved there. */
  wordsInInvalidFiles = wordsIn([]);
  /** The latest reading missed something for a reason that may pass, such as a lack of descriptors. */
  incomplete = false;
  readonly #paths: readonly string[];
  /** Standard input and pipes can be read only once. */
  readonly #streams: readonly string[];
  readonly #served: Served;
  readonly #options: Options;
  #services: FoundService[] = [];
  #secrets: Manifests["secrets"] = [];
  #clean: CleanFiles | undefined;
  /** The warnings that have been logged, so that a reload does not repeat them. */
  #warned = new Set<string>();

  /** An edit to a Service must be a valid update of the one in `served`. */
  constructor(paths: readonly string[], served: Served, options: Options) {
    this.#paths = paths;
    this.#streams = paths.filter(isStream);
    this.rereadable = paths.filter((path) => !isStream(path));
    this.#served = served;
    this.#options = options;
  }

  get services(): KnativeService[] {
    return this.#services.map(({ service }) => service);
  }

  get secrets(): Secret[] {
    return this.#secrets.map(({ secret }) => secret);
  }

  /** The first reading. Returns the mistakes. */
  read(listing: LoadOptions["listing"]): Promise<Diagnostic[]> {
    return this.#load(this.#paths, [], listing);
  }

  /** Each later reading. Returns the mistakes. */
  async reread(listing: LoadOptions["listing"]): Promise<Diagnostic[]> {
    const errors = await this.#load(this.rereadable, this.#streams, listing);
    const texts = await Promise.all([...new Set(errors.map(({ file }) => file))].map((file) => this.#textOf(file)));
    this.wordsInInvalidFiles = wordsIn(texts);
    return errors;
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
    this.incomplete = loaded.incomplete;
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
      this.incomplete ||= isTransient(error);
    });
  }

  #folderOf(file: string): string {
    return this.#streams.some((stream) => resolve(stream) === file) ? "." : dirname(file);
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
