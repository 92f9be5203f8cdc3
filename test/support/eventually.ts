/**
 * How long a wait may last before it counts as a hang. It is far more than any wait needs, because a test that shares
 * two cores with the dozens of processes of another file can take ten times as long as it does alone.
 */
export const HANG_MS = 120_000;

/** Retries `check` until it stops throwing, and returns its result. */
export async function eventually(check, limitMs = HANG_MS) {
  const deadline = performance.now() + limitMs;
  for (let pauseMs = 10; ; pauseMs = Math.min(200, pauseMs * 1.5)) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await Bun.sleep(pauseMs);
    }
  }
}
