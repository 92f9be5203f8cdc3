import type { Cancel, Clock } from "../model/clock.ts";
import { messageOf } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import { type ApiObject, type Kind, keyOf, type ObjectKey, type ObjectRef, parseKey, refOf } from "../model/object.ts";
import type { Index, Plan, Planner, PlanSettings, View } from "../model/plan.ts";
import type { Notice, ObjectObserver, Platform, Write } from "../model/platform.ts";
import type { ServiceReport } from "../model/report.ts";
import type { RevisionKey } from "../model/revision.ts";
import type { Effects } from "./effects.ts";
import { LiveState } from "./live-state.ts";
import { ObjectCache } from "./object-cache.ts";
import { Readings } from "./readings.ts";
import { Writer } from "./writer.ts";

/** The longest that planning keeps requests waiting. */
const SLICE_MS = 4;
const NO_WRITES: readonly Write[] = [];
const PEERS_TOPIC = "peers";

export interface ControllerOptions {
  planners: readonly Planner[];
  settings: PlanSettings;
  clock: Clock;
  logger: Logger;
  platform: Pick<Platform, "write" | "record" | "followSecret">;
  effects: Effects;
}

interface Planned {
  /** One for each planner of the kind. */
  parts: Plan[];
  plan: Plan;
  /** The notices of `plan` that have been recorded. */
  recorded?: Set<string>;
  cancelTimer?: Cancel;
}

/** Keeps one plan for each object, and makes it again when something that it read changes. */
export class Controller implements ObjectObserver {
  readonly #options: ControllerOptions;
  readonly #planners: Map<Kind, Planner[]>;
  readonly #cache = new ObjectCache();
  readonly #readings: Readings;
  readonly #live: LiveState;
  readonly #writer: Writer;
  readonly #planned = new Map<ObjectKey, Planned>();
  /** Revisions are planned before all else, so that no route names one that the gateway has yet to hear of. */
  readonly #outdatedRevisions = new Set<ObjectKey>();
  readonly #outdated = new Set<ObjectKey>();
  readonly #loaded = Promise.withResolvers<void>();
  /** While loading: the objects that have yet to be planned once. */
  readonly #unplanned = new Set<ObjectKey>();
  #phase: "new" | "loading" | "running" | "stopped" = "new";
  #leader = false;
  #cancelSlice: Cancel | undefined;

