import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { DEFAULT_PORTS } from "../src/model/defaults.ts";
import type { Inspector, RouteQuestion } from "../src/model/inspector.ts";
import { gatewayEntrance, parseEntrance } from "../src/model/routing/listener.ts";
import type { Entrance } from "../src/model/routing/route.ts";
import { reportRoute } from "../src/reports/route-report.ts";
import { BAD_QUERY } from "./collection.ts";
import { ErrorSchema, json, RouteSchema } from "./schemas.ts";

const HeaderLine = z.string().regex(/^[^\s:]+:/, "expected NAME: VALUE");

const ExplainQuery = z
  .strictObject({
    url: z.url({ protocol: /^https?$/, error: "expected an http or https URL" }),
    method: z.string().default("GET"),
    header: z
      .union([HeaderLine, z.array(HeaderLine)])
      .optional()
      .describe("`NAME: VALUE`; may be repeated"),
    internal: z.enum(["true", "false"]).optional().describe("Ask as the listener for cluster-local hosts"),
    gateway: z
      .string()
      .regex(/^[a-z\d-]+\/[a-z\d.-]+$/, "expected NAMESPACE/NAME")
      .optional()
      .describe("Ask at the own Service of this Gateway, `NAMESPACE/NAME`"),
  })
  .refine(({ internal, gateway }) => internal !== "true" || gateway === undefined, {
    path: ["gateway"],
    error: "a Gateway's Service does not lead to the internal listener; give only one of the two",
  });
type ExplainQuery = z.infer<typeof ExplainQuery>;

const REFUSALS = {
  "ambiguous-path": "400 bad-request: its path can be read in ways that do not all take the same route",
  "expression-limit": "400 bad-request: its host's regular expressions would take too long for it",
  misdirected: "421 misdirected: the URL's host and the Host header belong to different listeners",
};

const explainRoute = createRoute({
  method: "get",
  path: "/v1/explain",
  operationId: "explainRoute",
  summary: "Find the route that a request would take, without sending it or waking anything",
  request: { query: ExplainQuery },
  responses: {
    200: json("The route", RouteSchema),
    404: json("No route matches", ErrorSchema),
    422: json("The gateway would refuse the request, as for an ambiguous path", ErrorSchema),
    ...BAD_QUERY,
  },
});

export function addExplain(app: OpenAPIHono, inspector: Inspector): void {
  app.openapi(explainRoute, (c) => {
    const query = c.req.valid("query");
    const url = new URL(query.url);
    const scheme = url.protocol === "https:" ? "https" : "http";
    const port = Number(url.port || DEFAULT_PORTS[scheme]);
    const opened = inspector.ports().flatMap((it) => (it.port === port && it.protocol === scheme ? it.entrance : []));
    const wanted = query.gateway ? gatewayEntrance(query.gateway, port) : (`shared:${port}` as const);
    if (query.gateway && !opened.includes(wanted)) {
      const error = `Gateway ${query.gateway} has no ${scheme} listener on port ${port} of a Service of its own`;
      return c.json({ error }, 404);
    }
    const entrance = query.internal === "true" ? "internal" : opened.includes(wanted) ? wanted : scheme;
    const question = questionOf(query, url, entrance);
    const route = inspector.explain(question);
    if (typeof route !== "string") return c.json(reportRoute(route), 200);

    const request = `${question.method} ${question.host}${question.target}`;
    if (route !== "no-route") return c.json({ error: `${request} gets ${REFUSALS[route]}` }, 422);
    const elsewhere = opened.find((other) => typeof inspector.explain({ ...question, entrance: other }) !== "string");
    const gateway = elsewhere && parseEntrance(elsewhere)?.gateway;
    const hint = gateway ? `, but one does at the Service of Gateway ${gateway} (--gateway ${gateway})` : "";
    return c.json({ error: `no route matches ${request} on the ${entrance} listener${hint}` }, 404);
  });
}

function questionOf(query: ExplainQuery, url: URL, entrance: Entrance): RouteQuestion {
  const headers = Object.fromEntries(
    [query.header ?? []].flat().map((line) => {
      const colon = line.indexOf(":");
      return [line.slice(0, colon).toLowerCase(), line.slice(colon + 1).trim()];
    }),
  );
  // A client sends no SNI for an IP address.
  const sendsSni = url.protocol === "https:" && !/^(\[.*\]|[\d.]+)$/.test(url.hostname);
  return {
    entrance,
    host: headers.host ?? url.host,
    serverName: sendsSni ? url.hostname : undefined,
    target: targetOf(query.url),
    method: query.method.toUpperCase(),
    headers,
  };
}

/** The path and query as they were written. A URL parser would resolve `..`, which the router must see. */
function targetOf(url: string): string {
  const target = url.replace(/^\w+:\/*[^/\\?#]*|#.*/gs, "").replace(/[^!-~]+/g, encodeURI);
  return target.startsWith("/") ? target : `/${target}`;
}
