import type { ObjectMeta } from "../../../model/object.ts";

export interface Versioned {
  metadata: Pick<ObjectMeta, "name" | "namespace" | "uid" | "resourceVersion">;
}

export interface CacheListener<T> {
  changed(item: T, before: T | undefined): void;
  removed(item: T): void;
}

/** What one of our own writes did, while the watch has yet to report it. */
type Lead = { kind: "wrote"; version: string } | { kind: "deleted"; uid: string | undefined };

/** The objects of one list-and-watch. Our own writes show at once, and older news never undoes them. */
export class ObjectCache<T extends Versioned> {
  /** The resource version up to which everything is known; "" when a list is needed. */
  position = "";
  readonly #items = new Map<string, T>();
  readonly #leads = new Map<string, Lead>();
  readonly #listener: CacheListener<T>;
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

  /** A list that starts now includes every write made so far. */
  listStarted(): void {
    this.position = "";
    this.#unlisted = new Set(this.#items.keys());
    this.#leads.clear();
  }

  listEnded(version: string): void {
    this.position = version;
    for (const [key, lead] of this.#leads) {
      if (lead.kind !== "wrote") continue;
      if (isOlder(version, lead.version)) this.#unlisted.delete(key);
      // The list is newer than this write and did not have the object.
      else this.#unlisted.add(key);
    }
    for (const key of this.#unlisted) {
      this.#leads.delete(key);
      this.#remove(key);
    }
    this.#unlisted.clear();
  }

  /** News from the server. `item` is absent if the object is gone, or is none that we keep. */
  reported(object: Versioned, item: T | undefined): void {
    const key = cacheKey(object);
    const { uid, resourceVersion = "" } = object.metadata;
    this.#unlisted.delete(key);
    const lead = this.#leads.get(key);
    if (lead?.kind === "wrote" && isOlder(resourceVersion, lead.version)) return;
    if (lead?.kind === "deleted" && lead.uid === uid && item) return;
    this.#leads.delete(key);
    if (!item) this.#remove(key);
    else if (lead || this.#items.get(key)?.metadata.resourceVersion !== resourceVersion) this.#put(key, item);
  }

  /** The result of our own write or read. */
  wrote(item: T): void {
    const key = cacheKey(item);
    const version = item.metadata.resourceVersion ?? "";
    const known = this.#items.get(key)?.metadata.resourceVersion ?? "";
    if (!isOlder(this.position, version) || !isOlder(known, version)) return;
    this.#leads.set(key, { kind: "wrote", version });
    this.#put(key, item);
  }

  deleted(item: T): void {
    const key = cacheKey(item);
    if (this.#items.get(key)?.metadata.uid !== item.metadata.uid) return;
    this.#leads.set(key, { kind: "deleted", uid: item.metadata.uid });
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
