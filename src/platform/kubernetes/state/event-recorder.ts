import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Cancel } from "../../../model/clock.ts";
import { type Faults, guard } from "../../../model/faults.ts";
import { FIELD_MANAGER, KINDS, type Kind } from "../../../model/object.ts";
import type { Notice } from "../../../model/platform.ts";
import { messageOf } from "../../../model/util/errors.ts";
import { type ApiClient, ApiError, hasStatus, MERGE_PATCH } from "../api/client.ts";
import { EVENTS, PODS, resourcePath } from "../api/paths.ts";

/** The most Events that may wait to be written, and the most that are remembered in order to count their repeats. */
const EVENT_LIMIT = 1_000;
const MESSAGE_CHARACTERS = 4_000;
const PAUSE_MS = 50;
const REPEAT_PAUSE_MS = 10_000;
const ATTEMPTS = 12;

/** Like a `Notice`, but it may also be about a pod. Pods are not a `Kind`, because no plan reads them. */
export interface EventNotice extends Omit<Notice, "about"> {
  about: { kind: Kind | "Pod"; namespace: string; name: string };
}

/** One Event object: a notice and its repeats. */
interface Series {
  notice: EventNotice;
  name: string;
  count: number;
  firstAtMs: number;
  lastAtMs: number;
  created: boolean;
  failures: number;
  notBeforeMs: number;
}

/** Writes notices as Events in the background, one at a time. A repeated notice raises its Event's count. */
export class EventRecorder {
  readonly #api: ApiClient;
  /** Reports an exception without naming an object, because naming one would record yet another Event. */
  readonly #onFault: (error: unknown) => void;
  readonly #series = new LRUCache<string, Series>({ max: EVENT_LIMIT });
  readonly #unwritten = new Set<Series>();
  #cancel: Cancel | undefined;
  #stopped = false;

  constructor(api: ApiClient, faults: Faults) {
    this.#api = api;
    this.#onFault = (error) => faults.report("effect", error);
  }

  record(notice: EventNotice): void {
    guard(() => this.#add(notice), this.#onFault);
  }

  stop(): void {
    this.#stopped = true;
    this.#cancel?.();
  }

  #add(notice: EventNotice): void {
    const nowMs = this.#api.clock.nowMs();
    const { kind, namespace, name } = notice.about;
    const key = [kind, namespace, name, notice.uid, notice.type, notice.reason, notice.message].join("\n");
    const series = this.#series.get(key) ?? {
      notice,
      name: `${name.slice(0, 200).replace(/[.-]+$/, "")}.${randomBytes(8).toString("hex")}`,
      count: 0,
      firstAtMs: nowMs,
      lastAtMs: nowMs,
      created: false,
      failures: 0,
      notBeforeMs: 0,
    };
    this.#series.set(key, series);
    series.count++;
    series.lastAtMs = nowMs;
    if (this.#unwritten.size < EVENT_LIMIT) this.#unwritten.add(series);
    this.#schedule(0);
  }

  #schedule(delayMs: number): void {
    if (this.#stopped || this.#unwritten.size === 0) return;
    this.#cancel ??= this.#api.clock.after(delayMs, async () => {
      const nowMs = this.#api.clock.nowMs();
      const due = this.#unwritten.values().find(({ notBeforeMs }) => notBeforeMs <= nowMs);
      if (due) await this.#flush(due).catch(this.#onFault);
      this.#cancel = undefined;
      this.#schedule(PAUSE_MS);
    });
  }

  async #flush(series: Series): Promise<void> {
    this.#unwritten.delete(series);
    series.notBeforeMs = this.#api.clock.nowMs() + REPEAT_PAUSE_MS;
    try {
      await this.#write(series);
      series.created = true;
      series.failures = 0;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // 404: the Event has expired, so create it again. 409: an earlier create worked although its call timed out.
      if (hasStatus(error, 404, 409)) series.created = hasStatus(error, 409);
      if (!hasStatus(error, 400, 403, 422) && ++series.failures < ATTEMPTS) this.#unwritten.add(series);
      else this.#api.logger.debug("dropped an Event", { reason: series.notice.reason, error: messageOf(error) });
    }
  }

  #write({ notice, name, count, firstAtMs, lastAtMs, created }: Series): Promise<unknown> {
    const { about, uid, type, reason, message } = notice;
    const namespace = about.namespace || "default";
    const repeat = { count, lastTimestamp: new Date(lastAtMs) };
    if (created) {
      const path = resourcePath(EVENTS, namespace, name);
      return this.#api.json({ method: "PATCH", path, body: repeat, contentType: MERGE_PATCH });
    }
    const { apiVersion, kind } = about.kind === "Pod" ? { ...PODS, kind: about.kind } : KINDS[about.kind];
    const body = {
      metadata: { name },
      involvedObject: { apiVersion, kind, namespace: about.namespace, name: about.name, uid },
      type,
      reason,
      message: message.slice(0, MESSAGE_CHARACTERS),
      source: { component: FIELD_MANAGER },
      reportingComponent: FIELD_MANAGER,
      firstTimestamp: new Date(firstAtMs),
      ...repeat,
    };
    return this.#api.json({ method: "POST", path: resourcePath(EVENTS, namespace), body });
  }
}
