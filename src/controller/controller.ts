import { backoffMs, type Cancel, type Clock } from "../model/clock.ts";
import type { Faults } from "../model/faults.ts";
import type { Logger } from "../model/logger.ts";
import {
  type ApiObject,
  FOLLOWED_KINDS,
  type Kind,
  keyOf,
  type ObjectKey,
  type ObjectRef,
  parseKey,
  refOf,
} from "../model/object.ts";
import type { Index, Plan, Planner, PlanSettings } from "../model/plan.ts";
import type { Notice, ObjectObserver, Platform } from "../model/platform.ts";
import type { ServiceReport } from "../model/status/report.ts";
import { messageOf } from "../model/util/errors.ts";
import type { RevisionKey } from "../model/workload/revision.ts";
import { combinePlans } from "./combine-plans.ts";
import { PlanDependencies } from "./dependencies.ts";
import type { Effects } from "./effects.ts";
import { FollowedObjects, PATIENCE_MS } from "./followed-objects.ts";
import { LiveState } from "./live-state.ts";
import { ObjectIndex, specTopic } from "./object-index.ts";
import { ObjectReports } from "./object-reports.ts";
import { PlanQueue } from "./plan-queue.ts";
import { PlanWriter } from "./plan-writer.ts";
import { recordingView, TOPICS, type ViewSources } from "./recording-view.ts";

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 60_000;
const FOLLOWED_PREFIXES = FOLLOWED_KINDS.map((kind) => `${kind}/`);
const SERVICE_SPECS = specTopic("KnativeService/");

export interface ControllerOptions {
  planners: readonly Planner[];
  settings: PlanSettings;
  clock: Clock;
  logger: Logger;
  faults: Faults;
  platform: Pick<Platform, "write" | "record" | "follow" | "writesAtOnce">;
  effects: Effects;
  /** Only the leader makes `writes` and records notices. Call `roleChanged` when the answer may have changed. */
  leading(): boolean;
}

interface Planned {
  /** One plan from each planner of the object's kind. */
  parts: Plan[];
  plan: Plan;
  /** False if applying the plan threw or was put off. Its writes then wait, or status would describe unserved routes. */
  inEffect: boolean;
  /** Present while it is put off: when it takes effect at the latest, however many more objects it names meanwhile. */
  putOffUntilMs?: number;
  /** How many times in a row a planner or an effect has thrown. */
  faults: number;
  cancelTimer?: Cancel;
}

