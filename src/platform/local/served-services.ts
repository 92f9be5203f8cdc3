import type { KnativeService } from "../../manifest/knative.ts";
import { nameOf } from "../../manifest/load.ts";
import type { Clock } from "../../model/clock.ts";
import type { Logger } from "../../model/logger.ts";

/** A missing Service is removed only after this long, since editors and git delete or truncate a file to rewrite it. */
export const REMOVAL_DELAY_MS = 2_000;

/** The Services that are being served. Additions and edits take effect at once, and removals after a delay. */
export class ServedServices {
  documents: KnativeService[] = [];

  readonly #clock: Clock;
  readonly #logger: Logger;
  #missingSinceMs = new Map<string, number>();

  constructor(clock: Clock, logger: Logger) {
    this.#clock = clock;
    this.#logger = logger;
  }

  /** Whether some Service is still served although the files no longer hold it. */
  get removalPending(): boolean {
    return this.#missingSinceMs.size > 0;
  }

  /** Starts the delay again for the Services that are about to go. */
  restartRemovalDelay(): void {
    this.#missingSinceMs.clear();
  }

  /** A missing Service stays while its name appears in a file with a mistake, because it may have been moved there. */
  follow(found: readonly KnativeService[], wordsInInvalidFiles: ReadonlySet<string>): "changed" | "same" {
    const nowMs = this.#clock.nowMs();
    const present = new Set(found.map(nameOf));
    const missing = this.documents.filter((service) => !present.has(nameOf(service)));
    const missingSinceMs = new Map<string, number>();
    const next = [...found];
    for (const [name, versions] of Map.groupBy(missing, nameOf)) {
      const moved = versions.some(({ metadata }) => wordsInInvalidFiles.has(metadata.name));
      const sinceMs = moved ? nowMs : (this.#missingSinceMs.get(name) ?? nowMs);
      if (nowMs - sinceMs < REMOVAL_DELAY_MS) {
        missingSinceMs.set(name, sinceMs);
        next.push(...versions);
      } else this.#logger.info("service removed", { service: name });
    }
    this.#missingSinceMs = missingSinceMs;
    const same = Bun.deepEquals(byName(this.documents), byName(next));
    this.documents = next;
    return same ? "same" : "changed";
  }
}

function byName(documents: readonly KnativeService[]): object {
  return Object.groupBy(documents, nameOf);
}
