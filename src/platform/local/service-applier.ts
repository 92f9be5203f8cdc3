import type { KnativeService, RevisionTemplate } from "../../manifest/knative.ts";
import { sameTemplate } from "../../manifest/template-equality.ts";
import type { Condition } from "../../model/condition.ts";
import { type ApiObject, keyOf, type ObjectKey, type ObjectRef, refOf } from "../../model/object.ts";
import type { ObjectStore } from "./object-store.ts";

/** A Service or its Configuration. */
type Templated = ApiObject<{ template: RevisionTemplate }, { observedGeneration?: number; conditions?: Condition[] }>;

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

  /**
   * Several documents for one Service are applied in order. Any that were applied before are skipped, except the last.
   */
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

  /** Applies a Service's next document, once the controller has made the revision for the previous one. */
  proceed({ namespace, name }: ObjectRef): void {
    const ref: ObjectRef = { kind: "KnativeService", namespace, name };
    const pending = this.#services.get(keyOf(ref))?.pending ?? [];
    while (pending.length > 0 && this.#revisionMade(ref)) {
      this.#store.put("KnativeService", pending.shift() as KnativeService);
    }
  }

  /**
   * Whether the Service's present template has its revision, or has failed to get one. The Configuration is checked
   * too, because a Service's status is written before its Configuration has the new template.
   */
  #revisionMade(ref: ObjectRef): boolean {
    const service = this.#observed(ref);
    if (!service) return false;
    const conditions = service.status?.conditions ?? [];
    if (conditions.some(({ type, status }) => type === "ConfigurationsReady" && status === "False")) return true;
    const configuration = this.#observed({ ...ref, kind: "Configuration" });
    if (!service.spec || !configuration?.spec) return false;
    return sameTemplate(configuration.spec.template, service.spec.template);
  }

  /** The object, if its status is about its present spec. */
  #observed(ref: ObjectRef): Templated | undefined {
    const object = this.#store.get<Templated>(ref);
    return object?.status?.observedGeneration === object?.metadata.generation ? object : undefined;
  }
}
