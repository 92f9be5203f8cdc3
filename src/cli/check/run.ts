import { authCheckFor } from "../../controller/policy/auth-call.ts";
import { type Diagnostic, formatDiagnostic } from "../../manifest/diagnostic.ts";
import { loadManifests } from "../../manifest/load.ts";
import { type ClassOptions, ownClassOf } from "../../manifest/own-class.ts";
import { summarize } from "../../manifest/summary.ts";
import { formatSummary } from "../../manifest/summary-text.ts";
import { kubernetesCapabilities, STANDALONE_CAPABILITIES } from "../../model/capabilities.ts";
import { DEFAULT_CLUSTER_DOMAIN, DEFAULT_PROGRESS_DEADLINE_MS } from "../../model/defaults.ts";
import { INSTALL_DEFAULTS } from "../../platform/kubernetes/install/values.ts";
import { STRATEGIES } from "../../probe/registry.ts";
import { systemClock } from "../../system-clock.ts";
import { print } from "../text/output.ts";
import { clusterReport, hasIgnoredGuards, ROUTE_KINDS } from "./cluster-report.ts";
import { formatReport, summaryOf } from "./verdict.ts";

export interface CheckOptions extends ClassOptions {
  file: string[];
  output: "text" | "json";
  standalone?: boolean;
  allowHostAccess?: boolean;
  ingressNginx?: boolean;
  servicePerGateway?: boolean;
}

/** Only Rouse's own annotations give these reasons, so they fail the check whatever else the input holds. */
const GUARD_FAULTS = ["InvalidGuard", "GuardIgnored"];

const LENIENT_NOTE =
  "Beside Knative objects or Rouse's settings, a refusal does not set the exit code. To fail on one, read the summary of -o json.";

export async function check(options: CheckOptions): Promise<void> {
  const { file: paths, output, standalone = false, allowHostAccess, ingressNginx = false, servicePerGateway } = options;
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
    await print(JSON.stringify(report, null, 2).split("\n"));
  } else {
    const lines = [...items.flatMap(formatSummary), ...(verdicts.length > 0 ? formatReport({ verdicts, notes }) : [])];
    await print(lines);
    await print(labelled("warning", warnings), process.stderr);
  }
  await print(labelled("error", errors), process.stderr);
  if (errors.length > 0 || badGuard || (refused && !lenient)) process.exitCode = 1;
}

function labelled(label: string, diagnostics: Diagnostic[]): string[] {
  return diagnostics.map((diagnostic) => `${label}: ${formatDiagnostic(diagnostic)}`);
}
