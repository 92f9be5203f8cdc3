/** Retries `check` until it stops throwing, and returns its result. The limit guards against hangs, not slowness. */
export async function eventually(check, limitMs = 30_000) {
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
