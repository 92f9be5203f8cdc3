import type { ObjectKey } from "./object.ts";

/** Each topic has a format of its own, with a version, and checks what it reads. */
export const RECORD_TOPICS = ["savings", "prediction", "replicas"] as const;
export type RecordTopic = (typeof RECORD_TOPICS)[number];

/**
 * Small JSON values that outlive the gateway's process, one for each topic and workload. They are loaded before the
 * first revision exists. No call waits for the store, which writes rarely, so a crash loses the latest changes.
 */
export interface Records {
  /** The value that this replica last set, or the stored one if it set none or another replica has stored one since. */
  get(topic: RecordTopic, workload: ObjectKey): unknown;
  /** The value is stored only if this replica writes a batch. It must not change afterwards. `undefined` removes the record. */
  set(topic: RecordTopic, workload: ObjectKey, value: object | undefined): void;
  /** The keys that have a record, in the namespaces that this gateway serves, a few at a time. */
  keys(topic: RecordTopic): AsyncIterable<ObjectKey[]>;
  /** `listener` hears of each record that another replica has stored. Call the result to stop. */
  subscribe(topic: RecordTopic, listener: (workload: ObjectKey) => void): () => void;
  /** `listener` runs just before each write, the one at shutdown included, and may still call `set`. It is awaited. */
  beforeWrite(listener: () => unknown): () => void;
}

/** Where a platform keeps the records, as one text for each shard. */
export interface RecordStorage {
  readonly shards: number;
  /** The time between two batches of writes. It may grow as objects are loaded. */
  readonly intervalMs: number;
  /** Names a shard for a person. */
  place(shard: number): string;
  /** Resolves when every shard has been read, or when that has failed and been logged. */
  open(reader: RecordReader): Promise<void>;
  /**
   * Stores what `render` returns, if anything, provided that the shard is still as the reader last saw it. Rejects with
   * a `stale` `WriteError` if it is not. Either way, the reader has seen the present text by then.
   */
  update(shard: number, render: () => string | undefined): Promise<void>;
  close(): void;
}

export interface RecordReader {
  /** A shard has this text now, whoever wrote it. It is "" if the shard is gone. */
  read(shard: number, text: string): void;
  /** Shards may be written from now on. After a failure, this may come long after `open` has resolved. */
  loaded(): void;
}
