import type { Cancel, Clock } from "../model/clock.ts";
import { type Faults, guard } from "../model/faults.ts";
import type { Logger } from "../model/logger.ts";
import { type ObjectKey, parseKey } from "../model/object.ts";
import { WriteError } from "../model/platform.ts";
import { RECORD_TOPICS, type RecordStorage, type Records, type RecordTopic } from "../model/records.ts";
import { messageOf } from "../model/util/errors.ts";
import { SetMap } from "../model/util/set-map.ts";
import { inSlices, nextTurn } from "../model/util/slices.ts";
import { Shard } from "./shard.ts";

/** The longest that start-up waits for the records, and that an exit or a change of leader waits for the last write. */
const LONGEST_WAIT_MS = 5_000;
const WRITES_AT_ONCE = 4;
/** A workload that was missing from the start may only be hidden for now, as by a list that the API server refuses. */
const ORPHAN_SWEEP_MS = 3_600_000;

export interface RecordStoreOptions {
  /** Without one, records last only as long as the process. */
  storage: RecordStorage | undefined;
  clock: Clock;
  logger: Logger;
  faults: Faults;
  /** The namespaces that this gateway serves, if not all. The records of others may be another gateway's. */
  namespaces?: readonly string[];
  leading(): boolean;
  /** Whether what a key names still exists. */
  exists(key: ObjectKey): boolean;
}

/** Keeps all records in memory, and has the leader write those that have changed, in rare batches. */
export class RecordStore implements Records {
  readonly #options: RecordStoreOptions;
  readonly #shards: Shard[];
  readonly #subscribers = new SetMap<string, (workload: ObjectKey) => void>();
  readonly #beforeWrite = new Set<() => unknown>();
  #phase: "loading" | "loaded" | "stopped" = "loading";
  #batches = Promise.resolve();
  #cancelTimer: Cancel | undefined;
  #sweptAtMs: number;
  #failing = false;

  constructor(options: RecordStoreOptions) {
    this.#options = options;
    this.#shards = Array.from({ length: options.storage?.shards ?? 1 }, () => new Shard());
    this.#sweptAtMs = options.clock.nowMs();
  }

