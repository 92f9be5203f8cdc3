import type { Faults } from "../../model/faults.ts";
import { FIELD_MANAGER } from "../../model/object.ts";
import { WriteError } from "../../model/platform.ts";
import type { RecordReader, RecordStorage } from "../../model/records.ts";
import { messageOf } from "../../model/util/errors.ts";
import { APPLY_PATCH, type ApiClient, type Call, hasStatus, MERGE_PATCH } from "./api/client.ts";
import { Informer } from "./api/informer.ts";
import type { Versioned } from "./api/object-cache.ts";
import { resourcePath } from "./api/paths.ts";
import { APP_LABELS, RECORD_CONFIG_MAPS } from "./names.ts";

const CONFIG_MAPS = { apiVersion: "v1", plural: "configmaps" };
const LABELS = { ...APP_LABELS, "app.kubernetes.io/component": "records" };
export const DATA_KEY = "records.json";

interface ConfigMap extends Versioned {
  data?: Record<string, string>;
}

/** The records as ConfigMaps in the gateway's own namespace. Every replica watches them. */
export class RecordConfigMaps implements RecordStorage {
  readonly shards = RECORD_CONFIG_MAPS.length;
  readonly intervalMs = 300_000;
  readonly #api: ApiClient;
  readonly #namespace: string;
  readonly #faults: Faults;
  #informer: Informer<ConfigMap, ConfigMap> | undefined;

  constructor(api: ApiClient, namespace: string, faults: Faults) {
    this.#api = api;
    this.#namespace = namespace;
    this.#faults = faults;
  }

  place(shard: number): string {
    return `ConfigMap ${this.#namespace}/${RECORD_CONFIG_MAPS[shard]}`;
  }

  async open(reader: RecordReader): Promise<void> {
    const shardOf = ({ metadata }: ConfigMap): number => RECORD_CONFIG_MAPS.indexOf(metadata.name);
    this.#informer = new Informer<ConfigMap, ConfigMap>(this.#api, {
      resource: CONFIG_MAPS,
      namespace: this.#namespace,
      selectors: {
        labelSelector: Object.entries(LABELS)
          .map((label) => label.join("="))
          .join(),
      },
      pageSize: 4,
      keep: (configMap) => (shardOf(configMap) < 0 ? undefined : configMap),
      changed(configMap) {
        reader.read(shardOf(configMap), configMap.data?.[DATA_KEY] ?? "");
        // The reader has the records now, and the cache is needed only for the resource version.
        configMap.data = undefined;
      },
      removed: (configMap) => reader.read(shardOf(configMap), ""),
      failed: (_, error) => this.#faults.report("records", error),
      liveChanged: () => this.#informer?.live && reader.loaded(),
      refusalWarning:
        "may not read its ConfigMaps, so savings and predictions will not survive a restart; apply this release's Role",
      longestDeniedRetryMs: this.intervalMs,
    });
    await this.#informer.loaded;
  }

  async update(shard: number, render: () => string | undefined): Promise<void> {
    const name = RECORD_CONFIG_MAPS[shard] ?? "";
    const known = this.#informer?.cache.get(this.#namespace, name) ?? (await this.#ensure(name));
    const text = render();
    if (text === undefined) return;
    const body = { metadata: { resourceVersion: known.metadata.resourceVersion }, data: { [DATA_KEY]: text } };
    try {
      await this.#patch(name, { contentType: MERGE_PATCH, body });
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      await this.#ensure(name);
      throw new WriteError("stale", messageOf(error));
    }
  }

  close(): void {
    this.#informer?.stop();
  }

  /** Makes the ConfigMap if there is none, and reads it. The data of one that exists is not touched. */
  #ensure(name: string): Promise<ConfigMap> {
    const body = { apiVersion: "v1", kind: "ConfigMap", metadata: { name, labels: LABELS } };
    return this.#patch(name, { contentType: APPLY_PATCH, query: { fieldManager: FIELD_MANAGER, force: true }, body });
  }

  async #patch(name: string, call: Partial<Call>): Promise<ConfigMap> {
    const path = resourcePath(CONFIG_MAPS, this.#namespace, name);
    const configMap = await this.#api.json<ConfigMap>({ ...call, method: "PATCH", path });
    this.#informer?.cache.wrote(configMap);
    return configMap;
  }
}
