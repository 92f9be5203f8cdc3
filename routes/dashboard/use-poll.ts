// The page polls and holds no stream open, because a browser gives all its tabs only six connections to one address.
import { useEffect, useState } from "hono/jsx/dom";
import { getJson, Refused } from "./api.ts";

/** After a slow answer the next question waits this many times as long, so that a busy gateway is asked less often. */
const PATIENCE = 10;
const LONGEST_PAUSE_MS = 10_000;

export interface Poll<T> {
  /** The latest answer. It stays after a failure, and while another path is being asked for. */
  value?: T;
  /** Why the latest question got no answer. */
  error?: Error;
  /** The tab is hidden, or has been and has had no answer since. */
  paused?: boolean;
}

/** Asks for `path` again and again while the tab is visible. Without a path, it asks nothing. */
export function usePoll<T>(path: string | undefined, intervalMs: number): Poll<T> {
  const [poll, setPoll] = useState<Poll<T>>({});
  useEffect(() => {
    const abort = new AbortController();
    async function follow(path: string): Promise<void> {
      while (!abort.signal.aborted) {
        if (document.hidden) {
          setPoll((last) => ({ ...last, paused: true }));
          await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
          continue;
        }
        const askedAtMs = performance.now();
        const next = await getJson<T>(path, abort.signal).then(
          (value): Poll<T> => ({ value }),
          (error: Error): Poll<T> => ({ error }),
        );
        if (abort.signal.aborted) return;
        setPoll((last) => (statusOf(next) === 404 ? next : { value: last.value, ...next }));
        if (statusOf(next) === 401) return;
        const slowMs = next.error ? 0 : Math.min(LONGEST_PAUSE_MS, PATIENCE * (performance.now() - askedAtMs));
        await new Promise((resolve) => setTimeout(resolve, Math.max(intervalMs, slowMs)));
      }
    }
    if (path) void follow(path);
    return () => abort.abort();
  }, [path]);
  return poll;
}

export function statusOf({ error }: Poll<unknown>): number | undefined {
  return error instanceof Refused ? error.status : undefined;
}
