import type { Cancel, Clock } from "../model/clock.ts";
import { type ObjectKey, parseKey } from "../model/object.ts";
import type { Platform } from "../model/platform.ts";

/** How long to wait for the platform to say whether an object exists. After that, plans treat it as absent. */
export const PATIENCE_MS = 5_000;

/** The Secrets and ConfigMaps that the platform follows for us, and which of them it has yet to tell us about. */
export class FollowedObjects {
  readonly #platform: Pick<Platform, "follow">;
  readonly #clock: Clock;
  readonly #onLoaded: (key: ObjectKey) => void;
  readonly #followed = new Map<ObjectKey, Cancel>();
  readonly #loading = new Map<ObjectKey, Cancel>();

  constructor(platform: Pick<Platform, "follow">, clock: Clock, onLoaded: (key: ObjectKey) => void) {
    this.#platform = platform;
    this.#clock = clock;
    this.#onLoaded = onLoaded;
  }

  get loading(): ReadonlyMap<ObjectKey, unknown> {
    return this.#loading;
  }

  /** Does nothing if the object is followed already. */
  follow(key: ObjectKey): void {
    if (this.#followed.has(key)) return;
    this.#loading.get(key)?.();
    this.#loading.set(
      key,
      this.#clock.after(PATIENCE_MS, () => this.markLoaded(key)),
    );
    this.#followed.set(key, this.#platform.follow(parseKey(key)));
  }

  /** The platform has said that the object exists, or that it does not. */
  markLoaded(key: ObjectKey): void {
    this.#loading.get(key)?.();
    if (this.#loading.delete(key)) this.#onLoaded(key);
  }

  drop(key: ObjectKey): void {
    for (const cancels of [this.#loading, this.#followed]) {
      cancels.get(key)?.();
      cancels.delete(key);
    }
  }

  stop(): void {
    for (const key of this.#followed.keys()) this.drop(key);
  }
}
