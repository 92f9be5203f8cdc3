import type { Clock } from "../../model/clock.ts";
import type { Logger } from "../../model/logger.ts";
import type { ApiObject } from "../../model/object.ts";
import { changedNames, versionsOf } from "./changes.ts";

/** A missing object is removed only after this long, since editors and git delete or truncate a file to rewrite it. */
export const REMOVAL_DELAY_MS = 2_000;

export type Words = Pick<ReadonlySet<string>, "has">;

/** The Services, or the Secrets, that are in effect. Additions and edits take effect at once, and removals after a delay. */
export class ServedObjects<T extends ApiObject> {
  documents: T[] = [];

  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #noun: string;
  #missingSinceMs = new Map<string, number>();

  constructor(clock: Clock, logger: Logger, noun: "service" | "secret") {
    this.#noun = noun;
    this.#clock = clock;
    this.#logger = logger;
  }

  /** Whether some object is still in effect although the files no longer hold it. */
  get removalPending(): boolean {
    return this.#missingSinceMs.size > 0;
  }

  /** Starts the delay again for the objects that are about to go. */
  restartRemovalDelay(): void {
    this.#missingSinceMs.clear();
  }

  /** A missing object stays while its name appears in a file with a mistake, because it may have been moved there. */
  follow(found: readonly T[], wordsInInvalidFiles: Words): "changed" | "same" {
    const nowMs = this.#clock.nowMs();
    const names = changedNames(this.documents, found);
    const [before, present] = [versionsOf(this.documents, names), versionsOf(found, names)];
    const missingSinceMs = new Map<string, number>();
    const next = [...found];
    let same = present.keys().every((name) => Bun.deepEquals(before.get(name), present.get(name)));
    for (const [name, versions] of before) {
      if (present.has(name)) continue;
      const moved = versions.some(({ metadata }) => wordsInInvalidFiles.has(metadata.name));
      const sinceMs = moved ? nowMs : (this.#missingSinceMs.get(name) ?? nowMs);
      if (nowMs - sinceMs < REMOVAL_DELAY_MS) {
        missingSinceMs.set(name, sinceMs);
        next.push(...versions);
      } else {
        same = false;
        this.#logger.info(`${this.#noun} removed`, { [this.#noun]: name });
      }
    }
    this.#missingSinceMs = missingSinceMs;
    this.documents = next;
    return same ? "same" : "changed";
  }
}
