// Serves a cluster's dashboard on this machine.
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { loopbackHostsOnly, readOnly, sameOriginOnly } from "../../../routes/guards.ts";
import { listen } from "../../../routes/server.ts";
import { systemClock } from "../../system-clock.ts";
import type { LeaderAdminApi } from "./leader.ts";

const FOLLOW_MS = 2_000;

/** Passes requests on a loopback port to whichever replica leads. */
export function startRelay(
  leader: LeaderAdminApi,
  port: number,
  clock = systemClock,
): { url: string; stop(): Promise<void> } {
  const app = new Hono();
  // The gateway listens on all addresses and so accepts any Host. The checks of a loopback address are made here.
  app.use(sameOriginOnly, loopbackHostsOnly, readOnly);
  app.get("*", async (c) => {
    const { pathname, search } = new URL(c.req.url);
    // Only the token goes on. A browser also sends the cookies of everything else that runs on localhost.
    const authorization = c.req.header("authorization");
    const { method, signal } = c.req.raw;
    const headers: Record<string, string> = authorization ? { authorization } : {};
    const answer = await leader.request(pathname + search, { method, signal, headers });
    // Other answers are read whole, so that one that breaks off is a 502.
    const streamed = answer.headers.get("content-type")?.startsWith("text/event-stream");
    return new Response(streamed && answer.body ? untilCut(answer.body) : await answer.arrayBuffer(), answer);
  });
  app.onError((error, c) => c.json({ error: error.message }, error instanceof HTTPException ? error.status : 502));
  const server = listen({ host: "127.0.0.1", port }, app.fetch, "the dashboard", "--port");

  // A former leader may stay up and keep answering. A failure to read the Lease is reported by the request that it fails.
  let cancel = clock.after(FOLLOW_MS, function follow() {
    leader.follow().catch(() => {});
    cancel = clock.after(FOLLOW_MS, follow);
  });
  return {
    url: `http://127.0.0.1:${server.address.port}/`,
    stop() {
      cancel();
      leader.close();
      return server.stop();
    },
  };
}

/** An event stream is cut at each change of leader. That is its normal end, after which its reader opens another. */
function untilCut(events: ReadableStream): ReadableStream {
  const { readable, writable } = new TransformStream();
  events.pipeTo(writable, { preventAbort: true }).catch(() => writable.close().catch(() => {}));
  return readable;
}
