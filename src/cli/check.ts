import { type Command, Option } from "commander";
import type { CheckOptions } from "./check/run.ts";
import { classOptions } from "./options/class.ts";
import { outputOption } from "./options/parsers.ts";

const EXAMPLES = `
Examples:
  rouse check -f service.yaml
  rouse check -f services/ -o json
  kubectl get ksvc -A -o yaml | rouse check -f -
  kubectl get ingresses,ingressclasses,services,deployments,configmaps -A -o yaml | rouse check --ingress-nginx -f -`;

export function registerCheck(program: Command): void {
  const command = program
    .command("check")
    .description("validate manifests, and say what Rouse would make of a cluster's routes and workloads")
    .requiredOption("-f, --file <path...>", "a manifest, a folder of them, or - for standard input")
    .addOption(outputOption("how to print"))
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
    .action(async (options: CheckOptions) => {
      const { check } = await import("./check/run.ts");
      await check(options);
    });
  for (const option of classOptions()) command.addOption(option.conflicts("standalone"));
}
