import { type Command, InvalidArgumentError } from "commander";
import { parseWorkloadName } from "../manifest/depends-on.ts";
import { formatDuration } from "../manifest/duration.ts";
import type { DependencyName } from "../model/workload/dependency.ts";
import { contextOption, kubeconfigOption } from "./kubeconfig/options.ts";
import { parsed, parseNamespace, parseTime } from "./options/parsers.ts";
import type { WakeOptions } from "./wake/run.ts";

const LONGEST_MS = 365 * 24 * 3_600_000;

const EXAMPLES = `
Examples:
  rouse wake web --for 2h
  rouse wake statefulset/db -n preview-42
  kubectl apply -f app.yaml && rouse wake web --wait

It sets the annotation rouse.dev/awake-until through your kubeconfig, and never shortens a later time.`;

export function registerWake(program: Command): void {
  program
    .command("wake")
    .description("wake a workload in a cluster, and keep it awake for a time")
    .argument("<name>", "a Knative Service, Deployment or StatefulSet: NAME or KIND/NAME", parseName)
    .addOption(parsed("--for <duration>", "how long it stays awake, from now", parseFor, "10m"))
    .option("--wait", "wait until its current template is ready, and fail if the start does")
    // The default is longer than the default progress deadline, which gives a better reason.
    .addOption(parsed("--timeout <duration>", "the longest wait; 0 is no limit", parseTime, "15m"))
    .option("-n, --namespace <name>", "its namespace (default: the context's)", parseNamespace)
    .addOption(kubeconfigOption())
    .addOption(contextOption())
    .addHelpText("after", EXAMPLES)
    .action(async (name: DependencyName, options: WakeOptions) => {
      const { wake } = await import("./wake/run.ts");
      await wake(name, options);
    });
}

function parseName(text: string): DependencyName {
  const name = parseWorkloadName(text.trim());
  if (typeof name !== "string") return name;
  throw new InvalidArgumentError(
    "Expected NAME, or deployment/NAME, statefulset/NAME or ksvc/NAME. Give a namespace with -n.",
  );
}

function parseFor(text: string): number {
  const durationMs = parseTime(text);
  if (durationMs > 0 && durationMs <= LONGEST_MS) return durationMs;
  throw new InvalidArgumentError(`Expected a duration above zero, and up to ${formatDuration(LONGEST_MS)}.`);
}
