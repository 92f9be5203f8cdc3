import type { ObjectKey } from "./object.ts";

/** Each topic has a format of its own, with a version, and checks what it reads. */
export type RecordTopic = "savings" | "prediction";

/**
 * Small JSON values that outlive the gateway's process, one for each topic and workload. They are loaded before the
 * first revision exists. No call waits for the store, which writes rarely, so a crash loses the latest changes.
 */
export interface Records {
  /** What this replica last set, or else the latest that any replica has stored. */
  get(topic: RecordTopic, workload: ObjectKey): unknown;
  /** Call on the leader only. `undefined` removes the record. */
  set(topic: RecordTopic, workload: ObjectKey, value: object | undefined): void;
  /** `listener` hears of each record that another replica has stored. Call the result to stop. */
  subscribe(topic: RecordTopic, listener: (workload: ObjectKey) => void): () => void;
  /** `listener` runs just before each write, the one at shutdown included, and may still call `set`. */
  beforeWrite(listener: () => void): () => void;
}
