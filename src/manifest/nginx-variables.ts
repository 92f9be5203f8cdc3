// The one reader of nginx's variables, for every annotation that may have them.

import type { RequestFact, Template, Variable } from "../model/routing/template.ts";

const FACTS = new Map<string, RequestFact>([
  ["request_method", "method"],
  ["scheme", "scheme"],
  ["pass_access_scheme", "scheme"],
  ["host", "host"],
  ["server_name", "host"],
  ["http_host", "authority"],
  ["best_http_host", "authority"],
  ["request_uri", "target"],
  ["escaped_request_uri", "escaped-target"],
  ["uri", "path"],
  ["args", "query"],
  ["query_string", "query"],
  ["is_args", "query-mark"],
  ["remote_addr", "client-address"],
  // It is only ever used as a key, for which the address as text does as well.
  ["binary_remote_addr", "client-address"],
]);

/** `unknown` has the variables, with their `$`, that Rouse does not have. The template leaves them out. */
export function readVariables(text: string): { template: Template; unknown: string[] } {
  const template: Template = [];
  const unknown: string[] = [];
  // Splitting by an expression with a group gives text and variables in turn.
  for (const [index, part] of text.split(/(\$\w+|\$\{\w+\})/).entries()) {
    if (index % 2 === 0) {
      if (part !== "") template.push(Buffer.from(part).toString("latin1"));
      continue;
    }
    const variable = variableNamed(part.replace(/[${}]/g, "").toLowerCase());
    if (variable) template.push(variable);
    else unknown.push(part);
  }
  return { template, unknown };
}

function variableNamed(name: string): Variable | undefined {
  const fact = FACTS.get(name);
  if (fact) return { variable: fact };
  if (name === "request_id" || name === "req_id") return { variable: "header", name: "x-request-id" };
  const [, family, rest = ""] = name.match(/^(http|cookie|arg)_(.+)$/) ?? [];
  if (family === undefined) return undefined;
  if (family === "http") return { variable: "header", name: rest.replaceAll("_", "-") };
  return { variable: family === "arg" ? "parameter" : "cookie", name: rest };
}
