import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Inspector } from "../src/model/inspector.ts";
import { VERSION } from "../src/version.ts";
import { json } from "./schemas.ts";

const Readiness = z.object({ ready: z.boolean() });

const health = createRoute({
  method: "get",
  path: "/healthz",
  operationId: "getHealth",
  summary: "Whether the process is alive, and whether it leads",
  security: [],
  responses: { 200: json("Alive", z.object({ status: z.literal("ok"), leader: z.boolean(), version: z.string() })) },
});

const readiness = createRoute({
  method: "get",
  path: "/readyz",
  operationId: "getReadiness",
  summary: "Whether this replica should be sent traffic",
  security: [],
  request: {
    headers: z.object({
      "rouse-ready-until": z.literal("closed").optional().describe("Stay ready through --shutdown-delay"),
    }),
  },
  responses: { 200: json("The configuration is loaded", Readiness), 503: json("Starting or stopping", Readiness) },
});

export function addHealth(app: OpenAPIHono, inspector: Inspector): void {
  app.openapi(health, (c) => c.json({ status: "ok" as const, leader: inspector.leader(), version: VERSION }, 200));
  app.openapi(readiness, (c) => {
    const untilClosed = c.req.valid("header")["rouse-ready-until"] !== undefined;
    const ready = inspector.ready() || (untilClosed && inspector.inShutdownDelay());
    return ready ? c.json({ ready }, 200) : c.json({ ready }, 503);
  });
}
