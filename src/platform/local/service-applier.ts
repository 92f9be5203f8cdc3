import type { KnativeService, RevisionTemplate } from "../../manifest/knative.ts";
import { sameTemplate } from "../../manifest/template-equality.ts";
import type { Condition } from "../../model/condition.ts";
import { type ApiObject, type ObjectRef, refOf } from "../../model/object.ts";
import { pacer } from "../../model/util/slices.ts";
import { changedNames, versionsOf } from "./changes.ts";
import type { ObjectStore } from "./object-store.ts";

/** A Service or its Configuration. */
type Templated = ApiObject<{ template: RevisionTemplate }, { observedGeneration?: number; conditions?: Condition[] }>;

/** How many Services to apply between turns of the event loop. */
const SERVICES_AT_ONCE = 200;

/** Brings the store's Services in line with a list of documents, as `kubectl apply --prune` would. */
export class ServiceApplier {
  readonly #store: ObjectStore;
  #documents: readonly KnativeService[] = [];
  /** For each Service that is still to be brought in line with `#documents`, the documents that it had before. */
  readonly #outdated = new Map<string, KnativeService[]>();
  /** The documents that wait for the revision of an earlier one. */
  readonly #pending = new Map<string, KnativeService[]>();

  constructor(store: ObjectStore) {
    this.#store = store;
  }

  /**
   * Several documents for one Service are applied in order. Any that were applied before are skipped, except the last.
   */
  async apply(documents: readonly KnativeService[]): Promise<void> {
    const names = changedNames(this.#documents, documents);
    const before = versionsOf(this.#documents, names);
    // If an earlier call threw, the Services that it did not reach are still outdated.
    for (const name of this.#outdated.keys()) names.add(name.slice(name.indexOf("/") + 1));
    const wanted = versionsOf(documents, names);
    for (const name of [...before.keys(), ...wanted.keys()]) this.#outdated.getOrInsert(name, before.get(name) ?? []);
    this.#documents = documents;
    const pace = pacer();
    for (const [name, versions] of this.#outdated) {
      this.#update(name, versions, wanted.get(name) ?? []);
      this.#outdated.delete(name);
      await pace(1 / SERVICES_AT_ONCE);
    }
  }

  #update(name: string, before: KnativeService[], all: KnativeService[]): void {
    if (Bun.deepEquals(before, all)) return;
    const waiting = this.#pending.get(name) ?? [];
    const applied = before.filter((service) => !waiting.some((other) => Bun.deepEquals(other, service)));
    const [first, ...pending] = all.filter(
      (service, index) => index === all.length - 1 || !applied.some((other) => Bun.deepEquals(other, service)),
    );
    const ref = refOf("KnativeService", first ?? (before[0] as KnativeService));
    if (first) this.#store.put("KnativeService", first);
    else if (this.#store.get(ref)) this.#store.write({ op: "delete", ref });
    if (pending.length > 0) this.#pending.set(name, pending);
    else this.#pending.delete(name);
    this.proceed(ref);
  }

  /** Applies a Service's next document, once the controller has made the revision for the previous one. */
  proceed({ namespace, name }: ObjectRef): void {
    const pending = this.#pending.get(`${namespace}/${name}`);
    if (!pending) return;
    const ref: ObjectRef = { kind: "KnativeService", namespace, name };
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
