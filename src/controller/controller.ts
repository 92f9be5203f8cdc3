import { backoffMs, type Cancel, type Clock } from "../model/clock.ts";
import { messageOf } from "../model/errors.ts";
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
import type { Notice, ObjectObserver, Platform, Write } from "../model/platform.ts";
import type { ServiceReport } from "../model/report.ts";
import type { RevisionKey } from "../model/revision.ts";
import { combinePlans } from "./combine-plans.ts";
import { PlanDependencies } from "./dependencies.ts";
import type { Effects } from "./effects.ts";
import { FollowedObjects, PATIENCE_MS } from "./followed-objects.ts";
import { LiveState } from "./live-state.ts";
import { ObjectIndex, specTopic } from "./object-index.ts";
import { ObjectReports } from "./object-reports.ts";
import { PlanQueue } from "./plan-queue.ts";
import { recordingView, TOPICS, type ViewSources } from "./recording-view.ts";
import { WriteQueue } from "./write-queue.ts";

/** Writes wait until every plan is up to date, because one plan's effects can change another. This limits that wait. */
const LONGEST_WRITE_DELAY_MS = 250;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 60_000;
const NO_WRITES: readonly Write[] = [];

export interface ControllerOptions {
  planners: readonly Planner[];
  settings: PlanSettings;
  clock: Clock;
  logger: Logger;
  faults: Faults;
  platform: Pick<Platform, "write" | "record" | "follow">;
  effects: Effects;
  /** Only the leader makes `writes` and records notices. Call `roleChanged` when the answer may have changed. */
  leading(): boolean;
}

interface Planned {
  /** One plan from each planner of the object's kind. */
  parts: Plan[];
  plan: Plan;
  /** The notices of `plan` that have been recorded. */
  recorded?: Set<string>;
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
  readonly reports = new ObjectReports();
  readonly #options: ControllerOptions;
  readonly #planners: Map<Kind, Planner[]>;
  readonly #cache = new ObjectIndex();
  readonly #dependencies = new PlanDependencies();
  readonly #followed: FollowedObjects;
  readonly #sources: ViewSources;
  readonly #live: LiveState;
  readonly #writes: WriteQueue;
  readonly #planned = new Map<ObjectKey, Planned>();
  readonly #outdated: PlanQueue;
  readonly #loaded = Promise.withResolvers<void>();
  readonly #awaitingSettled: (() => void)[] = [];
  /** While loading: the objects that have yet to be planned once. */
  readonly #unplanned = new Set<ObjectKey>();
  #phase: "new" | "loading" | "running" | "stopped" = "new";
  /** Ports stay closed until every route is in effect, or an early client would get a 404. */
  #opensPorts = false;
  /** Writes or notices may have been held back since the last `#catchUp`. */
  #heldBack = true;
  #flushByMs: number | undefined;

