import { resolve } from "node:path";
import { type ApiObject, namespacedName, type Secret } from "../model/object.ts";
import { pacer } from "../model/util/slices.ts";
import type { Diagnostic } from "./diagnostic.ts";
import type { AuthCheck } from "./external-auth.ts";
import type { ClusterObject } from "./files/cluster-objects.ts";
import { type Document, type DocumentOptions, readDocument } from "./files/document.ts";
import { type Placed, PlacedList, place } from "./files/places.ts";
import { describeFailure, isTransient, listFiles, readText, stampOf } from "./files/read.ts";
import { documentsIn, FileParser, MAX_DOCUMENT_MIB } from "./files/yaml.ts";
import type { KnativeService } from "./knative.ts";
import type { SettingsContext } from "./settings.ts";
import { validateUpdate } from "./validate.ts";

/**
 * The event loop may have requests to serve, so it gets a turn after this many characters have been parsed, or this
 * many cached files or documents have been reused.
 */
const CHARACTERS_AT_ONCE = 8_000;
const REUSED_AT_ONCE = 2_000;
/** The size limit for a document that may be an export of a whole cluster. */
const MAX_EXPORT_MIB = 64;

export interface LoadOptions extends SettingsContext {
  /** The Services are to run as local processes, so each container needs a command. */
  standalone: boolean;
  allowHostAccess?: boolean;
  checkAuth?: AuthCheck;
  /** A bad value is an error, even one that a gateway would only leave out. */
  strict?: boolean;
  /** Also read the kinds that only a gateway on a cluster uses, from files that may be large. */
  cluster?: boolean;
  /** Completes a Service that has just been read from the file at this absolute path. */
  prepare?(service: KnativeService, file: string): void;
  /** Stands in for the file system, when the caller has just looked there. */
  listing?: { listFiles: typeof listFiles; stampOf: typeof stampOf };
}

/** A valid Service, with its file's absolute path. */
export interface FoundService {
  service: KnativeService;
  file: string;
  /** As `namespacedName` gives it. */
  name: string;
}

export interface Manifests {
  /** The valid Services in order. A name that repeats is an update. */
  services: FoundService[];
  /** The valid objects of the other Knative kinds, and workloads and core Services that have our annotations. */
  others: ApiObject[];
  /** Read only for a standalone gateway, whose guards take their passwords from them. */
  secrets: { secret: Secret; file: string }[];
  /** Empty unless the option `cluster` is set. Their mistakes are not among `errors`. */
  clusterObjects: ClusterObject[];
  errors: Diagnostic[];
  warnings: Diagnostic[];
  /** The absolute path of every file that was found. */
  files: string[];
  /** Those of them that have no valid Service. */
  withoutServices: string[];
  /** Those of them that lie in a folder and were taken for something other than manifests. */
  foreign: string[];
  clean: CleanFiles;
  /** A file or folder could not be read, for a reason that may clear without an edit. */
  incomplete: boolean;
}

/** A cache, by path, of the files and documents that define only Services and have no error. */
export type CleanFiles = Map<string, CleanFile>;

interface CleanFile {
  absolute: string;
  /** Absent if the file must be read again, and only its `documents` are of use. */
  stamp: string | undefined;
  services: FoundService[];
  warnings: Diagnostic[] | undefined;
  /** By a hash of their text, in a file that has several. One edit of a large file then parses one document. */
  documents: Map<number | bigint, CleanDocument> | undefined;
}

interface CleanDocument {
  services: FoundService[];
  warnings: readonly Placed[];
}

const NO_WARNINGS: readonly Placed[] = [];

/**
 * Reads files and folders, skipping what `last` holds and is unchanged. Mistakes are in the result, never thrown.
 */
export async function loadManifests(
  paths: readonly string[],
  options: LoadOptions,
  last?: CleanFiles,
): Promise<Manifests> {
  const loader = new Loader(options, last);
  for (const path of paths) await loader.addPath(path);
  return loader.manifests;
}

class Loader {
  readonly manifests: Manifests = {
    services: [],
    others: [],
    secrets: [],
    clusterObjects: [],
    errors: [],
    warnings: [],
    files: [],
    withoutServices: [],
    foreign: [],
    clean: new Map(),
    incomplete: false,
  };
  readonly #options: LoadOptions;
  readonly #context: DocumentOptions;
  readonly #latest = new Map<string, FoundService>();
  /** The path by which each file was found, by its absolute path. */
  readonly #found = new Map<string, string>();
  readonly #last: CleanFiles | undefined;
  readonly #pace = pacer();

  constructor(options: LoadOptions, last: CleanFiles | undefined) {
    const { standalone, allowHostAccess = false, strict = false, cluster = false } = options;
    this.#options = options;
    this.#last = last;
    this.#context = { ...options, allowHostAccess, strict, cluster, runs: standalone ? "command" : "either" };
  }

