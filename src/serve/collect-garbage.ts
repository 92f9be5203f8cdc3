// Left alone, the runtime lets the heap double or triple between collections, and it never moves an object. What a gateway
// loads would then lie thinly spread among the garbage, over pages that can never be given back.

import { fullGC, heapSize } from "bun:jsc";
import type { Cancel, Clock } from "../model/clock.ts";

const SHORTEST_PAUSE_MS = 20;
/** A collection costs more as the heap grows, so the pause is this share of the time that has passed. */
const PAUSE_SHARE = 1 / 128;
/** A gateway with few objects stays below this, and has little to gain from a full collection. */
const SMALL_HEAP_BYTES = 32 * 2 ** 20;
/** A full collection stops the event loop, for about a tenth of a second at this size. */
const LARGE_HEAP_BYTES = 96 * 2 ** 20;
const GROWTH_BETWEEN_FULL_COLLECTIONS = 1.25;

export interface Heap {
  /** What survived the latest collection. */
  bytes(): number;
  /** Frees new objects only, and runs beside the event loop. */
  collectYoung(): void;
  collectAll(): void;
  /** Collects everything, and also drops the compiled code, most of which only loading needed. */
  shrink(): void;
}

const RUNTIME_HEAP: Heap = {
  bytes: heapSize,
  collectYoung: () => Bun.gc(false),
  collectAll: fullGC,
  shrink: Bun.shrink,
};

/** Collects garbage often while the gateway loads its objects. Call the result once it has. */
export function collectWhileLoading(clock: Clock, heap = RUNTIME_HEAP): Cancel {
  const startedAtMs = clock.nowMs();
  const isBetween = (leastBytes: number): boolean => heap.bytes() >= leastBytes && heap.bytes() < LARGE_HEAP_BYTES;
  let fullAtBytes = SMALL_HEAP_BYTES;
  let cancel = clock.after(SHORTEST_PAUSE_MS, collect);

  function collect(): void {
    if (isBetween(fullAtBytes)) {
      heap.collectAll();
      fullAtBytes = Math.max(SMALL_HEAP_BYTES, heap.bytes() * GROWTH_BETWEEN_FULL_COLLECTIONS);
    } else {
      heap.collectYoung();
    }
    cancel = clock.after(Math.max(SHORTEST_PAUSE_MS, (clock.nowMs() - startedAtMs) * PAUSE_SHARE), collect);
  }

  return () => {
    cancel();
    if (isBetween(SMALL_HEAP_BYTES)) heap.shrink();
  };
}
