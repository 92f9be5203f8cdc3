import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import type { Inspector } from "../src/model/report.ts";
import { METRICS_CONTENT_TYPE, scrape } from "../src/telemetry/metrics.ts";

const metrics = createRoute({
  method: "get",
  path: "/metrics",
  operationId: "getMetrics",
  summary: "This replica's metrics",
  responses: { 200: { description: "The Prometheus text format" } },
});

export function addMetrics(app: OpenAPIHono, inspector: Inspector): void {
  app.openapi(metrics, (c) => {
    const pieces = scrape(inspector);
    const body = new ReadableStream({
      async pull(controller) {
        let piece = await pieces.next();
        while (piece.value === "") piece = await pieces.next();
        if (piece.done) controller.close();
        else controller.enqueue(Buffer.from(piece.value));
      },
    });
    return c.body(body, 200, { "Content-Type": METRICS_CONTENT_TYPE });
  });
}
