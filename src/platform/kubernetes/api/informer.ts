import { backoffMs, type Cancel } from "../../../model/clock.ts";
import { messageOf } from "../../../model/util/errors.ts";
import { type ApiClient, ApiError, hasStatus, type Query } from "./client.ts";
import type { Discovery } from "./discovery.ts";
import { type CacheListener, ObjectCache, type Versioned } from "./object-cache.ts";
import { type Resource, resourcePath } from "./paths.ts";

/** Small enough that parsing one page does not hold up requests. */
const PAGE_SIZE = 100;
const LIST_TIMEOUT_MS = 60_000;
/** The server is asked to end each watch after one to two times this. Only that shows that a quiet watch is alive. */
const WATCH_SECONDS = 30;
const WATCH_GRACE_MS = 5_000;
/** A watch counts as live only this long after it opens. The server may first replay events, or answer "too old". */
const CATCH_UP_MS = 250;
/** How long a custom resource may fail with 429 or 500 before start-up goes on without it. */
const BROKEN_MS = 10_000;
const LONGEST_RETRY_MS = 2_000;
const LONGEST_DENIED_RETRY_MS = 30_000;
/** An API server that has just started denies everything for a moment, so fewer denials in a row prove nothing. */
const DENIALS_TO_BELIEVE = 5;
/** After this many failures in a row a warning is logged. Not for unanswered calls, which `ApiClient` logs itself. */
const FAILURES_TO_REPORT = 5;

export interface InformerOptions<Raw, T> extends CacheListener<T> {
  resource: Resource;
  /** "" for all namespaces, and for a cluster-scoped resource. */
  namespace: string;
  selectors?: Query;
  /** Fewer than usual, for large objects. */
  pageSize?: number;
  /** Reduces an object to the fields that are cached. An object for which this returns nothing is not cached. */
  keep(raw: Raw): T | undefined;
  /** Called if `keep`, `changed` or `removed` throws for an object. */
  failed(raw: Raw, error: unknown): void;
  liveChanged?(): void;
  /** What to log if the server keeps refusing the watch, where more can be said than that. */
  refusalWarning?: string;
  /** Longer than usual, for a watch that the gateway can do without. Each refusal counts as an API error. */
  longestDeniedRetryMs?: number;
  /** Given for a custom resource, which may not be installed. */
  discovery?: Discovery;
  /** An earlier version of a custom resource with the same fields, for clusters that serve only that. */
  fallback?: Resource;
}

interface Page<Raw> {
  metadata: { resourceVersion: string; continue?: string };
  items: Raw[] | null;
}

type WatchEvent<Raw> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: Raw }
  | { type: "ERROR"; object: { code: number; message: string } };

/** Lists and watches one collection until it is stopped, whatever happens to the API server. */
export class Informer<Raw extends Versioned, T extends Versioned> {
  readonly cache: ObjectCache<T>;
  /** Whether the watch is working, so that the cache is up to date. */
  live = false;
  readonly #api: ApiClient;
  readonly #options: InformerOptions<Raw, T>;
  readonly #stopped = new AbortController();
  readonly #loaded = Promise.withResolvers<ApiError | undefined>();
  #resource: Resource;
  #brokenSinceMs: number | undefined;
  #cancelTimer: Cancel | undefined;
  #failures = 0;
  #denials = 0;

  constructor(api: ApiClient, options: InformerOptions<Raw, T>) {
    this.#api = api;
    this.#options = options;
    this.#resource = options.resource;
    this.cache = new ObjectCache(options);
    void this.#run();
  }

  /** Resolves after the first list, or with the error if the server keeps refusing it. The informer runs on anyway. */
  get loaded(): Promise<ApiError | undefined> {
    return this.#loaded.promise;
  }

  stop(): void {
    this.#stopped.abort();
    this.#cancelTimer?.();
    this.#loaded.resolve(undefined);
  }

  /** The version at which the objects are read, which may be the fallback. */
  get resource(): Resource {
    return this.#resource;
  }

  get #path(): string {
    return resourcePath(this.#resource, this.#options.namespace);
  }

  async #run(): Promise<void> {
    while (!this.#stopped.signal.aborted) {
      try {
        if (!this.cache.resourceVersion) await this.#list();
        await this.#watch();
      } catch (error) {
        if (!this.#stopped.signal.aborted) await this.#recover(error);
      }
    }
  }

