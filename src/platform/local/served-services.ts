import type { KnativeService } from "../../manifest/knative.ts";
import { nameOf } from "../../manifest/load.ts";
import type { Clock } from "../../model/clock.ts";
import type { Logger } from "../../model/logger.ts";

/** Editors and version control take a file away, or cut it short, on their way to writing it. */
export const REMOVAL_DELAY_MS = 2_000;

/** The documents in force. They follow the files at once, except that a Service is slow to go. */
export class ServedServices {
  documents: KnativeService[] = [];

  readonly #clock: Clock;
  readonly #logger: Logger;
  #missingSinceMs = new Map<string, number>();

  constructor(clock: Clock, logger: Logger) {
    this.#clock = clock;
    this.#logger = logger;
  }

  /** Whether some Service is in force that the files no longer hold. */
  get lingering(): boolean {
    return this.#missingSinceMs.size > 0;
  }

  /** Starts the delay again for the Services that are about to go. */
  keepMissing(): void {
    this.#missingSinceMs.clear();
  }

  /** A Service named in `refusedWords`, those of the files with mistakes, may have moved there, and so it stays. */
  follow(found: readonly KnativeService[], refusedWords: ReadonlySet<string>): "changed" | "same" {
    const nowMs = this.#clock.nowMs();
    const present = new Set(found.map(nameOf));
    const missing = this.documents.filter((service) => !present.has(nameOf(service)));
    const missingSinceMs = new Map<string, number>();
    const next = [...found];
    for (const [name, versions] of Map.groupBy(missing, nameOf)) {
      const moved = versions.some(({ metadata }) => refusedWords.has(metadata.name));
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
