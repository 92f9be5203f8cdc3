import { Field, findNamed } from "../../http/field.ts";
import type { ResponseHead } from "../../http/head.ts";
import type { Cors } from "../../model/routing/cors.ts";
import type { Route } from "../../model/routing/route.ts";
import type { Filter, FilteredRequest } from "./filter.ts";
import { ALLOW_ORIGIN, ANY_ORIGIN, CREDENTIALS, nginxCorsFilter, PREFLIGHT, VARY } from "./nginx-cors.ts";

const REQUEST_METHOD = "access-control-request-method";
const REQUEST_HEADERS = "access-control-request-headers";
const CORS_FIELD = /^access-control-/i;
const VARY_PREFLIGHT = Field.of("Vary", "Origin, Access-Control-Request-Method, Access-Control-Request-Headers");
const ORIGIN = /^(https?):\/\/([a-z0-9._*-]+|\[[0-9a-f:.]+\])(?::(\d{1,5}))?$/;

/** A browser sends no credentials with a preflight, so this runs before the guards. */
export function cors({ policy }: Omit<Route, "targets">): Filter | undefined {
  if (policy?.cors === undefined) return undefined;
  return policy.cors.likeNginx ? nginxCorsFilter(policy.cors) : gatewayApiCorsFilter(policy.cors);
}

/** The gateway answers every preflight, and no CORS header of an instance gets past, whatever the origin. */
function gatewayApiCorsFilter(settings: Cors): Filter {
  const { origins, credentials, methods, headers, maxAgeSeconds } = settings;
  const isAllowed = originTest(origins);
  // Browsers refuse `*` for a request with credentials.
  const sameForAll = origins.includes("*") && !credentials;

  const allowOrigin = (sent: readonly Field[]): Field | undefined => {
    if (sameForAll) return ANY_ORIGIN;
    const origin = findNamed(sent, "origin")?.value;
    return origin !== undefined && isAllowed(origin) ? Field.of(ALLOW_ORIGIN, origin) : undefined;
  };
  return {
    onRequest: (request) => (isPreflight(request) ? PREFLIGHT : undefined),
    onResponse(response, request) {
      const preflight = isPreflight(request);
      const sent = request.sentFields;
      response.fields = response.fields.filter(({ name }) => !CORS_FIELD.test(name));
      // Without this, a cache would give one origin's response to another.
      if (preflight || !sameForAll) response.fields.push(preflight ? VARY_PREFLIGHT : VARY);
      const origin = allowOrigin(sent);
      if (origin === undefined) return;
      add(response, "Access-Control-Expose-Headers", exposedHeaders(settings, response));
      response.fields.push(origin);
      if (credentials) response.fields.push(CREDENTIALS);
      if (!preflight) return;
      // To a browser, `*` never covers `Authorization` or a request with credentials, so what it asked for is repeated.
      add(response, "Access-Control-Allow-Methods", methods === "*" ? valuesOf(sent, REQUEST_METHOD) : methods);
      add(response, "Access-Control-Allow-Headers", headers === "*" ? valuesOf(sent, REQUEST_HEADERS) : headers);
      add(response, "Access-Control-Max-Age", String(maxAgeSeconds));
    },
  };
}

/** Any other OPTIONS is the application's, as in WebDAV, or the waiting page's poll. */
function isPreflight({ head, sentFields }: FilteredRequest): boolean {
  if (head.method !== "OPTIONS") return false;
  return findNamed(sentFields, "origin") !== undefined && findNamed(sentFields, REQUEST_METHOD) !== undefined;
}

/** With credentials, a browser takes `*` for a header's name, so the response's own names stand in for it. */
function exposedHeaders({ exposedHeaders = "", credentials }: Cors, { fields }: ResponseHead): string {
  if (exposedHeaders !== "*" || !credentials) return exposedHeaders;
  const names = new Set(fields.map(({ name }) => name.toLowerCase()));
  names.delete("set-cookie");
  return [...names].join(", ");
}

function originTest(origins: readonly string[]): (origin: string) => boolean {
  if (origins.includes("*")) return () => true;
  const allowed = origins.flatMap((origin) => partsOf(origin) ?? []);
  return (origin) => {
    const sent = partsOf(origin.toLowerCase());
    if (sent === undefined) return false;
    return allowed.some(({ scheme, host, port }) => {
      if (scheme !== sent.scheme || port !== sent.port) return false;
      return host.startsWith("*")
        ? sent.host.length >= host.length && sent.host.endsWith(host.slice(1))
        : host === sent.host;
    });
  };
}

function partsOf(origin: string): { scheme: string; host: string; port: number } | undefined {
  const [, scheme, host, port] = ORIGIN.exec(origin) ?? [];
  if (scheme === undefined || host === undefined) return undefined;
  return { scheme, host, port: Number(port ?? (scheme === "https" ? 443 : 80)) };
}

function valuesOf(fields: readonly Field[], name: string): string {
  return fields.flatMap((field) => (field.hasName(name) ? field.value : [])).join(", ");
}

function add(response: ResponseHead, name: string, value: string): void {
  if (value !== "") response.fields.push(Field.of(name, value));
}
