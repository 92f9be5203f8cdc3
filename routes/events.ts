import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Cancel, Clock } from "../src/model/clock.ts";
import type { GatewayEvent, Inspector } from "../src/model/inspector.ts";
import { BAD_QUERY, ListQuery } from "./collection.ts";
import { ErrorSchema, json } from "./schemas.ts";

export const MAX_READERS = 64;
/** A reader that is this far behind is cut off. The reader can reconnect and list again, and so loses nothing. */
export const MAX_BACKLOG_BYTES = 1024 * 1024;
export const HEARTBEAT_MS = 5_000;

const encoder = new TextEncoder();

const events = createRoute({
  method: "get",
  path: "/v1/events",
  operationId: "streamEvents",
  summary: "Follow changes as server-sent events",
  request: { query: ListQuery.pick({ namespace: true }) },
  responses: {
    200: {
      description: "Events named `service`, `revision`, `removed` and `notice`, each with a JSON object as its data",
      content: { "text/event-stream": { schema: z.string() } },
    },
    503: json("Too many streams are open", ErrorSchema),
    ...BAD_QUERY,
  },
});

export function addEvents(app: OpenAPIHono, inspector: Inspector, clock: Clock): void {
  let readers = 0;

  app.openapi(events, (c) => {
    if (readers >= MAX_READERS) return c.json({ error: `${MAX_READERS} event streams are open already` }, 503);
    c.header("Content-Type", "text/event-stream");
    // Hono answers HEAD by running this handler and dropping the body, which nobody would ever cancel.
    if (c.req.method === "HEAD") return c.body(null, 200);
    readers++;
    const body = eventStream(inspector, clock, c.req.valid("query").namespace, () => readers--);
    return c.body(body, 200);
  });
}

function eventStream(
  inspector: Inspector,
  clock: Clock,
  namespace: string | undefined,
  onEnd: () => void,
): ReadableStream {
  let unsubscribe: Cancel | undefined;
  let cancelHeartbeat: Cancel | undefined;

  function end(): void {
    if (!unsubscribe) return;
    unsubscribe();
    unsubscribe = undefined;
    cancelHeartbeat?.();
    onEnd();
  }

  function start(controller: ReadableStreamDefaultController<Uint8Array>): void {
    function send(text: string): void {
      controller.enqueue(encoder.encode(text));
      if ((controller.desiredSize ?? 0) > 0) return;
      end();
      controller.close();
    }
    function heartbeat(): void {
      cancelHeartbeat = clock.after(HEARTBEAT_MS, heartbeat);
      send(": alive\n\n");
    }
    unsubscribe = inspector.subscribe((event) => {
      if (!namespace || namespace === namespaceOf(event))
        send(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    });
    heartbeat();
  }

  return new ReadableStream(
    { start, cancel: end },
    new ByteLengthQueuingStrategy({ highWaterMark: MAX_BACKLOG_BYTES }),
  );
}

function namespaceOf(event: GatewayEvent): string {
  switch (event.type) {
    case "service":
      return event.service.namespace;
    case "revision":
      return event.revision.namespace;
    case "removed":
      return event.namespace;
    case "notice":
      return event.notice.about.namespace;
  }
}
