import type { Cancel, Clock } from "../src/model/clock.ts";
import { type Faults, guard } from "../src/model/faults.ts";
import type { GatewayEvent, Inspector } from "../src/model/inspector.ts";
import type { ObjectKey } from "../src/model/object.ts";
import type { ObjectName, RevisionReport } from "../src/model/status/report.ts";
import { inSlices } from "../src/model/util/slices.ts";
import { reportWithFailures } from "../src/reports/failures.ts";
import { nameKey } from "../src/reports/wording.ts";
import {
  type Diagnosis,
  diagnoseFailure,
  diagnoseRevision,
  noStates,
  STATES,
  type State,
} from "../src/reports/workload-report.ts";

/** The index is dropped when nobody has asked for this long, so that it costs nothing while no dashboard is open. */
export const INDEX_KEPT_MS = 120_000;
/** Some problems come and go with no event. Each question has this many of the active workloads read again, in turn. */
const REREAD_AT_ONCE = 100;

export interface IndexedWorkload extends ObjectName {
  state: State;
  problems: Diagnosis[];
  revisions: { key: ObjectKey; state: State; problems: Diagnosis[] }[];
  /** Its sort key, which puts those that fail first. */
  place: string;
  /** What a search looks in, in lower case. */
  text: string;
}

export interface IndexContext {
  inspector: Inspector;
  clock: Clock;
  faults: Faults;
}

/** Gives the index, which is built at the first call and then kept current by the gateway's events. */
export function indexOnDemand(context: IndexContext): () => Promise<WorkloadIndex> {
  let kept: { index: WorkloadIndex; loaded: Promise<void> } | undefined;
  let cancelDrop: Cancel | undefined;
  return async () => {
    if (!kept) {
      const index = new WorkloadIndex(context);
      kept = { index, loaded: index.load() };
    }
    const { index, loaded } = kept;
    cancelDrop?.();
    cancelDrop = context.clock.after(INDEX_KEPT_MS, () => {
      index.stop();
      kept = undefined;
    });
    await loaded;
    await index.rereadSome();
    return index;
  };
}

/** The workloads in order, with their states, so that a question need not make a report of each sleeper. */
export class WorkloadIndex {
  readonly counts = noStates();
  /** Those that are not asleep, or have a problem. */
  readonly active = new Set<IndexedWorkload>();
  readonly #context: IndexContext;
  readonly #sorted: IndexedWorkload[] = [];
  readonly #byKey = new Map<ObjectKey, IndexedWorkload>();
  readonly #byRevision = new Map<ObjectKey, IndexedWorkload>();
  readonly stop: Cancel;

  constructor(context: IndexContext) {
    this.#context = context;
    this.stop = context.inspector.subscribe((event) => this.#apply(event));
  }

  async load(): Promise<void> {
    const { inspector } = this.#context;
    await this.#read(inspector.revisions().map(({ ref }) => nameKey(ref)));
    for await (const services of inSlices(inspector.services())) {
      for (const service of services) if (!this.get(service)) this.#update(this.#workload(service));
    }
  }

  rereadSome(): Promise<void> {
    // Reading moves a workload to the end of the set. One with no revision is never read, and would keep its turn.
    const readable = this.active.values().filter(({ revisions }) => revisions.length > 0);
    const workloads = readable.take(REREAD_AT_ONCE).toArray();
    return this.#read(workloads.flatMap(({ revisions }) => revisions.map(({ key }) => key)));
  }

  /** A copy, which a caller can go through in slices. */
  sorted(): IndexedWorkload[] {
    return this.#sorted.slice();
  }

  get(name: ObjectName): IndexedWorkload | undefined {
    return name.kind === "Revision" ? this.ownerOf(nameKey(name)) : this.#byKey.get(indexKey(name));
  }

  ownerOf(revision: ObjectKey): IndexedWorkload | undefined {
    return this.#byRevision.get(revision);
  }

  async #read(keys: readonly ObjectKey[]): Promise<void> {
    for await (const slice of inSlices(keys)) for (const key of slice) this.#reread(key);
  }

