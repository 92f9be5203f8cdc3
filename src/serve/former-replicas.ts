// The size that a workload's owner last gave it, which `rouse uninstall` gives back. Rouse's first write to the scale
// erases it from the object, and the gateway may write nothing else there, so it is kept in the records.
import { z } from "zod";
import type { WorkloadObject } from "../controller/core/objects.ts";
import { isRouseManager } from "../manifest/own-class.ts";
import { isOptedIn } from "../manifest/settings.ts";
import type { Cancel, Clock } from "../model/clock.ts";
import { type ApiObject, isWorkloadKind, type Kind, keyOf, refOf } from "../model/object.ts";
import type { RecordStore } from "../records/store.ts";

/** Workloads are often applied many at a time, and one write should cover them. */
const BATCH_MS = 1_000;

const recordSchema = z.object({ version: z.literal(1), replicas: z.int32().positive() });

export function readFormerReplicas(record: unknown): number | undefined {
  return recordSchema.safeParse(record).data?.replicas;
}

export class FormerReplicas {
  readonly #records: RecordStore;
  readonly #clock: Clock;
  readonly #loaded: Promise<void>;
  readonly #leading: () => boolean;
  #unwritten = false;
  #cancel: Cancel | undefined;

  /** `loaded` resolves once the stored records are read. They would replace any record that was set earlier. */
  constructor(records: RecordStore, clock: Clock, loaded: Promise<void>, leading: () => boolean) {
    this.#records = records;
    this.#clock = clock;
    this.#loaded = loaded;
    this.#leading = leading;
  }

  changed(kind: Kind, object: ApiObject): void {
    if (!isWorkloadKind(kind) || !isOptedIn(object)) return;
    const replicas = (object as WorkloadObject).spec?.replicas;
    const setByOwner = object.metadata.fieldOwners?.some((by) => by.ownsReplicas && !isRouseManager(by.manager));
    if (replicas && setByOwner) void this.#loaded.then(() => this.#record(keyOf(refOf(kind, object)), replicas));
  }

  /** A new gateway sees the workloads before it leads, and only the leader writes. */
  roleChanged(): void {
    this.#writeSoon();
  }

  stop(): void {
    this.#cancel?.();
  }

  #record(key: string, replicas: number): void {
    // Most workloads have one replica, and those need no record.
    if (replicas === (readFormerReplicas(this.#records.get("replicas", key)) ?? 1)) return;
    this.#records.set("replicas", key, { version: 1, replicas });
    this.#unwritten = true;
    this.#writeSoon();
  }

  /** Unlike savings, a size cannot be learnt again after a crash, so it does not wait for the next batch. */
  #writeSoon(): void {
    if (!this.#unwritten) return;
    this.#cancel ??= this.#clock.after(BATCH_MS, () => {
      this.#cancel = undefined;
      if (!this.#leading()) return;
      this.#unwritten = false;
      void this.#records.flush();
    });
  }
}
