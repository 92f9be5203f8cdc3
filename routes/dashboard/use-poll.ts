import { useEffect, useState } from "hono/jsx/dom";
import { getJson, pause } from "./api.ts";

/** The latest answer for `path`, asked for again and again while the page is visible. */
export function usePoll<T>(path: string, intervalMs: number): T | undefined {
  const [latest, setLatest] = useState<{ path: string; value: T } | undefined>(undefined);
  useEffect(() => {
    const abort = new AbortController();
    async function poll(): Promise<void> {
      for (; !abort.signal.aborted; await pause(intervalMs)) {
        if (document.hidden) continue;
        // After a failure the last answer stays in view. The page's header shows that the gateway is unreachable.
        const value = await getJson<T>(path, abort.signal).catch(() => undefined);
        if (value) setLatest({ path, value });
      }
    }
    void poll();
    return () => abort.abort();
  }, [path]);
  return latest?.path === path ? latest.value : undefined;
}
