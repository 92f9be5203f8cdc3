import type { Clock } from "../model/clock.ts";

/** How many times as often a function must run before it is compiled. Code that stays hot is still compiled. */
const JIT_THRESHOLD_SCALE = 20;
/** Time enough for a crowd's scale calls to leave. */
const POSTPONE_MS = 250;

/**
 * Returns a function to call at each wake-up. Wake-ups are rare, so a crowd of them makes hundreds of functions hot at
 * once, and compiling those takes more CPU than the wake-ups do. It is better done while the instances start.
 */
export function jitPostponer(clock: Clock, setPolicy = Bun.unsafe.setJITPolicy): () => void {
  let postponed = false;
  return () => {
    if (postponed) return;
    postponed = true;
    setPolicy(JIT_THRESHOLD_SCALE);
    clock.after(POSTPONE_MS, () => {
      postponed = false;
      setPolicy(1);
    });
  };
}
