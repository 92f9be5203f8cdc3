import { Faults } from "../../src/model/faults.ts";
import { WriteError } from "../../src/model/platform.ts";
import { RecordStore } from "../../src/records/store.ts";

/** Texts that several replicas share. Like a watch, it can be made to lag. */
export class SharedStorage {
  texts = new Map();
  writes = 0;
  #clients = new Set();

  constructor(shards = 4) {
    this.shards = shards;
  }

  put(shard, text) {
    this.texts.set(shard, text);
    for (const client of this.#clients) if (!client.lagging) client.catchUp();
  }

  client() {
    const seen = new Map();
    let reader;
    const client = {
      shards: this.shards,
      intervalMs: 300_000,
      lagging: false,
      place: (shard) => `shard ${shard}`,
      catchUp: () => {
        for (const [shard, text] of this.texts) {
          if (seen.get(shard) === text) continue;
          seen.set(shard, text);
          reader.read(shard, text);
        }
      },
      open: async (given) => {
        reader = given;
        this.#clients.add(client);
        client.catchUp();
        reader.loaded();
      },
      update: async (shard, render) => {
        const text = render();
        if (text === undefined) return;
        await client.beforeUpdate?.();
        const stale = seen.get(shard) !== this.texts.get(shard);
        if (!stale) this.writes++;
        if (!stale) this.put(shard, text);
        client.catchUp();
        if (stale) throw new WriteError("stale", "it has changed");
      },
      close: () => this.#clients.delete(client),
    };
    return client;
  }
}

/** A replica's store. `storageFor` gets the logger, whose warnings and errors are kept in `logs`. */
export function replica(clock, storageFor, { leading = true, exists = () => true, namespaces } = {}) {
  const logs = [];
  const log = (message, fields) => logs.push({ message, ...fields });
  const logger = { debug() {}, info() {}, warn: log, error: log };
  const self = { logs, logger, leading, storage: storageFor(logger), faults: new Faults(clock, logger) };
  self.records = new RecordStore({ ...self, clock, leading: () => self.leading, exists, namespaces });
  return self;
}

export async function loaded(...options) {
  const self = replica(...options);
  await self.records.load();
  return self;
}