  constructor(options: ControllerOptions) {
    this.#options = options;
    this.#planners = Map.groupBy(options.planners, (planner) => planner.kind);
    this.#readings = new Readings(options.platform, (key) => this.#cache.set("Secret", key, undefined));
    this.#live = new LiveState(options.effects);
    this.#writer = new Writer({
      ...options,
      mayWrite: () => this.#mayWrite(),
      writesOf: (key) => this.#writesOf(key),
      replan: (key) => this.#outdate(key),
      refusalChanged: (key, message) => this.#refusalChanged(key, message),
    });
  }

  changed(kind: Kind, object: ApiObject): void {
    this.#store(refOf(kind, object), object);
  }

  removed(ref: ObjectRef): void {
    this.#store(ref, undefined);
  }

  /** Call once the platform has delivered every object. Resolves when each has been planned. */
  start(): Promise<void> {
    this.#phase = "loading";
    for (const key of [...this.#outdatedRevisions, ...this.#outdated]) this.#unplanned.add(key);
    this.#runSlice();
    return this.#loaded.promise;
  }

  /** What `Effects.revisionStatus` answers may have changed. */
  revisionChanged(key: RevisionKey): void {
    this.#touch(`status ${key}`);
  }

  /** What `Effects.servedByPeers` answers may have changed. */
  peersChanged(): void {
    this.#touch(PEERS_TOPIC);
  }

  /** A controller starts as a follower. */
  setLeader(leader: boolean): void {
    if (this.#leader === leader) return;
    this.#leader = leader;
    this.#catchUp();
  }

  services(): ServiceReport[] {
    return this.#live.services();
  }

  /** Stops planning and writing. What is in effect stays so. */
  stop(): void {
    this.#phase = "stopped";
    this.#cancelSlice?.();
    this.#writer.stop();
    this.#readings.stop();
    for (const planned of this.#planned.values()) planned.cancelTimer?.();
    this.#loaded.resolve();
  }

  #store(ref: ObjectRef, object: ApiObject | undefined): void {
    const key = keyOf(ref);
    const topics = this.#cache.set(ref.kind, key, object);
    if (topics.length > 0 && this.#planners.has(ref.kind)) this.#outdate(key);
    for (const topic of topics) this.#touch(topic);
  }

  #touch(topic: string): void {
    for (const reader of this.#readings.readersOf(topic)) this.#outdate(reader);
  }

  #queueOf(key: ObjectKey): Set<ObjectKey> {
    return key.startsWith("Revision/") ? this.#outdatedRevisions : this.#outdated;
  }

  #outdate(key: ObjectKey): void {
    this.#queueOf(key).add(key);
    this.#scheduleSlice();
  }

  #scheduleSlice(): void {
    if (this.#phase === "new" || this.#phase === "stopped") return;
    this.#cancelSlice ??= this.#options.clock.after(0, () => this.#runSlice());
  }

  #runSlice(): void {
    const { clock, logger } = this.#options;
    const endMs = clock.nowMs() + SLICE_MS;
    this.#cancelSlice = undefined;
    // What this slice outdates waits for the next, so a plan that outdates itself cannot hold the event loop.
    let budget = this.#outdatedRevisions.size + this.#outdated.size;
    for (; budget > 0 && clock.nowMs() < endMs; budget--) {
      const queue = this.#outdatedRevisions.size > 0 ? this.#outdatedRevisions : this.#outdated;
      const [key] = queue;
      if (key === undefined) break;
      queue.delete(key);
      this.#unplanned.delete(key);
      try {
        this.#replan(key);
      } catch (error) {
        logger.error("plan could not be put into effect", { object: key, error: messageOf(error) });
      }
    }
    if (this.#outdatedRevisions.size + this.#outdated.size > 0) this.#scheduleSlice();
    if (this.#phase === "loading" && this.#unplanned.size === 0) {
      this.#phase = "running";
      this.#catchUp();
      this.#loaded.resolve();
    }
  }

  #replan(key: ObjectKey): void {
    const ref = parseKey(key);
    const object = this.#cache.get(ref.kind, key);
    const last = this.#planned.get(key);
    last?.cancelTimer?.();

    const topics = new Set<string>();
    const view = this.#view(topics);
    const planners = object ? (this.#planners.get(ref.kind) ?? []) : [];
    const parts = planners.map((planner, position): Plan => {
      try {
        return planner.plan(object as ApiObject, view);
      } catch (error) {
        for (const topic of this.#readings.topicsOf(key)) topics.add(topic);
        return this.#afterFault(ref, error, last?.parts[position]);
      }
    });
    const planned: Planned = { parts, plan: combine(parts), recorded: last?.recorded };
    if (object) this.#planned.set(key, planned);
    else this.#planned.delete(key);
    this.#readings.set(key, topics);

    const { againAtMs, writes } = planned.plan;
    if (againAtMs !== undefined) {
      planned.cancelTimer = this.#options.clock.after(Math.max(1, againAtMs - view.nowMs), () => this.#outdate(key));
    }
    const { revisions, conflicts } = this.#live.apply(key, last?.plan ?? {}, planned.plan);
    for (const revision of revisions) this.revisionChanged(revision);
    for (const source of conflicts) this.#touch(`conflicts ${source}`);

    if (!writes?.length) this.#writer.settle(key);
    if (!this.#mayWrite() || this.#queueOf(key).has(key)) return;
    this.#recordNotices(planned);
    if (writes?.length) this.#writer.request(key);
  }

  /** A planner that throws leaves in effect what it last planned, and writes nothing. */
  #afterFault(about: ObjectRef, error: unknown, last: Plan | undefined): Plan {
    const stack = error instanceof Error ? error.stack : undefined;
    this.#options.logger.error("planning failed", { object: keyOf(about), error: messageOf(error), stack });
    const notice = this.#warning(about, "PlanFailed", `Rouse cannot process this object: ${messageOf(error)}`);
    return { ...last, writes: undefined, againAtMs: undefined, notices: [notice] };
  }

  #view(topics: Set<string>): View {
    const { settings, clock, effects } = this.#options;
    return {
      settings,
      nowMs: clock.nowMs(),
      get: <T extends ApiObject>(kind: Kind, namespace: string, name: string): T | undefined => {
        const key = keyOf({ kind, namespace, name });
        topics.add(key);
        return this.#cache.get(kind, key) as T | undefined;
      },
      find: <T extends ApiObject>(index: Index<T>, key: string): T[] => {
        const { topic, objects } = this.#cache.find(index, key);
        topics.add(topic);
        return objects as T[];
      },
      revisionStatus: (revision) => {
        topics.add(`status ${revision}`);
        return effects.revisionStatus(revision);
      },
      conflicts: (source) => {
        topics.add(`conflicts ${keyOf(source)}`);
        return effects.conflicts(keyOf(source));
      },
      servedByPeers: (source, routes) => {
        const served = effects.servedByPeers(keyOf(source), routes);
        // Only plans that are waiting hear of peers: a replica turns ready with every route loaded.
        if (!served) topics.add(PEERS_TOPIC);
        return served;
      },
      refusedWrite: (source) => {
        topics.add(`refusal ${keyOf(source)}`);
        return this.#writer.refusal(keyOf(source));
      },
    };
  }

  #mayWrite(): boolean {
    return this.#leader && this.#phase === "running";
  }

  #writesOf(key: ObjectKey): readonly Write[] {
    if (!this.#mayWrite() || this.#queueOf(key).has(key)) return NO_WRITES;
    return this.#planned.get(key)?.plan.writes ?? NO_WRITES;
  }

  /** Takes up the writes and notices that were planned while this replica could not make them. */
  #catchUp(): void {
    if (!this.#mayWrite()) return;
    for (const [key, { plan }] of this.#planned) {
      if (plan.writes?.length || plan.notices?.length) this.#outdate(key);
    }
  }

  #recordNotices(planned: Planned): void {
    const last = planned.recorded;
    planned.recorded = undefined;
    for (const notice of planned.plan.notices ?? []) {
      const id = [keyOf(notice.about), notice.uid, notice.reason, notice.message].join(" ");
      if (!last?.has(id) && !planned.recorded?.has(id)) this.#options.platform.record(notice);
      planned.recorded = (planned.recorded ?? new Set<string>()).add(id);
    }
  }

  #refusalChanged(key: ObjectKey, message: string | undefined): void {
    if (message !== undefined) this.#options.platform.record(this.#warning(parseKey(key), "WriteRefused", message));
    this.#touch(`refusal ${key}`);
  }

  #warning(about: ObjectRef, reason: string, message: string): Notice {
    return { about, uid: this.#cache.get(about.kind, keyOf(about))?.metadata.uid, type: "Warning", reason, message };
  }
}

function combine(parts: Plan[]): Plan {
  if (parts.length <= 1) return parts[0] ?? {};
  const times = parts.flatMap((part) => part.againAtMs ?? []);
  return {
    routes: parts.flatMap((part) => part.routes ?? []),
    revisions: parts.flatMap((part) => part.revisions ?? []),
    certificates: parts.flatMap((part) => part.certificates ?? []),
    service: parts.find((part) => part.service)?.service,
    writes: parts.flatMap((part) => part.writes ?? []),
    notices: parts.flatMap((part) => part.notices ?? []),
    againAtMs: times.length > 0 ? Math.min(...times) : undefined,
  };
}