  async #list(): Promise<void> {
    this.cache.listStarted();
    let page: Page<Raw> | undefined;
    do {
      const { selectors, pageSize = PAGE_SIZE } = this.#options;
      const query: Query = { ...selectors, limit: pageSize, continue: page?.metadata.continue };
      const { signal } = this.#stopped;
      page = await this.#api.json<Page<Raw>>({ path: this.#path, query, signal, timeoutMs: LIST_TIMEOUT_MS });
      signal.throwIfAborted();
      for (const raw of page.items ?? []) this.#store(raw, true);
    } while (page.metadata.continue);
    this.cache.listEnded(page.metadata.resourceVersion);
    this.#setLive(true);
    this.#loaded.resolve(undefined);
  }

  async #watch(): Promise<void> {
    const timeoutSeconds = Math.round(WATCH_SECONDS * (1 + Math.random()));
    const query = {
      ...this.#options.selectors,
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion: this.cache.resourceVersion,
      timeoutSeconds,
    };
    const timeoutMs = timeoutSeconds * 1_000 + WATCH_GRACE_MS;
    let established = false;
    const opened = (): void => {
      this.#cancelTimer = this.#api.clock.after(CATCH_UP_MS, () => {
        established = true;
        this.#failures = this.#denials = 0;
        this.#setLive(true);
      });
    };
    await this.#api
      .lines<WatchEvent<Raw>>({ path: this.#path, query, timeoutMs, signal: this.#stopped.signal }, opened, (event) =>
        this.#apply(event),
      )
      .finally(() => this.#cancelTimer?.());
    if (!established) throw new ApiError(0, "the watch ended at once");
  }

  #apply(event: WatchEvent<Raw>): void {
    this.#stopped.signal.throwIfAborted();
    if (event.type === "ERROR") throw new ApiError(event.object.code, event.object.message);
    const { type, object } = event;
    this.cache.resourceVersion = object.metadata.resourceVersion ?? "";
    if (type !== "BOOKMARK") this.#store(object, type !== "DELETED");
  }

  /** One object that we cannot handle must not hide the rest. */
  #store(raw: Raw, exists: boolean): void {
    try {
      this.cache.reported(raw, exists ? this.#options.keep(raw) : undefined);
    } catch (error) {
      this.#options.failed(raw, error);
    }
  }

  async #recover(error: unknown): Promise<void> {
    const { discovery, resource, fallback } = this.#options;
    const fields = { path: this.#path, error: messageOf(error) };
    this.#setLive(false);
    if (discovery && hasStatus(error, 404)) {
      this.#resource = fallback && this.#resource === resource ? fallback : resource;
      if (this.#resource === fallback) return;
      // A CRD's objects are deleted before it is, so while we hold any, a 404 is more likely the server's mistake.
      if (this.cache.empty || this.#denials >= DENIALS_TO_BELIEVE) return this.#awaitInstallation(discovery);
    }
    if (discovery && hasStatus(error, 429, 500)) this.#noteBroken(error as ApiError);
    // List again if our resource version is too old (410), or ahead of the server (504) as after a restore.
    if (hasStatus(error, 410, 504)) this.cache.resourceVersion = "";
    const denied = hasStatus(error, 401, 403, 404);
    if (denied && ++this.#denials === DENIALS_TO_BELIEVE) {
      this.#api.logger.warn(this.#options.refusalWarning ?? "the Kubernetes API refuses a watch; trying again", fields);
      this.#loaded.resolve(error as ApiError);
    } else if (!denied && ++this.#failures === FAILURES_TO_REPORT && !hasStatus(error, 0)) {
      this.#api.logger.warn("a watch keeps failing; trying again", fields);
    }

    const pauseMs = denied
      ? backoffMs(this.#denials, 50, this.#options.longestDeniedRetryMs ?? LONGEST_DENIED_RETRY_MS)
      : backoffMs(this.#failures, 50, LONGEST_RETRY_MS);
    const delayMs = pauseMs * (0.5 + Math.random() / 2);
    const askedMs = (error instanceof ApiError && error.retryAfterMs) || 0;
    await new Promise<void>((resolve) => {
      this.#cancelTimer = this.#api.clock.after(Math.max(delayMs, askedMs), resolve);
    });
  }

  async #awaitInstallation(discovery: Discovery): Promise<void> {
    const { resource, fallback } = this.#options;
    this.#denials = 0;
    this.cache.clear();
    this.#loaded.resolve(undefined);
    await discovery.installed(fallback ? [resource, fallback] : [resource]);
  }

  /** Listing a CRD whose conversion webhook is gone always fails. That must not keep the gateway from starting. */
  #noteBroken(error: ApiError): void {
    const nowMs = this.#api.clock.nowMs();
    this.#brokenSinceMs ??= nowMs;
    if (nowMs - this.#brokenSinceMs >= BROKEN_MS) this.#loaded.resolve(error);
  }

  #setLive(live: boolean): void {
    if (this.live === live) return;
    this.live = live;
    this.#options.liveChanged?.();
  }
}
