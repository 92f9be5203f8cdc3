import type { Route } from "../../model/route.ts";
import type { NameValue, RuleMatch } from "./objects.ts";

export type Match = Pick<Route, "path" | "method" | "headers" | "query">;

/** Translates a match of either kind of route, or says what in it is not supported. */
export function matchOf({ path, method, headers = [], queryParams = [] }: RuleMatch): Match | string {
  const grpc = typeof method === "object" ? method : undefined;
  const other = [path, grpc, ...headers, ...queryParams].find(
    (part) => part !== undefined && part.type !== "Exact" && part.type !== "PathPrefix",
  );
  if (other) return `a ${other.type} match`;
  if (grpc && !grpc.service) return "a match on a method without its service";

  const match: Match = { path: { type: path?.type === "Exact" ? "exact" : "prefix", value: path?.value ?? "/" } };
  if (grpc?.method) match.path = { type: "exact", value: `/${grpc.service}/${grpc.method}` };
  else if (grpc) match.path = { type: "prefix", value: `/${grpc.service}` };
  if (typeof method === "string") match.method = method;
  if (headers.length > 0) {
    match.headers = firstOfEach(headers).map(({ name, value }) => [name.toLowerCase(), asSent(value)]);
  }
  if (queryParams.length > 0) match.query = queryParams.map(({ name, value }) => [name, value]);
  return match;
}

/** A header value as the proxy holds it: UTF-8, a character for each byte. */
export function asSent(value: string): string {
  return Buffer.from(value).toString("latin1");
}

/** The API server lets through header names that differ only in case, and the first of them counts. */
export function firstOfEach(headers: NameValue[]): NameValue[] {
  const names = headers.map(({ name }) => name.toLowerCase());
  return headers.filter(({ name }, index) => names.indexOf(name.toLowerCase()) === index);
}