  async addPath(path: string): Promise<void> {
    const { listing = { listFiles, stampOf } } = this.#options;
    for (const file of (await listing.listFiles(path).catch((error) => this.#unreadable(path, error))) ?? []) {
      const last = this.#last?.get(file);
      const absolute = last?.absolute ?? resolve(file);
      if (this.#found.has(absolute)) continue;
      this.#found.set(absolute, file);
      this.manifests.files.push(absolute);
      const stamp = listing.stampOf(file);
      const count = this.manifests.services.length;
      if (last && stamp && last.stamp === stamp && this.#reuse(last)) {
        this.manifests.clean.set(file, last);
        if (last.warnings) this.manifests.warnings.push(...last.warnings);
      } else {
        const clean = { absolute, stamp, services: [], warnings: undefined, documents: undefined };
        await readText(file)
          .then((text) => this.#addFile(file, text, file !== path, clean))
          .catch((error) => this.#unreadable(file, error));
      }
      if (this.manifests.services.length === count) this.manifests.withoutServices.push(absolute);
      await this.#pace(1 / REUSED_AT_ONCE);
    }
  }

  /**
   * Adds cached Services. It returns false if something earlier now defines one of them too: they must then be read
   * again, because a message needs a line number.
   */
  #reuse({ services }: { services: FoundService[] }): boolean {
    if (services.some(({ name }) => this.#latest.has(name))) return false;
    for (const found of services) this.#accept(found);
    return true;
  }

  #accept(found: FoundService): void {
    this.#latest.set(found.name, found);
    this.manifests.services.push(found);
  }

  #unreadable(file: string, error: unknown): undefined {
    this.manifests.errors.push({ file, message: describeFailure(error) });
    this.manifests.incomplete ||= isTransient(error);
  }

  async #addFile(file: string, text: string, inFolder: boolean, clean: CleanFile): Promise<void> {
    const { manifests } = this;
    // An application's own files, such as package.json and compose.yaml, often lie beside its manifest.
    if (inFolder && /\.json$/i.test(file) && !text.includes('"apiVersion"')) {
      manifests.foreign.push(clean.absolute);
      return;
    }
    const [errors, warnings] = [new PlacedList(), new PlacedList()];
    const parser = new FileParser(this.#context.cluster ? MAX_EXPORT_MIB : MAX_DOCUMENT_MIB);
    const known = this.#last?.get(file)?.documents;
    const sorts = new Set<Document["sort"]>();
    const count = manifests.services.length;
    for (const { start, text: source } of documentsIn(text)) {
      const hash = source.length < text.length ? Bun.hash(source) : undefined;
      let kept = hash === undefined ? undefined : known?.get(hash);
      if (kept && this.#reuse(kept)) {
        warnings.add(kept.warnings, start);
        if (kept.services.length > 0) sorts.add("manifest");
        await this.#pace(1 / REUSED_AT_ONCE);
      } else {
        const document = readDocument(source, file, parser, this.#context);
        kept = this.#addDocument(document, clean.absolute);
        errors.add(document.errors, start);
        warnings.add(document.warnings, start);
        sorts.add(document.sort);
        await this.#pace(source.length / CHARACTERS_AT_ONCE);
      }
      if (!kept) clean.stamp = undefined;
      else if (hash !== undefined) clean.documents = (clean.documents ?? new Map()).set(hash, kept);
      if (parser.pastLimit) break;
    }
    if (inFolder && sorts.has("foreign") && !sorts.has("manifest")) {
      manifests.foreign.push(clean.absolute);
      manifests.warnings.push({ file, message: "is skipped: it has no apiVersion, kind, metadata or spec" });
      return;
    }
    const listed = warnings.diagnostics(file, text);
    manifests.errors.push(...errors.diagnostics(file, text));
    manifests.warnings.push(...listed);
    clean.services = manifests.services.slice(count);
    if (listed.length > 0) clean.warnings = listed;
    manifests.clean.set(file, clean);
  }

  /**
   * Takes the document's objects, and adds to its errors and warnings any conflict with an earlier document. Returns
   * what can be cached.
   */
  #addDocument(document: Document, file: string): CleanDocument | undefined {
    const { manifests } = this;
    const { others, secrets, clusterObjects, errors, warnings } = document;
    const before = { services: manifests.services.length, warnings: warnings.length };
    for (const object of others) manifests.others.push(object);
    for (const secret of secrets) manifests.secrets.push({ secret, file });
    for (const object of clusterObjects) manifests.clusterObjects.push(object);
    for (const { service, tree } of document.services) {
      this.#options.prepare?.(service, file);
      const name = namespacedName(service);
      const earlier = this.#latest.get(name);
      const mistakes = earlier ? validateUpdate(earlier.service, service).errors : [];
      for (const finding of mistakes) errors.push(place(finding, tree));
      if (earlier && earlier.file !== file) {
        const message = `${this.#found.get(earlier.file)} defines this Service too; this one is applied as its update`;
        warnings.push(place({ path: ["metadata", "name"], message }, tree));
      }
      if (mistakes.length === 0) this.#accept({ service, file, name });
    }
    const onlyServices = others.length + secrets.length + clusterObjects.length + errors.length === 0;
    if (!onlyServices || warnings.length > before.warnings) return undefined;
    return {
      services: manifests.services.slice(before.services),
      warnings: warnings.length > 0 ? warnings : NO_WARNINGS,
    };
  }
}
