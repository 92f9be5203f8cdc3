import { type Command, Option } from "commander";
import { type Diagnostic, formatDiagnostic } from "../manifest/diagnostic.ts";
import { type ClassOptions, ownClassOf } from "../manifest/own-class.ts";
import { formatSummary, summarize } from "../manifest/summary.ts";
import { kubernetesCapabilities, STANDALONE_CAPABILITIES } from "../model/capabilities.ts";
import { DEFAULT_CLUSTER_DOMAIN, DEFAULT_PROGRESS_DEADLINE_MS } from "../model/defaults.ts";
import { printable, printableLines } from "../model/printable.ts";
import { systemClock } from "../system-clock.ts";
import { formatReport, summaryOf } from "./check/verdict.ts";
import { classOptions } from "./options/class.ts";

interface CheckOptions extends ClassOptions {
  file: string[];
  output: "text" | "json";
  standalone?: boolean;
  allowHostAccess?: boolean;
  ingressNginx?: boolean;
  servicePerGateway?: boolean;
}

/** Only Rouse's own annotations give these reasons, so they fail the check whatever else the input holds. */
const GUARD_FAULTS = ["InvalidGuard", "GuardIgnored"];

const EXAMPLES = `
Examples:
  rouse check -f service.yaml
  rouse check -f services/ -o json
  kubectl get ksvc -A -o yaml | rouse check -f -
  kubectl get ingresses,ingressclasses,services,deployments,configmaps -A -o yaml | rouse check --ingress-nginx -f -`;

const LENIENT_NOTE =
  "Beside Knative objects or Rouse's settings, a refusal does not set the exit code. To fail on one, read the summary of -o json.";

export function registerCheck(program: Command): void {
  const command = program
    .command("check")
    .description("validate manifests, and say what Rouse would make of a cluster's routes and workloads")
    .requiredOption("-f, --file <path...>", "a manifest, a folder of them, or - for standard input")
    .addOption(new Option("-o, --output <format>", "how to print").choices(["text", "json"]).default("text"))
    .option("--standalone", "also require what running as local processes needs")
    .option("--allow-host-access", "accept host paths, host namespaces and privileged containers")
    .addOption(
      new Option("--ingress-nginx", "check Ingresses as a gateway with this flag serves them").conflicts("standalone"),
    )
    .addOption(
      new Option("--service-per-gateway", "check Gateways as a gateway with this flag serves them").conflicts(
        "standalone",
      ),
    )
    .addHelpText("after", EXAMPLES)
    .action(check);
  for (const option of classOptions()) command.addOption(option.conflicts("standalone"));
}

async function check(options: CheckOptions): Promise<void> {
  const { file: paths, output, standalone = false, allowHostAccess, ingressNginx = false, servicePerGateway } = options;
  const { clusterReport, hasIgnoredGuards, ROUTE_KINDS } = await import("./check/cluster-report.ts");
  const { authCheckFor } = await import("../controller/policy/external-auth.ts");
  const { INSTALL_DEFAULTS } = await import("../platform/kubernetes/install/values.ts");
  const { loadManifests } = await import("../manifest/load.ts");
  const { STRATEGIES } = await import("../probe/registry.ts");
  const context = { progressDeadlineMs: DEFAULT_PROGRESS_DEADLINE_MS, probeStrategies: Object.keys(STRATEGIES) };
  const capabilities = standalone ? STANDALONE_CAPABILITIES : kubernetesCapabilities(INSTALL_DEFAULTS.namespace);
  const { services, others, clusterObjects, errors, warnings } = await loadManifests(paths, {
    ...context,
    standalone,
    allowHostAccess,
    checkAuth: authCheckFor({ capabilities, clusterDomain: DEFAULT_CLUSTER_DOMAIN }),
    strict: true,
    cluster: !standalone,
  });
  const items = [...services.map(({ service }) => service), ...others].map((object) => summarize(object, context));
  const onlyClusterObjects = items.length === 0 && errors.length === 0;
  // Services and workloads that lie beside Knative objects or settings get a verdict only if there is a route to them.
  const judged =
    ingressNginx ||
    onlyClusterObjects ||
    clusterObjects.some((read) => ROUTE_KINDS.includes(read.kind) || hasIgnoredGuards(read));
  const nowMs = systemClock.wallMs();
  const { verdicts, notes } = clusterReport(judged ? clusterObjects : [], {
    ...context,
    ingressNginx,
    servicePerGateway,
    ownClass: ownClassOf(options),
    nowMs,
  });
  const refused = summaryOf(verdicts)["will be refused"] > 0;
  const badGuard = verdicts.some(({ findings }) => findings.some(({ reason }) => GUARD_FAULTS.includes(reason)));
  // A pipeline that checks Knative objects or settings may hold routes for another controller, and must keep passing.
  const lenient = !ingressNginx && items.length > 0 && !badGuard;
  if (refused && lenient) notes.push(LENIENT_NOTE);
  if (onlyClusterObjects && verdicts.length === 0) {
    errors.push({
      file: paths.join(", "),
      message: ingressNginx
        ? "holds no Ingress, Service or workload"
        : "holds no Knative object, and no workload with Rouse's annotations",
    });
  }

  if (output === "json") {
    const report = {
      items,
      warnings,
      ...(errors.length > 0 && { errors }),
      ...(verdicts.length > 0 && { verdicts, notes, summary: summaryOf(verdicts) }),
    };
    await print(process.stdout, [printableLines(JSON.stringify(report, null, 2))]);
  } else {
    const lines = [...items.flatMap(formatSummary), ...(verdicts.length > 0 ? formatReport({ verdicts, notes }) : [])];
    await print(process.stdout, lines.map(printable));
    await print(process.stderr, labelled("warning", warnings));
  }
  await print(process.stderr, labelled("error", errors));
  if (errors.length > 0 || badGuard || (refused && !lenient)) process.exitCode = 1;
}

function labelled(label: string, diagnostics: Diagnostic[]): string[] {
  return diagnostics.map((diagnostic) => `${label}: ${printable(formatDiagnostic(diagnostic))}`);
}

/** Waits for a slow pipe, so that exiting cannot cut the output. */
function print(stream: NodeJS.WriteStream, lines: string[]): Promise<unknown> {
  return new Promise((resolve) => stream.write(lines.map((line) => `${line}\n`).join(""), resolve));
}
