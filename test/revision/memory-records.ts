import type { ObjectKey } from "../../src/model/object.ts";
import type { Records, RecordTopic } from "../../src/model/records.ts";

/** Records that last only as long as the process. */
export class MemoryRecords implements Records {
  readonly #values = new Map<string, object>();

  get(topic: RecordTopic, workload: ObjectKey): unknown {
    return this.#values.get(`${topic} ${workload}`);
  }

  set(topic: RecordTopic, workload: ObjectKey, value: object | undefined): void {
    if (value) this.#values.set(`${topic} ${workload}`, value);
    else this.#values.delete(`${topic} ${workload}`);
  }

  async *keys(topic: RecordTopic): AsyncGenerator<ObjectKey[]> {
    const prefix = `${topic} `;
    yield [...this.#values.keys()].filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  }

  subscribe(): () => void {
    return () => {};
  }

  beforeWrite(): () => void {
    return () => {};
  }
}
