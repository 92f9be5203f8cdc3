import { keyOf } from "../../src/model/object.ts";
import { Router } from "../../src/router/router.ts";

/** A route of its own Ingress, called `name`. A path that starts with `=` is exact. */
export function route(name, host, path = "/", { namespace = "default", ...more } = {}) {
  return {
    source: { kind: "Ingress", namespace, name },
    createdAtMs: 0,
    entrances: ["http", "https"],
    host,
    path: path.startsWith("=") ? { type: "exact", value: path.slice(1) } : { type: "prefix", value: path },
    targets: [{ weight: 1 }],
    ...more,
  };
}

export function routerOf(...routes) {
  const router = new Router();
  for (const [key, own] of Map.groupBy(routes, ({ source }) => keyOf(source))) router.replace(key, own);
  return router;
}

export function request(host, target = "/", { headers = {}, ...more } = {}) {
  return { entrance: "http", method: "GET", host, target, header: (name) => headers[name], ...more };
}

/** The name of the route that matches, or why none does. */
export function ask(router, ...question) {
  const match = router.match(request(...question));
  return typeof match === "string" ? match : match.source.name;
}
