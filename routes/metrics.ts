import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import type { Faults } from "../src/model/faults.ts";
import type { Inspector } from "../src/model/inspector.ts";
import { scrape } from "../src/telemetry/metrics.ts";
import { METRICS_CONTENT_TYPE } from "../src/telemetry/text-format.ts";
import { streamOf } from "./stream.ts";

const metrics = createRoute({
  method: "get",
  path: "/metrics",
  operationId: "getMetrics",
  summary: "This replica's metrics",
  responses: { 200: { description: "The Prometheus text format" } },
});

export function addMetrics(app: OpenAPIHono, inspector: Inspector, faults: Faults): void {
  app.openapi(metrics, (c) =>
    c.body(streamOf(scrape(inspector, faults), faults), 200, { "Content-Type": METRICS_CONTENT_TYPE }),
  );
}