  constructor(options: ControllerOptions) {
    this.#options = options;
    this.#planners = Map.groupBy(options.planners, (planner) => planner.kind);
    this.#outdated = new PlanQueue(options.clock, {
      plan: (key) => this.#replan(key),
      afterSlice: () => this.#afterSlice(),
    });
    this.#followed = new FollowedObjects(options.platform, options.clock, (key) => this.#followedLoaded(key));
    this.#sources = { ...options, cache: this.#cache, refusal: (key) => this.#writes.refusal(key) };
    this.#live = new LiveState(options.effects, {
      revisionChanged: (key) => this.revisionChanged(key),
      conflictsChanged: (source) => this.#outdateReaders(TOPICS.conflicts(source)),
      certificateChanged: (host) => this.#outdateReaders(TOPICS.certificate(host)),
    });
    this.#writes = new WriteQueue({
      ...options,
      mayWrite: () => this.#mayWrite(),
      writesOf: (key) => this.#writesOf(key),
      independent: (key) => this.#planned.get(key)?.plan.independentWrites ?? false,
      replan: (key) => this.#outdated.add(key),
      finished: () => this.#outdated.scheduleSlice(),
      refusalChanged: (key, message) => this.#refusalChanged(key, message),
      keepsFailing: (key, message) => options.platform.record(this.#warning(parseKey(key), "WriteFailed", message)),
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
    this.#catchUp();
  }

  services(): ServiceReport[] {
    return this.#live.services();
  }

  service(key: ObjectKey): ServiceReport | undefined {
    return this.#live.service(key);
  }

  has(ref: ObjectRef): boolean {
    return this.#cache.get(ref.kind, keyOf(ref)) !== undefined;
  }

  find<T extends ApiObject>(index: Index<T>, key: string): T[] {
    return this.#cache.find(index, key).objects as T[];
  }

  /** Stops planning and writing. Routes, revisions and certificates stay in effect. */
  stop(): void {
    this.#phase = "stopped";
    this.#outdated.stop();
    this.#writes.stop();
    this.#followed.stop();
    for (const planned of this.#planned.values()) planned.cancelTimer?.();
    this.#loaded.resolve();
    for (const resolve of this.#awaitingSettled.splice(0)) resolve();
  }

  #store(ref: ObjectRef, object: ApiObject | undefined): void {
    const key = keyOf(ref);
    const topics = this.#cache.set(ref.kind, key, object);
    if (topics.length > 0 && this.#planners.has(ref.kind)) this.#outdated.add(key);
    if (topics.includes(specTopic(key))) this.#writes.forgetRefusal(key);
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

  #afterSlice(): void {
    if (!this.#opensPorts && this.#allPlanned()) this.#openPorts();
    if (this.#allPlanned()) {
      this.#phase = "running";
      this.#catchUp();
      this.#loaded.resolve();
    }
    const nowMs = this.#options.clock.nowMs();
    const upToDate = this.#outdated.size === 0;
    this.#flushByMs ??= nowMs + LONGEST_WRITE_DELAY_MS;
    if (upToDate || nowMs >= this.#flushByMs) {
      this.#flushByMs = undefined;
      this.#writes.flush();
    }
    if (upToDate && !this.#writes.busy && this.#phase === "running")
      for (const resolve of this.#awaitingSettled.splice(0)) resolve();
  }

  #allPlanned(): boolean {
    return this.#phase === "loading" && this.#unplanned.size === 0 && [...this.#followed.loading].length === 0;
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
    const planned: Planned = {
      parts: last?.parts ?? [],
      plan: {},
      recorded: last?.recorded,
      inEffect: false,
      faults: 0,
    };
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
    } else if (planned.parts.every((part) => Object.keys(part).length === 0)) this.#planned.delete(key);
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
    const { writes, repairs } = planned.plan;
    this.reports.set(key, planned.plan);
    this.#live.apply(key, this.#opensPorts ? planned.plan : { ...planned.plan, ports: [] });
    planned.inEffect = true;
    if (!writes?.length && !repairs?.length) this.#writes.settle(key);
    if (this.#mayWrite() && this.#mayActOn(key)) this.#recordNotices(planned);
    if (this.#writesOf(key).length > 0) this.#writes.request(key);
  }

  /** A Secret or ConfigMap is followed, and kept, only while some plan reads it. */
  #setDependencies(key: ObjectKey, topics: ReadonlySet<string>): void {
    for (const unread of this.#dependencies.set(key, topics).filter(isFollowed)) {
      this.#followed.drop(unread);
      this.#cache.set(parseKey(unread).kind, unread, undefined);
    }
    for (const topic of topics) if (isFollowed(topic)) this.#followed.follow(topic);
  }

  /** When a planner throws, what it last planned stays in effect, but none of those writes are made. */
  #afterFault(about: ObjectRef, error: unknown, last: Plan | undefined): Plan {
    this.#options.faults.log("plan", "planning failed", error, about);
    const notice = this.#warning(about, "PlanFailed", `Rouse cannot process this object: ${messageOf(error)}`);
    return { ...last, writes: undefined, repairs: undefined, againAtMs: undefined, notices: [notice] };
  }

  #mayWrite(): boolean {
    const allowed = this.#phase === "running" && this.#options.leading();
    if (!allowed) this.#heldBack = true;
    return allowed;
  }

  /**
   * Whether to make this plan's writes and record its notices. The plan must be up to date and in effect, and must not
   * have read an object that is still loading, since it took that object to be absent.
   */
  #mayActOn(key: ObjectKey): boolean {
    if (this.#phase !== "running" || this.#outdated.has(key) || !this.#planned.get(key)?.inEffect) return false;
    return !this.#readsLoading(key);
  }

  #readsLoading(key: ObjectKey): boolean {
    return [...this.#followed.loading].some((loading) => this.#dependencies.readersOf(loading).has(key));
  }

  #writesOf(key: ObjectKey): readonly Write[] {
    const which = this.#mayWrite() ? "writes" : "repairs";
    return (this.#mayActOn(key) && this.#planned.get(key)?.plan[which]) || NO_WRITES;
  }

  /** Takes up the writes and notices that were planned while this replica could not make them. */
  #catchUp(): void {
    if (!this.#mayWrite() || !this.#heldBack) return;
    this.#heldBack = false;
    for (const [key, { plan }] of this.#planned) {
      if (plan.writes?.length || plan.notices?.length) this.#outdated.add(key);
    }
  }

  #recordNotices(planned: Planned): void {
    const last = planned.recorded;
    planned.recorded = undefined;
    for (const { round, ...notice } of planned.plan.notices ?? []) {
      const id = [keyOf(notice.about), notice.uid, notice.reason, notice.message, round].join(" ");
      if (!last?.has(id) && !planned.recorded?.has(id)) this.#options.platform.record(notice);
      planned.recorded = (planned.recorded ?? new Set<string>()).add(id);
    }
  }

  #refusalChanged(key: ObjectKey, message: string | undefined): void {
    if (message !== undefined) this.#options.platform.record(this.#warning(parseKey(key), "WriteRefused", message));
    this.#outdateReaders(TOPICS.refusal(key));
  }

  #warning(about: ObjectRef, reason: string, message: string): Notice {
    return { about, uid: this.#cache.get(about.kind, keyOf(about))?.metadata.uid, type: "Warning", reason, message };
  }
}

function isFollowed(topic: string): boolean {
  return FOLLOWED_KINDS.some((kind) => topic.startsWith(`${kind}/`));
}
