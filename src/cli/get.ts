import { Argument, type Command } from "commander";
import type { RevisionReport, ServiceReport } from "../model/status/report.ts";
import { UserError } from "../model/util/errors.ts";
import type { SavingsReport, SavingsTotal } from "../model/workload/savings.ts";
import type { RouteReport } from "../reports/route-report.ts";
import { missingRequestsNote, totalFigures, workloadFigures } from "../reports/savings-wording.ts";
import { describeListeners, describeMatch, describeTarget } from "../reports/wording.ts";
import { addClientOptions, ask, type ClientOptions, list, notAdminApi, show } from "./gateway/client.ts";
import { note } from "./text/output.ts";
import { type Row, table } from "./text/table.ts";

interface GetOptions extends ClientOptions {
  namespace?: string;
}

type Lister = (name: string | undefined, options: GetOptions) => Promise<void>;

const LISTERS = {
  services: lister<ServiceReport>("services", ["NAMESPACE", "NAME", "URL", "LATEST-READY", "READY", "REASON"], (it) => [
    it.namespace,
    it.name,
    it.url,
    it.latestReadyRevisionName,
    it.ready,
    it.reason,
  ]),
  routes: lister<RouteReport>("routes", ["NAMESPACE", "SOURCE", "HOST", "LISTENERS", "MATCH", "TARGETS"], (it) => [
    it.namespace,
    `${it.kind}/${it.name}`,
    it.host || "*",
    describeListeners(it),
    it.front ? `${it.front.protocol} port ${it.front.port}` : describeMatch(it),
    it.targets.map((target) => `${target.percent}% ${describeTarget(target)}`).join(", "),
  ]),
  revisions: lister<RevisionReport>(
    "revisions",
    ["NAMESPACE", "NAME", "KIND", "STATE", "INSTANCES", "IN-FLIGHT", "QUEUED", "READY", "REASON"],
    (it) => [
      it.namespace,
      it.name,
      it.kind,
      it.state,
      `${it.scale.ready}/${it.scale.desired}`,
      it.inFlight,
      it.queued,
      it.ready,
      it.reason,
    ],
  ),
  savings: listSavings,
};

/** Shown with an empty list of services, which would otherwise suggest that the gateway serves nothing. */
const ONLY_KNATIVE = ' These are Knative Services; "rouse get revisions" lists existing workloads too.';

const EXAMPLES = `
Examples:
  rouse get services
  rouse get revisions -n shop -o json
  rouse get savings -n shop
  rouse get revisions --context staging --installation rouse-internal
  rouse get routes --admin 127.0.0.1:9091`;

export function registerGet(program: Command): void {
  const command = program
    .command("get")
    .description("list what a running gateway serves")
    .addArgument(new Argument("<resource>", "what to list").choices(Object.keys(LISTERS)))
    .argument("[name]", "only objects of this name")
    .option("-n, --namespace <namespace>", "only this namespace (default: all)");
  addClientOptions(command)
    .addHelpText("after", EXAMPLES)
    .action((resource: keyof typeof LISTERS, name: string | undefined, options: GetOptions) =>
      LISTERS[resource](name, options),
    );
}

function lister<T>(resource: string, header: Row, rowOf: (item: T) => Row): Lister {
  return async (name, options) => {
    const items = await list<T>(options, resource, { name, namespace: options.namespace });
    if (items.length === 0 && name) throw new UserError(`no ${resource} are named ${name}`);
    if (items.length === 0 && options.output === "text")
      note(`No ${resource} found.${resource === "services" ? ONLY_KNATIVE : ""}`);
    else show(options, { items }, () => table([header, ...items.map(rowOf)]));
  };
}

async function listSavings(name: string | undefined, options: GetOptions): Promise<void> {
  const query = { name, namespace: options.namespace };
  const { items, total } = await ask<{ items?: SavingsReport[]; total?: SavingsTotal }>(options, "/v1/savings", query);
  if (!items || !total) throw new UserError(notAdminApi(options.api));
  if (items.length === 0 && name) throw new UserError(`no workload that Rouse scales is named ${name}`);
  if (items.length === 0 && options.output === "text") return note("No savings found: Rouse scales no workload here.");
  show(options, { items, total }, () => {
    const header = ["NAMESPACE", "NAME", "KIND", "ASLEEP", "STANDBY", "CPU-SAVED", "MEMORY-SAVED"];
    const rows = items.map((it) => [it.namespace, it.name, it.kind, ...workloadFigures(it)]);
    const lines = table([header, ...rows, ["TOTAL", "", "", ...totalFigures(total)]]);
    const caveat = missingRequestsNote(total);
    return caveat ? [...lines, "", caveat] : lines;
  });
}
