import { type ObjectKey, parseKey } from "../model/object.ts";
import type { Platform } from "../model/platform.ts";
import { SetMap } from "./set-map.ts";

const SECRET_PREFIX = "Secret/";

/** Which topics each object's last plan read. A Secret is followed for as long as it is one of them. */
export class Readings {
  readonly #platform: Pick<Platform, "followSecret">;
  readonly #secretDropped: (key: ObjectKey) => void;
  readonly #readers = new SetMap<string, ObjectKey>();
  readonly #topics = new Map<ObjectKey, ReadonlySet<string>>();
  readonly #unfollow = new Map<ObjectKey, () => void>();

  constructor(platform: Pick<Platform, "followSecret">, secretDropped: (key: ObjectKey) => void) {
    this.#platform = platform;
    this.#secretDropped = secretDropped;
  }

  readersOf(topic: string): ReadonlySet<ObjectKey> {
    return this.#readers.get(topic);
  }

  topicsOf(reader: ObjectKey): Iterable<string> {
    return this.#topics.get(reader) ?? [];
  }

  set(reader: ObjectKey, topics: ReadonlySet<string>): void {
    const last = this.#topics.get(reader);
    if (topics.size > 0) this.#topics.set(reader, topics);
    else this.#topics.delete(reader);
    for (const topic of topics) {
      if (last?.has(topic)) continue;
      this.#readers.add(topic, reader);
      if (topic.startsWith(SECRET_PREFIX) && !this.#unfollow.has(topic)) {
        const { namespace, name } = parseKey(topic);
        this.#unfollow.set(topic, this.#platform.followSecret(namespace, name));
      }
    }
    for (const topic of last ?? []) {
      if (topics.has(topic)) continue;
      this.#readers.delete(topic, reader);
      const unfollow = this.#unfollow.get(topic);
      if (unfollow && this.#readers.get(topic).size === 0) {
        this.#unfollow.delete(topic);
        unfollow();
        this.#secretDropped(topic);
      }
    }
  }

  stop(): void {
    for (const unfollow of this.#unfollow.values()) unfollow();
    this.#unfollow.clear();
  }
}
