import type { ObjectMeta } from "../../../model/object.ts";

export interface Versioned {
  metadata: Pick<ObjectMeta, "name" | "namespace" | "uid" | "resourceVersion">;
}

export interface CacheListener<T> {
  changed(item: T, before: T | undefined): void;
  removed(item: T): void;
}

/** What one of our own writes did, while the watch has yet to report it. */
type PendingWrite = { kind: "wrote"; version: string } | { kind: "deleted"; uid: string | undefined };

/** An informer's objects. Our own writes show at once, and a watch event that is older never undoes them. */
export class ObjectCache<T extends Versioned> {
  /** The resource version up to which everything is known; "" when a list is needed. */
  resourceVersion = "";
  readonly #items = new Map<string, T>();
  readonly #pending = new Map<string, PendingWrite>();
  readonly #listener: CacheListener<T>;
  /** During a list: the cached objects that the list has not shown yet. Those left at its end have been deleted. */
  #unlisted = new Set<string>();

  constructor(listener: CacheListener<T>) {
    this.#listener = listener;
  }

  get(namespace: string, name: string): T | undefined {
    return this.#items.get(`${namespace}/${name}`);
  }

  get empty(): boolean {
    return this.#items.size === 0;
  }

  values(): Iterable<T> {
    return this.#items.values();
  }

  /** A list that starts now will include all our writes so far, so none of them is pending any more. */
  listStarted(): void {
    this.resourceVersion = "";
    this.#unlisted = new Set(this.#items.keys());
    this.#pending.clear();
  }

  listEnded(version: string): void {
    this.resourceVersion = version;
    for (const [key, pending] of this.#pending) {
      if (pending.kind !== "wrote") continue;
      if (isOlder(version, pending.version)) this.#unlisted.delete(key);
      // The list is newer than this write and did not have the object.
      else this.#unlisted.add(key);
    }
    for (const key of this.#unlisted) {
      this.#pending.delete(key);
      this.#remove(key);
    }
    this.#unlisted.clear();
  }

  /** Takes an object from a list or a watch event. `item` is absent if the object is gone, or is not to be cached. */
  reported(object: Versioned, item: T | undefined): void {
    const key = cacheKey(object);
    const { uid, resourceVersion = "" } = object.metadata;
    this.#unlisted.delete(key);
    const pending = this.#pending.get(key);
    if (pending?.kind === "wrote" && isOlder(resourceVersion, pending.version)) return;
    if (pending?.kind === "deleted" && pending.uid === uid && item) return;
    this.#pending.delete(key);
    if (!item) this.#remove(key);
    else if (pending || this.#items.get(key)?.metadata.resourceVersion !== resourceVersion) this.#put(key, item);
  }

  /** Takes the object that one of our own calls returned, unless the cache already has a version as new. */
  wrote(item: T): void {
    const key = cacheKey(item);
    const version = item.metadata.resourceVersion ?? "";
    const known = this.#items.get(key)?.metadata.resourceVersion ?? "";
    if (!isOlder(this.resourceVersion, version) || !isOlder(known, version)) return;
    this.#pending.set(key, { kind: "wrote", version });
    this.#put(key, item);
  }

  /** Removes an object that we have deleted ourselves, without waiting for the watch. */
  deleted(item: T): void {
    const key = cacheKey(item);
    if (this.#items.get(key)?.metadata.uid !== item.metadata.uid) return;
    this.#pending.set(key, { kind: "deleted", uid: item.metadata.uid });
    this.#remove(key);
  }

  clear(): void {
    this.listStarted();
    this.listEnded("");
  }

  #put(key: string, item: T): void {
    const before = this.#items.get(key);
    this.#items.set(key, item);
    this.#listener.changed(item, before);
  }

  #remove(key: string): void {
    const item = this.#items.get(key);
    if (!item) return;
    this.#items.delete(key);
    this.#listener.removed(item);
  }
}

function cacheKey({ metadata }: Versioned): string {
  return `${metadata.namespace ?? ""}/${metadata.name}`;
}

/** The versions of one resource are decimal integers of any length, and only grow. */
function isOlder(version: string, other: string): boolean {
  return version.length === other.length ? version < other : version.length < other.length;
}
