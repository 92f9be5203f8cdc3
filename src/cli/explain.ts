import { type Command, InvalidArgumentError } from "commander";
import { formatDuration } from "../manifest/duration.ts";
import type { Cors } from "../model/routing/cors.ts";
import type { BackendTimeouts } from "../model/routing/policy.ts";
import { nextStep } from "../model/status/next-step.ts";
import type { RevisionReport } from "../model/status/report.ts";
import type { RouteReport, TargetReport } from "../reports/route-report.ts";
import { describeListeners, describeMatch, describeTarget } from "../reports/wording.ts";
import { addClientOptions, ask, type ClientOptions, list, show } from "./gateway/client.ts";
import { changesOf } from "./text/changes.ts";
import { guardsSection } from "./text/guards.ts";
import { fields, type Row, section } from "./text/table.ts";

interface ExplainOptions extends ClientOptions {
  method: string;
  header?: string[];
  internal?: boolean;
  gateway?: string;
}

type ReportedTarget = TargetReport & { report?: RevisionReport };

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
    .option("--internal", "ask as the listener for cluster-local hosts")
    .option("--gateway <namespace/name>", "ask at this Gateway's own Service");
  addClientOptions(command).addHelpText("after", EXAMPLES).action(explain);
}

async function explain(url: string, options: ExplainOptions): Promise<void> {
  const { method, header, internal, gateway } = options;
  const route = await ask<RouteReport>(options, "/v1/explain", {
    url,
    method,
    header,
    gateway,
    internal: internal ? "true" : undefined,
  });
  const targets = await Promise.all(route.targets.map((target) => withReport(target, options)));
  show(options, route, () => [
    ...fields({
      Route: `${route.kind} ${route.namespace}/${route.name}`,
      Host: route.host || "(any)",
      Listeners: route.listeners && describeListeners(route),
      "Except hosts": route.scope?.except.join(", "),
      Match: describeMatch(route),
      Timeouts: route.timeouts && timeoutsText(route.timeouts),
      CORS: route.cors && corsText(route.cors),
      "Next step": [...new Set(targets.flatMap((target) => stepFor(route, target) ?? []))].join("\n"),
    }),
    ...guardsSection([route]),
    ...section("Targets", ["PERCENT", "TARGET", "TAG", "STATE", "CHANGES"], targets.map(targetRow)),
    ...section("Mirrors", ["PERCENT", "OF", "COPIED TO"], targets.flatMap(mirrorRows)),
  ]);
}

async function withReport(target: TargetReport, options: ClientOptions): Promise<ReportedTarget> {
  const [report] = target.revision ? await list<RevisionReport>(options, "revisions", target.revision) : [];
  return { ...target, report };
}

function timeoutsText({ requestMs, attemptMs, connectMs, sendMs, readMs }: BackendTimeouts): string {
  const limits = { request: requestMs, backendRequest: attemptMs, connect: connectMs, send: sendMs, read: readMs };
  return Object.entries(limits)
    .flatMap(([name, limitMs]) => (limitMs === undefined ? [] : `${name} ${limitMs ? formatDuration(limitMs) : "off"}`))
    .join(", ");
}

function corsText({ origins, credentials, methods, headers, exposedHeaders }: Cors): string {
  return [
    `origins ${origins.join(", ") || "(none)"}${credentials ? ", with credentials" : ""}`,
    methods && `methods ${methods}`,
    headers && `headers ${headers}`,
    exposedHeaders && `exposes ${exposedHeaders}`,
  ]
    .filter(Boolean)
    .join("\n");
}

function targetRow(target: ReportedTarget): Row {
  return [
    `${target.percent}%`,
    describeTarget(target),
    target.tag ?? "",
    target.report?.state ?? "",
    changesOf(target),
  ];
}

function mirrorRows(target: TargetReport): Row[] {
  return (target.mirrors ?? []).map((mirror) => [`${mirror.percent}%`, describeTarget(target), describeTarget(mirror)]);
}

function stepFor({ kind, namespace, name }: RouteReport, target: ReportedTarget): string | undefined {
  const { report, revision, redirect } = target;
  if (!revision && !redirect) return `Ask why it has no backend: kubectl -n ${namespace} describe ${kind} ${name}`;
  const step = report && nextStep(report);
  return step && `${report.name}: ${step}`;
}

function parseUrl(text: string): string {
  const written = /^\w+:\/\//.test(text) ? text : `http://${text}`;
  const url = URL.parse(written);
  // Return the text as written. `url.href` has its dot segments resolved, and the router must see them.
  if (url?.protocol === "http:" || url?.protocol === "https:") return written;
  throw new InvalidArgumentError("Expected an http or https URL.");
}

function collectHeader(line: string, earlier: string[] = []): string[] {
  if (!line.includes(":")) throw new InvalidArgumentError("Expected NAME: VALUE.");
  return [...earlier, line];
}