  #apply(event: GatewayEvent): void {
    if (event.type === "revision") this.#reread(nameKey(event.revision));
    else if (event.type === "service") this.#update(this.#workload(event.service));
    else if (event.type === "removed") this.#remove(event);
    else {
      const workload = this.ownerOf(nameKey(event.notice.about));
      if (workload?.place) this.active.add(workload);
    }
  }

  #reread(key: ObjectKey): void {
    const { inspector, clock, faults } = this.#context;
    const revision = inspector.revision(key);
    if (!revision) return;
    guard(
      () => this.#put(reportWithFailures(revision, clock.nowMs())),
      (error) => faults.report("admin", error, revision.ref),
    );
  }

  #put(report: RevisionReport): void {
    const { namespace, configuration, state } = report;
    const key = nameKey(report);
    const workload = this.#workload(configuration ? { kind: "Configuration", namespace, name: configuration } : report);
    if (this.ownerOf(key) !== workload) this.#remove(report);
    const others = workload.revisions.filter((revision) => revision.key !== key);
    workload.revisions = [...others, { key, state, problems: diagnoseRevision(report) }];
    this.#byRevision.set(key, workload);
    this.#update(workload);
  }

  #remove(name: ObjectName): void {
    const key = nameKey(name);
    const workload = name.kind === "KnativeService" ? this.get(name) : this.ownerOf(key);
    if (!workload) return;
    this.#byRevision.delete(key);
    workload.revisions = workload.revisions.filter((revision) => revision.key !== key);
    this.#update(workload);
  }

  /** A new one has no place until it has been updated. */
  #workload({ kind, namespace, name }: ObjectName): IndexedWorkload {
    const key = indexKey({ kind, namespace, name });
    let workload = this.#byKey.get(key);
    if (!workload) {
      workload = { kind, namespace, name, state: "asleep", problems: [], revisions: [], place: "", text: "" };
      this.#byKey.set(key, workload);
    }
    return workload;
  }

  #update(workload: IndexedWorkload): void {
    const { namespace, name, revisions } = workload;
    const knative = isKnative(workload);
    const service = knative
      ? this.#context.inspector.service(nameKey({ kind: "KnativeService", namespace, name }))
      : undefined;
    if (workload.place) this.counts[workload.state]--;
    this.active.delete(workload);
    if (!service && revisions.length === 0) {
      this.#move(workload, "");
      this.#byKey.delete(indexKey(workload));
      return;
    }

    const problems = revisions.flatMap((revision) => revision.problems);
    const revisionFails = revisions.some(({ state }) => state === "failing");
    // The Service would only repeat that its revision has failed, and the revision says why.
    if (service?.ready === "False" && !revisionFails) problems.unshift(diagnoseFailure(service));
    const ofRevisions = STATES.find((state) => revisions.some((revision) => revision.state === state)) ?? "asleep";
    const state = service?.ready === "False" ? "failing" : ofRevisions;
    if (knative) workload.kind = service ? "KnativeService" : "Configuration";
    workload.state = state;
    workload.problems = problems;
    const words = [nameKey(workload), service?.url, service?.reason, ...problems.map(({ reason }) => reason)];
    workload.text = [...words, ...revisions.map(({ key }) => key)].join(" ").toLowerCase();
    this.counts[state]++;
    if (state !== "asleep" || problems.length > 0) this.active.add(workload);
    this.#move(workload, [state === "failing" ? 0 : 1, namespace, name, workload.kind].join(" "));
  }

  /** Sorting all of them again would hold up requests. The place "" takes the workload out. */
  #move(workload: IndexedWorkload, place: string): void {
    if (place === workload.place) return;
    if (workload.place) this.#sorted.splice(positionAfter(this.#sorted, workload.place) - 1, 1);
    workload.place = place;
    if (place) this.#sorted.splice(positionAfter(this.#sorted, place), 0, workload);
  }
}

/** The index of the first workload whose place comes after this one, by binary search. */
export function positionAfter(sorted: readonly IndexedWorkload[], place: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as IndexedWorkload).place <= place) low = middle + 1;
    else high = middle;
  }
  return low;
}

function isKnative({ kind }: ObjectName): boolean {
  return kind === "KnativeService" || kind === "Configuration";
}

/** A Knative Service has a Configuration of the same name, which is what its revisions know. */
function indexKey(name: ObjectName): ObjectKey {
  return nameKey(isKnative(name) ? { ...name, kind: "Configuration" } : name);
}
