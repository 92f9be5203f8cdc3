// Left alone, the runtime lets the heap double or triple between collections, and it never moves an object. What a gateway
// loads would then lie thinly spread among the garbage, over pages that can never be given back.

import { fullGC, heapSize } from "bun:jsc";
import { type Clock, sleep } from "../model/clock.ts";

const SHORTEST_PAUSE_MS = 20;
/** A collection costs more as the heap grows, so the pause is this share of the time that has passed. */
const PAUSE_SHARE = 1 / 128;
/** A gateway with few objects stays below this, and has little to gain from a full collection. */
const SMALL_HEAP_BYTES = 32 * 2 ** 20;
/** All the full collections together then cost about four times as much as the last. */
const GROWTH_BETWEEN_FULL_COLLECTIONS = 4 / 3;

export interface Heap {
  /** What survived the latest collection. */
  bytes(): number;
  /** Frees new objects only, and runs beside the event loop. */
  collectYoung(): void;
  collectAll(): void;
  /** Collects everything, and also drops the compiled code, most of which only loading needed. It runs after this turn. */
  shrink(): void;
}

const RUNTIME_HEAP: Heap = {
  bytes: heapSize,
  collectYoung: () => Bun.gc(false),
  collectAll: fullGC,
  // It is deprecated, but nothing else drops compiled code. Without it, the runtime does so after some idle minutes.
  shrink: Bun.shrink,
};

/** Collects garbage often while `load` runs. That stops the event loop, so serve no request until this has resolved. */
export async function collectWhileLoading(clock: Clock, load: () => Promise<void>, heap = RUNTIME_HEAP): Promise<void> {
  const startedAtMs = clock.nowMs();
  let fullAtBytes = SMALL_HEAP_BYTES;
  let cancel = clock.after(SHORTEST_PAUSE_MS, collect);

  function collect(): void {
    if (heap.bytes() >= fullAtBytes) {
      heap.collectAll();
      fullAtBytes = Math.max(SMALL_HEAP_BYTES, heap.bytes() * GROWTH_BETWEEN_FULL_COLLECTIONS);
    } else {
      heap.collectYoung();
    }
    cancel = clock.after(Math.max(SHORTEST_PAUSE_MS, (clock.nowMs() - startedAtMs) * PAUSE_SHARE), collect);
  }

  await load().finally(() => cancel());
  if (heap.bytes() < SMALL_HEAP_BYTES) return;
  heap.shrink();
  await sleep(clock, 0);
}
