import type { KnativeService } from "../../manifest/knative.ts";
import { type ApiObject, keyOf, type ObjectKey, type ObjectRef, refOf } from "../../model/object.ts";
import type { ObjectStore } from "./object-store.ts";

type Observed = ApiObject<unknown, { observedGeneration?: number }>;

interface Versions {
  ref: ObjectRef;
  all: KnativeService[];
  pending: KnativeService[];
}

/** Brings the store's Services in line with a list of documents, as `kubectl apply --prune` would. */
export class ServiceApplier {
  readonly #store: ObjectStore;
  readonly #services = new Map<ObjectKey, Versions>();

  constructor(store: ObjectStore) {
    this.#store = store;
  }

  /** Documents for one Service are applied in order. Those seen before are skipped, but the last always holds. */
  apply(documents: readonly KnativeService[]): void {
    const wanted = Map.groupBy(documents, (service) => keyOf(refOf("KnativeService", service)));
    for (const [key, { ref }] of this.#services) {
      if (wanted.has(key)) continue;
      this.#services.delete(key);
      this.#store.write({ op: "delete", ref });
    }
    for (const [key, all] of wanted) {
      const before = this.#services.get(key);
      if (Bun.deepEquals(before?.all, all)) continue;
      const applied = before?.all.filter((service) => !before.pending.includes(service)) ?? [];
      const pending = all.filter(
        (service, index) => index === all.length - 1 || !applied.some((other) => Bun.deepEquals(other, service)),
      );
      const first = pending.shift() as KnativeService;
      this.#store.put("KnativeService", first);
      this.#services.set(key, { ref: refOf("KnativeService", first), all, pending });
      this.proceed(refOf("KnativeService", first));
    }
  }

  /** Applies a Service's next document if the controller has made the revision of the one before. */
  proceed({ namespace, name }: ObjectRef): void {
    const ref: ObjectRef = { kind: "KnativeService", namespace, name };
    const pending = this.#services.get(keyOf(ref))?.pending ?? [];
    while (pending.length > 0 && this.#observed(ref) && this.#observed({ ...ref, kind: "Configuration" })) {
      this.#store.put("KnativeService", pending.shift() as KnativeService);
    }
  }

  #observed(ref: ObjectRef): boolean {
    const object = this.#store.get<Observed>(ref);
    return object?.status?.observedGeneration === object?.metadata.generation;
  }
}
