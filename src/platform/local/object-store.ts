import type { Clock } from "../../model/clock.ts";
import {
  type ApiObject,
  type Kind,
  keyOf,
  type ObjectKey,
  type ObjectRef,
  parseKey,
  refOf,
} from "../../model/object.ts";
import { type ObjectObserver, type Write, WriteError } from "../../model/platform.ts";
import { isMapping } from "../../model/util/mapping.ts";
import { SetMap } from "../../model/util/set-map.ts";

/** What the API server does for a cluster, in memory. Stored objects are values: a change makes a new one. */
export class ObjectStore {
  readonly #clock: Clock;
  readonly #observer: ObjectObserver;
  readonly #objects = new Map<ObjectKey, ApiObject>();
  readonly #uids = new Set<string | undefined>();
  /** The objects that each owner has, by the owner's UID. */
  readonly #dependents = new SetMap<string, ObjectKey>();
  #version = 0;

  constructor(clock: Clock, observer: ObjectObserver) {
    this.#clock = clock;
    this.#observer = observer;
  }

  get<T extends ApiObject>(ref: ObjectRef): T | undefined {
    return this.#objects.get(keyOf(ref)) as T | undefined;
  }

  /** Throws a `WriteError`. */
  write(write: Write): void {
    if (write.op === "create") {
      this.#create(write.kind, write.object);
      return;
    }
    const { ref } = write;
    const current = this.get(ref);
    if (!current) throw new WriteError("stale", `${keyOf(ref)} does not exist`);
    const { uid, resourceVersion } = current.metadata;
    const expected = write.op === "delete" ? write.uid : write.resourceVersion;
    if (expected !== undefined && expected !== (write.op === "delete" ? uid : resourceVersion)) {
      throw new WriteError("stale", `${keyOf(ref)} has changed`);
    }
    if (write.op === "delete") this.#delete(ref, current);
    else if (write.op === "status") this.#update(ref, current, { ...current, status: defined(write.status) });
    else {
      const patch = write.op === "scale" ? { spec: { replicas: write.replicas } } : write.patch;
      this.#update(ref, current, { ...(applyMergePatch(current, patch) as ApiObject), status: current.status });
    }
  }

  /** Creates the object, or gives it this spec and these labels and annotations in place of its own. */
  put(kind: Kind, object: ApiObject): void {
    const ref = refOf(kind, object);
    const current = this.get(ref);
    if (!current) {
      this.#create(kind, object);
      return;
    }
    const { labels, annotations } = object.metadata;
    this.#update(ref, current, {
      ...current,
      metadata: { ...current.metadata, labels, annotations },
      spec: object.spec,
    });
  }

  #create(kind: Kind, object: ApiObject): void {
    const ref = refOf(kind, object);
    if (this.get(ref)) throw new WriteError("stale", `${keyOf(ref)} already exists`);
    // An object whose owner is gone is refused, because there is no garbage collector here to delete it later.
    const owner = object.metadata.ownerReferences?.find(({ uid }) => !this.#uids.has(uid));
    if (owner) throw new WriteError("stale", `the owner of ${keyOf(ref)}, ${owner.kind} ${owner.name}, is gone`);
    const creationTimestamp = new Date(this.#clock.nowMs()).toISOString();
    const metadata = { ...object.metadata, uid: crypto.randomUUID(), generation: 1, creationTimestamp };
    this.#uids.add(metadata.uid);
    this.#store(ref, { ...defined({ ...object, status: undefined }), metadata: defined(metadata) });
  }

  #update(ref: ObjectRef, current: ApiObject, wanted: ApiObject): void {
    if (Bun.deepEquals(current, wanted)) return;
    // Keep the same object for an unchanged spec, so that planners can skip validating it again.
    const sameSpec = Bun.deepEquals(wanted.spec, current.spec);
    const next = {
      ...wanted,
      metadata: { ...defined(wanted.metadata) },
      spec: sameSpec ? current.spec : defined(wanted.spec),
    };
    if (!sameSpec) next.metadata.generation = (current.metadata.generation ?? 0) + 1;
    this.#store(ref, next);
  }

  #store(ref: ObjectRef, object: ApiObject): void {
    object.metadata.resourceVersion = String(++this.#version);
    const key = keyOf(ref);
    const stored = this.#objects.get(key);
    if (stored?.metadata.ownerReferences !== object.metadata.ownerReferences) {
      for (const owner of ownersOf(stored)) this.#dependents.delete(owner, key);
      for (const owner of ownersOf(object)) this.#dependents.add(owner, key);
    }
    this.#objects.set(key, object);
    this.#observer.changed(ref.kind, object);
  }

  #delete(ref: ObjectRef, object: ApiObject): void {
    const { uid = "" } = object.metadata;
    this.#objects.delete(keyOf(ref));
    this.#uids.delete(uid);
    for (const owner of ownersOf(object)) this.#dependents.delete(owner, keyOf(ref));
    this.#observer.removed(ref);
    for (const key of this.#dependents.get(uid)) {
      const dependent = this.#objects.get(key);
      if (dependent) this.#delete(parseKey(key), dependent);
    }
  }
}

function ownersOf(object: ApiObject | undefined): string[] {
  return object?.metadata.ownerReferences?.map(({ uid }) => uid) ?? [];
}

/** The value without undefined fields, as it would come back over the wire. Parts that have none are shared, not copied. */
function defined<T>(value: T): T {
  if (!hasUndefined(value)) return value;
  if (Array.isArray(value)) return value.map(defined) as T;
  const fields = Object.entries(value as object).filter(([, field]) => field !== undefined);
  return Object.fromEntries(fields.map(([name, field]) => [name, defined(field)])) as T;
}

function hasUndefined(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return value.some(hasUndefined);
  for (const name in value) {
    const field = (value as Record<string, unknown>)[name];
    if (field === undefined || hasUndefined(field)) return true;
  }
  return false;
}

/** JSON merge patch, RFC 7386. */
function applyMergePatch(target: unknown, patch: unknown): unknown {
  if (!isMapping(patch)) return patch;
  const merged = new Map(Object.entries(isMapping(target) ? target : {}));
  for (const [field, value] of Object.entries(patch)) {
    if (value === null) merged.delete(field);
    else if (value !== undefined) merged.set(field, applyMergePatch(merged.get(field), value));
  }
  return Object.fromEntries(merged);
}