  /** Resolves when the records have been read, or cannot be for now. Nothing is written until they have been. */
  async load(): Promise<void> {
    const { storage } = this.#options;
    if (!storage) return;
    const opened = storage.open({
      read: (index, text) => this.#read(index, text),
      loaded: () => {
        if (this.#phase !== "loading") return;
        this.#phase = "loaded";
        this.#schedule(storage);
      },
    });
    await this.#waitBriefly(opened, "the stored records are slow to load; serving meanwhile");
  }

  get(topic: RecordTopic, workload: ObjectKey): unknown {
    return this.#shardOf(workload).get(topic, workload);
  }

  set(topic: RecordTopic, workload: ObjectKey, value: object | undefined): void {
    this.#shardOf(workload).set(topic, workload, value);
  }

  async *keys(topic: RecordTopic): AsyncGenerator<ObjectKey[]> {
    for (const shard of this.#shards) {
      yield* inSlices(shard.keys(topic).filter((key) => this.#serves(key)));
      await nextTurn();
    }
  }

  subscribe(topic: RecordTopic, listener: (workload: ObjectKey) => void): () => void {
    this.#subscribers.add(topic, listener);
    return () => this.#subscribers.delete(topic, listener);
  }

  beforeWrite(listener: () => unknown): () => void {
    this.#beforeWrite.add(listener);
    return () => this.#beforeWrite.delete(listener);
  }

  /** Call on every replica when a workload is deleted, so that a new one of its name inherits nothing. */
  remove(workload: ObjectKey): void {
    for (const topic of RECORD_TOPICS) this.set(topic, workload, undefined);
  }

  /** Writes a batch now, if this replica leads or stands in for the leader. It never rejects, and does not wait long. */
  flush({ asFollower = false } = {}): Promise<void> {
    return this.#waitBriefly(this.#enqueue(asFollower), "the records are slow to be stored; going on meanwhile");
  }

  stop(): void {
    this.#phase = "stopped";
    this.#cancelTimer?.();
    this.#options.storage?.close();
  }

  /** Which shard has a key is part of the stored format. */
  #shardOf(key: ObjectKey): Shard {
    return this.#shards[Bun.hash.crc32(key) % this.#shards.length] as Shard;
  }

  #serves(key: ObjectKey): boolean {
    const { namespace } = parseKey(key);
    return namespace === "" || (this.#options.namespaces?.includes(namespace) ?? true);
  }

  #read(index: number, text: string): void {
    const { storage, logger } = this.#options;
    const warned = this.#shards.some(({ unreadable }) => unreadable);
    try {
      for (const [topic, key] of this.#shards[index]?.read(text) ?? [])
        if (this.#serves(key))
          for (const listener of this.#subscribers.get(topic)) guard(() => listener(key), this.#fault);
    } catch (error) {
      if (warned) return;
      const fields = { place: storage?.place(index), error: messageOf(error) };
      logger.warn("cannot read the stored records, so they are left as they are; delete them to start afresh", fields);
    }
  }

  #schedule(storage: RecordStorage, waitedMs = 0): void {
    const { intervalMs } = storage;
    this.#cancelTimer = this.#options.clock.after(intervalMs - waitedMs, () => {
      const due = storage.intervalMs <= intervalMs;
      this.#schedule(storage, due ? 0 : intervalMs);
      if (due) void this.#enqueue();
    });
  }

  #enqueue(asFollower = false): Promise<void> {
    this.#batches = this.#batches.then(() => this.#writeBatch(asFollower)).catch(this.#fault);
    return this.#batches;
  }

  async #writeBatch(asFollower: boolean): Promise<void> {
    const { storage, logger, leading } = this.#options;
    const mayWrite = (): boolean => asFollower || leading();
    if (!storage || this.#phase !== "loaded" || !mayWrite()) return;
    for (const listener of this.#beforeWrite) await Promise.try(listener).catch(this.#fault);
    await this.#sweepOrphans();

    const failures: { place: string; error: string }[] = [];
    const queue = this.#shards.entries();
    const work = async (): Promise<void> => {
      for (const [index, shard] of queue) {
        if (!shard.changed || !mayWrite()) continue;
        const update = (): Promise<void> => storage.update(index, () => (mayWrite() ? shard.render() : undefined));
        await update()
          .catch((error) => (error instanceof WriteError && error.kind === "stale" ? update() : Promise.reject(error)))
          .catch((error) => failures.push({ place: storage.place(index), error: messageOf(error) }));
      }
    };
    await Promise.all(Array.from({ length: WRITES_AT_ONCE }, work));
    if (failures[0] && !this.#failing)
      logger.warn("cannot store the records, so a restart would lose recent savings and predictions", failures[0]);
    this.#failing = failures.length > 0;
  }

  /** Removes the records of workloads that were deleted while no gateway ran. */
  async #sweepOrphans(): Promise<void> {
    const { clock, exists } = this.#options;
    if (clock.nowMs() < this.#sweptAtMs + ORPHAN_SWEEP_MS) return;
    this.#sweptAtMs = clock.nowMs();
    for (const topic of RECORD_TOPICS)
      for await (const keys of this.keys(topic))
        for (const key of keys) if (!exists(key)) this.set(topic, key, undefined);
  }

  async #waitBriefly(work: Promise<void>, warning: string): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const cancel = this.#options.clock.after(LONGEST_WAIT_MS, () => {
      this.#options.logger.warn(warning);
      resolve();
    });
    await Promise.race([work, promise]).finally(cancel);
  }

  readonly #fault = (error: unknown): void => this.#options.faults.report("records", error);
}