/** Keeps one plan for each object, and plans the object again when something that its plan read changes. */
export class Controller implements ObjectObserver {
  readonly reports = new ObjectReports({
    keys: () => this.#writer.queue.keys(),
    // A replica that no longer leads does not try again, so it would never learn that the cause has gone.
    problem: (key) => (this.#options.leading() ? this.#writer.queue.problem(key) : undefined),
  });
  readonly #options: ControllerOptions;
  readonly #planners: Map<Kind, Planner[]>;
  readonly #cache = new ObjectIndex();
  readonly #dependencies = new PlanDependencies();
  readonly #followed: FollowedObjects;
  readonly #sources: ViewSources;
  readonly #live: LiveState;
  readonly #writer: PlanWriter;
  readonly #planned = new Map<ObjectKey, Planned>();
  readonly #outdated: PlanQueue;
  readonly #loaded = Promise.withResolvers<void>();
  readonly #awaitingSettled: (() => void)[] = [];
  /** While loading: the objects that have yet to be planned once. */
  readonly #unplanned = new Set<ObjectKey>();
  #phase: "new" | "loading" | "running" | "stopped" = "new";
  /** Ports stay closed until every route is in effect, or an early client would get a 404. */
  #opensPorts = false;

  constructor(options: ControllerOptions) {
    this.#options = options;
    this.#planners = Map.groupBy(options.planners, (planner) => planner.kind);
    this.#outdated = new PlanQueue(options.clock, {
      plan: (key) => this.#replan(key),
      writesWait: () => this.#writer.queue.canStart,
      afterSlice: (writesDue) => this.#afterSlice(writesDue),
    });
    this.#followed = new FollowedObjects(options.platform, options.clock, (key) => this.#followedLoaded(key));
    this.#sources = { ...options, cache: this.#cache, refusal: (key) => this.#writer.queue.refusal(key) };
    this.#live = new LiveState(options.effects, {
      revisionChanged: (key) => this.revisionChanged(key),
      conflictsChanged: (source) => this.#outdated.add(source),
      certificateChanged: (host) => this.#outdateReaders(TOPICS.certificate(host)),
    });
    this.#writer = new PlanWriter({
      ...options,
      leading: () => this.#phase === "running" && options.leading(),
      currentPlan: (key) => this.#currentPlan(key),
      replan: (key) => this.#outdated.add(key),
      finished: () => this.#outdated.scheduleSlice(),
      refusalChanged: (key) => this.#outdateReaders(TOPICS.refusal(key)),
      warning: (key, reason, message) => this.#warning(parseKey(key), reason, message),
    });
  }

  changed(kind: Kind, object: ApiObject): void {
    this.#store(refOf(kind, object), object);
  }

  removed(ref: ObjectRef): void {
    this.#store(ref, undefined);
  }

  /** Call once the platform has delivered every object. Resolves when each is planned, with its Secrets. */
  start(): Promise<void> {
    this.#phase = "loading";
    for (const key of this.#outdated.keys()) this.#unplanned.add(key);
    this.#outdated.start();
    return this.#loaded.promise;
  }

  /**
   * For a platform that holds only what its user wrote, and opens no port until the result resolves. There is no status
   * that an early write could spoil, so writes need not wait until every object has been planned once.
   */
  startAfresh(): Promise<void> {
    this.#phase = "running";
    this.#opensPorts = true;
    this.#outdated.start();
    return this.settled();
  }

  /** Resolves once nothing is left to plan or write. By then, a new Service's Route exists, for example. */
  settled(): Promise<void> {
    if (this.#phase === "stopped") return Promise.resolve();
    this.#outdated.scheduleSlice();
    return new Promise((resolve) => this.#awaitingSettled.push(resolve));
  }

  /** What `Effects.revisionStatus` answers may have changed. */
  revisionChanged(key: RevisionKey): void {
    this.#outdateReaders(TOPICS.status(key));
  }

  /** What `Effects.servedByPeers` or `Effects.portServers` answers may have changed. */
  peersChanged(): void {
    this.#outdateReaders(TOPICS.peers);
  }

  /** What `PlanSettings.others` answers may have changed for the objects that `affects` accepts. */
  othersChanged(affects: (key: ObjectKey) => boolean): void {
    for (const kind of this.#planners.keys()) {
      for (const key of this.#cache.keys(kind)) if (affects(key)) this.#outdated.add(key);
    }
  }

  /** What `leading` answers may have changed. */
  roleChanged(): void {
    this.#writer.catchUp();
  }

  services(): ServiceReport[] {
    return this.#live.services();
  }

  service(key: ObjectKey): ServiceReport | undefined {
    return this.#live.service(key);
  }

  get(ref: ObjectRef): ApiObject | undefined {
    return this.#cache.get(ref.kind, keyOf(ref));
  }

  has(ref: ObjectRef): boolean {
    return this.get(ref) !== undefined;
  }

  find<T extends ApiObject>(index: Index<T>, key: string): T[] {
    return this.#cache.find(index, key).objects as T[];
  }

  /** Stops planning and writing. Routes, revisions and certificates stay in effect. */
  stop(): void {
    this.#phase = "stopped";
    this.#outdated.stop();
    this.#writer.queue.stop();
    this.#followed.stop();
    for (const planned of this.#planned.values()) planned.cancelTimer?.();
    this.#loaded.resolve();
    for (const resolve of this.#awaitingSettled.splice(0)) resolve();
  }

  #store(ref: ObjectRef, object: ApiObject | undefined): void {
    const key = keyOf(ref);
    const topics = this.#cache.set(ref.kind, key, object);
    if (topics.length > 0 && this.#planners.has(ref.kind)) this.#outdated.add(key);
    if (topics.includes(specTopic(key))) this.#writer.queue.forgetRefusal(key);
    for (const topic of topics) this.#outdateReaders(topic);
    if (FOLLOWED_KINDS.includes(ref.kind)) this.#followed.markLoaded(key);
  }

  #followedLoaded(key: ObjectKey): void {
    if (this.#phase === "loading") for (const reader of this.#dependencies.readersOf(key)) this.#unplanned.add(reader);
    this.#outdateReaders(key);
  }

  #outdateReaders(topic: string): void {
    for (const reader of this.#dependencies.readersOf(topic)) this.#outdated.add(reader);
  }

  #afterSlice(writesDue: boolean): void {
    if (!this.#opensPorts && this.#allPlanned()) this.#openPorts();
    if (this.#allPlanned()) {
      this.#phase = "running";
      this.#writer.catchUp();
      this.#loaded.resolve();
    }
    this.#writer.flush(writesDue);
    if (this.#outdated.size === 0 && !this.#writer.queue.busy && this.#phase === "running")
      for (const resolve of this.#awaitingSettled.splice(0)) resolve();
  }

  #allPlanned(): boolean {
    return this.#phase === "loading" && this.#unplanned.size === 0 && this.#followed.loading.size === 0;
  }

  #openPorts(): void {
    this.#opensPorts = true;
    for (const [key, { plan }] of this.#planned) {
      if (!plan.ports?.length) continue;
      this.#unplanned.add(key);
      this.#outdated.add(key);
    }
  }

  #replan(key: ObjectKey): void {
    const { clock, faults } = this.#options;
    this.#unplanned.delete(key);
    const last = this.#planned.get(key);
    last?.cancelTimer?.();
    const planned: Planned = { parts: last?.parts ?? [], plan: {}, inEffect: false, faults: 0 };
    this.#planned.set(key, planned);
    let succeeded = false;
    try {
      succeeded = this.#plan(key, planned);
      // Routes, certificates and ports stay as they are while a newly named Secret or ConfigMap loads.
      const untilMs = last?.putOffUntilMs ?? clock.nowMs() + PATIENCE_MS;
      const waits = last !== undefined && this.#phase === "running" && this.#readsLoading(key);
      if (waits && clock.nowMs() < untilMs) planned.putOffUntilMs = untilMs;
      else this.#putIntoEffect(key, planned);
    } catch (error) {
      succeeded = false;
      faults.report("effect", error, parseKey(key));
    }

    let againAtMs = Math.min(planned.plan.againAtMs ?? Infinity, planned.putOffUntilMs ?? Infinity);
    if (!succeeded) {
      planned.faults = (last?.faults ?? 0) + 1;
      againAtMs = Math.min(againAtMs, clock.nowMs() + backoffMs(planned.faults - 1, FIRST_RETRY_MS, LONGEST_RETRY_MS));
    } else if (planned.parts.every((part) => Object.keys(part).length === 0)) {
      this.#planned.delete(key);
      this.#writer.forget(key);
    }
    if (againAtMs < Number.POSITIVE_INFINITY) {
      planned.cancelTimer = clock.after(Math.max(1, againAtMs - clock.nowMs()), () => this.#outdated.add(key));
    }
  }

  /** Returns false if a planner threw. */
  #plan(key: ObjectKey, planned: Planned): boolean {
    const ref = parseKey(key);
    const object = this.#cache.get(ref.kind, key);
    const topics = new Set<string>();
    const view = recordingView(this.#sources, this.#options.clock.nowMs(), topics);
    const planners = object ? (this.#planners.get(ref.kind) ?? []) : [];
    let succeeded = true;
    planned.parts = planners.map((planner, position): Plan => {
      try {
        return planner.plan(object as ApiObject, view);
      } catch (error) {
        succeeded = false;
        for (const topic of this.#dependencies.topicsOf(key)) topics.add(topic);
        return this.#afterFault(ref, error, planned.parts[position]);
      }
    });
    planned.plan = combinePlans(planned.parts);
    this.#setDependencies(key, topics);
    return succeeded;
  }

  #putIntoEffect(key: ObjectKey, planned: Planned): void {
    const { plan } = planned;
    this.reports.set(key, plan);
    this.#live.apply(key, this.#opensPorts ? plan : { ...plan, ports: [] });
    planned.inEffect = true;
    this.#writer.planned(key, plan);
  }

  /** A Secret or ConfigMap is followed, and kept, only while some plan reads it. */
  #setDependencies(key: ObjectKey, topics: ReadonlySet<string>): void {
    for (const unread of this.#dependencies.set(key, topics).filter(isFollowed)) {
      this.#followed.drop(unread);
      this.#cache.set(parseKey(unread).kind, unread, undefined);
    }
    for (const topic of topics) {
      if (isFollowed(topic)) this.#followed.follow(topic);
      // A dependent is starting, and would fail if the Service that it depends on stayed behind thousands of others.
      else if (topic.startsWith(SERVICE_SPECS)) this.#outdated.hasten(topic.slice(specTopic("").length));
    }
  }

  /** When a planner throws, what it last planned stays in effect, but none of those writes are made. */
  #afterFault(about: ObjectRef, error: unknown, last: Plan | undefined): Plan {
    this.#options.faults.log("plan", "planning failed", error, about);
    const notice = this.#warning(about, "PlanFailed", `Rouse cannot process this object: ${messageOf(error)}`);
    return { ...last, writes: undefined, repairs: undefined, againAtMs: undefined, notices: [notice] };
  }

  /**
   * The plan whose writes may be made and whose notices recorded. It must be up to date and in effect, and must not
   * have read an object that is still loading, since it took that object to be absent.
   */
  #currentPlan(key: ObjectKey): Plan | undefined {
    if (this.#phase !== "running" || this.#outdated.has(key)) return undefined;
    const planned = this.#planned.get(key);
    return planned?.inEffect && !this.#readsLoading(key) ? planned.plan : undefined;
  }

  #readsLoading(key: ObjectKey): boolean {
    return (
      this.#followed.loading.size > 0 &&
      this.#dependencies.topicsOf(key).some((topic) => this.#followed.loading.has(topic))
    );
  }

  #warning(about: ObjectRef, reason: string, message: string): Notice {
    return { about, uid: this.#cache.get(about.kind, keyOf(about))?.metadata.uid, type: "Warning", reason, message };
  }
}

function isFollowed(topic: string): boolean {
  return FOLLOWED_PREFIXES.some((prefix) => topic.startsWith(prefix));
}
