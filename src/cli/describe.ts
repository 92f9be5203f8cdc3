import type { Command } from "commander";
import { nextStep } from "../model/status/next-step.ts";
import type { RevisionHistory, RevisionReport, ServiceReport } from "../model/status/report.ts";
import { UserError } from "../model/util/errors.ts";
import { latestFailure } from "../reports/failures.ts";
import type { RouteReport } from "../reports/route-report.ts";
import { FOLLOWER_NOTE, revisionNamesOf } from "../reports/wording.ts";
import { addClientOptions, ask, type ClientOptions, list, type Query, show } from "./gateway/client.ts";
import { rewritesSection } from "./text/changes.ts";
import { type DescribedRevision, revisionText, serviceText } from "./text/describe.ts";
import { guardsSection } from "./text/guards.ts";

interface DescribeOptions extends ClientOptions {
  namespace?: string;
  kind?: string;
}

const EXAMPLES = `
Examples:
  rouse describe hello
  rouse describe shop/cart-00002
  rouse describe web --kind Deployment -o json`;

export function registerDescribe(program: Command): void {
  const command = program
    .command("describe")
    .description("show how a service or revision is doing, why, and what to do next")
    .argument("<name>", "NAME or NAMESPACE/NAME of a service, or else of a revision")
    .option("-n, --namespace <namespace>", "look only in this namespace (default: all)")
    .option("--kind <kind>", "look only at this kind, such as Revision or Deployment");
  addClientOptions(command).addHelpText("after", EXAMPLES).action(describe);
}

async function describe(path: string, options: DescribeOptions): Promise<void> {
  const slash = path.indexOf("/");
  const namespace = slash < 0 ? options.namespace : path.slice(0, slash);
  const filter = { namespace, name: path.slice(slash + 1), kind: options.kind };

  const service = onlyOne(await list<ServiceReport>(options, "services", filter));
  if (service) return describeService(service, options);

  const report = onlyOne(await list<RevisionReport>(options, "revisions", filter));
  if (!report) throw new UserError(`no service or revision is named ${path}; ${await notFoundHint(filter, options)}`);
  const revision = await withHistory(report, options);
  const key = `${report.kind}/${report.namespace}/${report.name}`;
  const routes = await list<RouteReport>(options, "routes", { revision: key });
  const lines = [...revisionText(revision), ...guardsSection(routes), ...rewritesSection(routes, report)];
  await showDescribed(options, revision, lines);
}

async function describeService(report: ServiceReport, options: ClientOptions): Promise<void> {
  const revisions: DescribedRevision[] = [];
  for (const name of revisionNamesOf(report)) {
    const found = await list<RevisionReport>(options, "revisions", {
      namespace: report.namespace,
      name,
      kind: "Revision",
    });
    for (const revision of found) revisions.push(await withHistory(revision, options));
  }
  // When a service fails or waits because one of its revisions does, that revision's next step is the more useful.
  const cause = revisions.find(({ ready }) => ready !== "True");
  const followsRevision = report.reason === "RevisionFailed" || report.ready === "Unknown";
  const service = {
    ...report,
    nextStep: (followsRevision && cause?.nextStep) || (nextStep(report) ?? latestFailure(...revisions)?.advice),
    revisions,
  };
  const routes = await list<RouteReport>(options, "routes", {
    kind: "Route",
    namespace: report.namespace,
    name: report.name,
  });
  await showDescribed(options, service, [...serviceText(service), ...guardsSection(routes)]);
}

async function showDescribed(options: ClientOptions, answer: object, lines: string[]): Promise<void> {
  const { leader } = await ask<{ leader: boolean }>(options, "/healthz");
  show(options, answer, () => (leader ? lines : [...lines, "", FOLLOWER_NOTE]));
}

/** A hint for a name that was not found. On a cluster, users often give the name of an Ingress or an HTTPRoute. */
async function notFoundHint(filter: Query, options: ClientOptions): Promise<string> {
  const [route] = await list<RouteReport>(options, "routes", { ...filter, limit: "1" });
  return route
    ? `${route.kind} ${route.namespace}/${route.name} is, and "rouse get routes ${route.name}" shows where it leads`
    : '"rouse get services" and "rouse get revisions" list them';
}

async function withHistory(report: RevisionReport, options: ClientOptions): Promise<DescribedRevision> {
  const { namespace, name, kind } = report;
  // A gateway of the release before records no wake-ups.
  const {
    decisions,
    wakeUps = [],
    coldStarts,
  } = await ask<RevisionHistory>(options, `/v1/revisions/${namespace}/${name}/history`, {
    kind,
  });
  return { ...report, nextStep: nextStep(report) ?? latestFailure(report)?.advice, decisions, wakeUps, coldStarts };
}

function onlyOne<T extends ServiceReport | RevisionReport>(found: T[]): T | undefined {
  if (found.length <= 1) return found[0];
  const choices = found.map(({ namespace, name, kind }) => `${namespace}/${name} (${kind})`).join(", ");
  throw new UserError(`several objects have that name: ${choices}; give NAMESPACE/NAME or --kind`);
}
