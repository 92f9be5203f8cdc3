import { OpenAPIHono } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import type { Clock } from "../src/model/clock.ts";
import type { Faults } from "../src/model/faults.ts";
import type { Inspector } from "../src/model/inspector.ts";
import type { Logger } from "../src/model/logger.ts";
import { VERSION } from "../src/version.ts";
import { addDashboard } from "./dashboard.ts";
import { addEvents } from "./events.ts";
import { addGateways } from "./gateways.ts";
import { isLoopback, loopbackHostsOnly, readOnly, requireToken, sameOriginOnly } from "./guards.ts";
import { addHealth } from "./health.ts";
import { addMetrics } from "./metrics.ts";
import { addOverview } from "./overview.ts";
import { addProblems } from "./problems.ts";
import { addRevisions } from "./revisions.ts";
import { addRoutes } from "./routes.ts";
import { addSavings, recentSavings } from "./savings.ts";
import { addServices } from "./services.ts";
import { indexOnDemand } from "./workload-index.ts";
import { addWorkloads } from "./workloads.ts";

/** These security headers are off because they need TLS, which the admin port lacks. Browsers would warn of them. */
const WITHOUT_TLS = { strictTransportSecurity: false, crossOriginOpenerPolicy: false, originAgentCluster: false };

export interface AdminOptions {
  /** An empty host stands for all addresses, and port 0 for any free port. */
  address: { host: string; port: number };
  inspector: Inspector;
  clock: Clock;
  logger: Logger;
  faults: Faults;
  /** When set, every path but `/healthz` and `/readyz` needs this as a bearer token. */
  token?: string;
}

export function createApp({ address, inspector, clock, logger, faults, token }: AdminOptions): OpenAPIHono {
  const app = new OpenAPIHono({
    defaultHook(result) {
      if (result.success) return;
      const problems = result.error.issues.map(({ path, message }) => [...path, message].join(": "));
      throw new HTTPException(400, { message: problems.join("; ") });
    },
  });

  app.use(secureHeaders(WITHOUT_TLS), sameOriginOnly);
  if (isLoopback(address.host)) app.use(loopbackHostsOnly);
  app.use(readOnly);

  addHealth(app, inspector);
  addDashboard(app, token);

  // Handlers run in the order of registration, so this guards all that follows.
  app.use(requireToken(token));
  addMetrics(app, inspector, faults);
  const index = indexOnDemand({ inspector, clock, faults });
  const savings = recentSavings(inspector, clock);
  const context = { inspector, clock, faults, index, savings, startedAtMs: clock.nowMs() };
  addOverview(app, context);
  addWorkloads(app, context);
  addProblems(app, context);
  addGateways(app, inspector, faults);
  addRoutes(app, context);
  addServices(app, inspector, faults);
  addRevisions(app, inspector, clock, faults);
  addSavings(app, inspector, faults);
  addEvents(app, inspector, clock);

  app.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  app.doc31("/openapi.json", {
    openapi: "3.1.0",
    info: { title: "Rouse admin API", version: VERSION },
    security: token ? [{ token: [] }] : [],
  });

  app.notFound((c) => c.json({ error: "there is no such path; /openapi.json lists them" }, 404));
  app.onError((error, c) => {
    if (error instanceof HTTPException) return c.json({ error: error.message }, error.status);
    faults.counts.admin++;
    logger.error("admin request failed", { path: c.req.path, error: error.message });
    return c.json({ error: "internal error" }, 500);
  });
  return app;
}
