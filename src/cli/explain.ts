import { type Command, InvalidArgumentError } from "commander";
import type { RouteReport } from "../../routes/route-report.ts";
import { describeMatch, describeTarget } from "../../routes/wording.ts";
import type { RevisionReport } from "../model/report.ts";
import { addClientOptions, ask, type ClientOptions, list, show } from "./admin-client.ts";
import { fields, type Row, section } from "./table.ts";

interface ExplainOptions extends ClientOptions {
  method: string;
  header?: string[];
  internal?: boolean;
}

type Target = RouteReport["targets"][number];

const EXAMPLES = `
Examples:
  rouse explain hello.default.localhost
  rouse explain https://shop.example.com/cart?id=7 -X POST -H 'x-canary: yes'`;

export function registerExplain(program: Command): void {
  const command = program
    .command("explain")
    .description("show which route a URL would take, without sending a request")
    .argument("<url>", "http:// is assumed", parseUrl)
    .option("-X, --method <method>", "the request's method", "GET")
    .option("-H, --header <name: value>", "a request header; may be repeated", collectHeader)
    .option("--internal", "ask as the listener for cluster-local hosts");
  addClientOptions(command).addHelpText("after", EXAMPLES).action(explain);
}

async function explain(url: string, options: ExplainOptions): Promise<void> {
  const { method, header, internal } = options;
  const route = await ask<RouteReport>(options, "/v1/explain", {
    url,
    method,
    header,
    internal: internal ? "true" : undefined,
  });
  const rows = await Promise.all(route.targets.map((target) => targetRow(target, options)));
  show(options, route, () => [
    ...fields({
      Route: `${route.kind} ${route.namespace}/${route.name}`,
      Host: route.host || "(any)",
      Match: describeMatch(route),
    }),
    ...section("Targets", ["PERCENT", "TARGET", "TAG", "STATE", "CHANGES"], rows),
  ]);
}

async function targetRow(target: Target, options: ClientOptions): Promise<Row> {
  const [revision] = target.revision ? await list<RevisionReport>(options, "revisions", target.revision) : [];
  return [`${target.percent}%`, describeTarget(target), target.tag ?? "", revision?.state ?? "", changesOf(target)];
}

function changesOf({ redirect, rewrite }: Target): string {
  const { host, path } = redirect ?? rewrite ?? {};
  const changes = {
    scheme: redirect?.scheme,
    host,
    port: redirect?.port,
    [path?.type === "prefix" ? "prefix" : "path"]: path?.value,
  };
  return Object.entries(changes)
    .flatMap(([part, value]) => (value === undefined ? [] : `${part} to ${value}`))
    .join(", ");
}

function parseUrl(text: string): string {
  const url = URL.parse(/^\w+:\/\//.test(text) ? text : `http://${text}`);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url.href;
  throw new InvalidArgumentError("Expected an http or https URL.");
}

function collectHeader(line: string, earlier: string[] = []): string[] {
  if (!line.includes(":")) throw new InvalidArgumentError("Expected NAME: VALUE.");
  return [...earlier, line];
}
