import { type Command, Option } from "commander";
import { DEFAULT_NAMESPACE } from "../platform/kubernetes/names.ts";
import { contextOption, kubeconfigOption } from "./kubeconfig/options.ts";
import { classOptions } from "./options/class.ts";
import { parsed, parseNamespace, parseTime } from "./options/parsers.ts";
import type { UninstallOptions } from "./uninstall/run.ts";

const EXAMPLES = `
Examples:
  rouse uninstall --dry-run
  rouse uninstall --namespace rouse-staging
  rouse uninstall --delete-knative --yes

It shows its plan and asks first. If it is interrupted, run it again.
The class and the controller are read from the gateway's Deployment. Give them only if that is gone already.`;

export function registerUninstall(program: Command): void {
  const command = program
    .command("uninstall")
    .description("remove one installation from a cluster, and wake what it has put to sleep")
    .option("-n, --namespace <name>", "the namespace that the gateway runs in", parseNamespace, DEFAULT_NAMESPACE)
    .option("--dry-run", "only show the plan")
    .option("-y, --yes", "do not ask")
    .option("--delete-knative", "also delete the Knative objects that it serves, their pods, and the CRDs")
    .addOption(
      new Option("--restore-only", "stop the gateway and restore workloads, but keep what was installed").conflicts(
        "deleteKnative",
      ),
    )
    .addOption(parsed("--timeout <duration>", "the longest wait for pods to stop; 0 is no limit", parseTime, "15m"))
    .addOption(kubeconfigOption())
    .addOption(contextOption())
    .addHelpText("after", EXAMPLES)
    .action(async (options: UninstallOptions) => {
      const { uninstall } = await import("./uninstall/run.ts");
      await uninstall(options);
    });
  for (const option of classOptions()) command.addOption(option);
}
