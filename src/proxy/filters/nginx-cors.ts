import { Field, findNamed } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import type { Cors } from "../../model/routing/cors.ts";
import type { Header } from "../../model/routing/route.ts";
import { POLL_FIELD } from "../waiting-page/poll.ts";
import type { Filter, Reply } from "./filter.ts";

export const ALLOW_ORIGIN = "Access-Control-Allow-Origin";
export const ANY_ORIGIN = Field.of(ALLOW_ORIGIN, "*");
export const CREDENTIALS = Field.of("Access-Control-Allow-Credentials", "true");
export const VARY = Field.of("Vary", "Origin");
export const PREFLIGHT: Reply = { kind: "reply", status: 204, headers: [], text: "" };

/**
 * As in ingress-nginx, any OPTIONS from an allowed origin counts as a preflight, except the waiting page's poll, and
 * every response to that origin gets all the headers.
 */
export function nginxCorsFilter(settings: Cors): Filter {
  const { origins } = settings;
  const anyOrigin = origins.includes("*");
  const fields = Field.list(headersOf(settings));
  const replaced = [ANY_ORIGIN, ...fields].map(({ name }) => name.toLowerCase());
  const listed = new Set(origins);

  const allowOrigin = (head: RequestHead): Field | undefined => {
    if (anyOrigin) return ANY_ORIGIN;
    const origin = findNamed(head.fields, "origin")?.value ?? "";
    const name = origin.toLowerCase();
    const allowed = listed.has(name) || listed.has(name.replace(/^([^/]*\/\/)[a-z0-9-]+\./, "$1*."));
    return allowed ? Field.of(ALLOW_ORIGIN, origin) : undefined;
  };
  return {
    onRequest: ({ head }) =>
      head.method === "OPTIONS" && allowOrigin(head) && !findNamed(head.fields, POLL_FIELD) ? PREFLIGHT : undefined,
    onResponse(response, { head }) {
      // Without this, a cache would give one origin's response to another.
      if (!anyOrigin) response.fields.push(VARY);
      const origin = allowOrigin(head);
      if (origin === undefined) return;
      response.fields = response.fields.filter((field) => !replaced.some((name) => field.hasName(name)));
      response.fields.push(origin, ...fields);
    },
  };
}

function headersOf({ credentials, methods, headers, exposedHeaders, maxAgeSeconds }: Cors): Header[] {
  const list: Header[] = [
    ["Access-Control-Allow-Methods", methods],
    ["Access-Control-Allow-Headers", headers],
    ["Access-Control-Max-Age", String(maxAgeSeconds)],
  ];
  if (credentials) list.push([CREDENTIALS.name, CREDENTIALS.value]);
  if (exposedHeaders) list.push(["Access-Control-Expose-Headers", exposedHeaders]);
  return list;
}
