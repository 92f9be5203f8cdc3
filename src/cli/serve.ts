import { Command, Option } from "commander";
import type { ClusterOptions, GatewayOptions, StandaloneOptions } from "../serve/options.ts";
import { addOptions } from "./options/environment.ts";
import {
  addClusterOptions,
  addGatewayOptions,
  addStandaloneOptions,
  checkIngressNginxOptions,
} from "./options/serve.ts";

type ServeOptions = GatewayOptions &
  ClusterOptions &
  StandaloneOptions & { file?: string[]; kubernetes?: boolean; requireAdminToken?: boolean };

const EXAMPLES = `
Examples:
  rouse serve -f service.yaml      run Knative Services as local processes
  rouse serve --kubernetes         serve the cluster that this pod runs in`;

export function registerServe(program: Command): void {
  const command = program.command("serve").description("run the gateway").addHelpText("after", EXAMPLES);
  addOptions(command, [
    new Option("-f, --file <path...>", "manifests, or folders of them, to run and watch"),
    new Option("--require-admin-token", "refuse to start if the admin token is missing or empty"),
  ]);
  addClusterOptions(addStandaloneOptions(addGatewayOptions(command))).action(async (options: ServeOptions) => {
    if (options.file && options.kubernetes) command.error("error: give -f or --kubernetes, not both");
    if (options.requireAdminToken && !options.adminToken)
      command.error("error: the admin token is required, but ROUSE_ADMIN_TOKEN is empty or not set");
    if (options.kubernetes) {
      refuseFlags(command, addStandaloneOptions, "has no effect with --kubernetes; it goes with -f");
      checkIngressNginxOptions(options);
      if (options.gatewayServiceType && !options.servicePerGateway)
        command.error("error: --gateway-service-type needs --service-per-gateway");
      await (await import("../serve/cluster.ts")).serveCluster(options);
    } else if (options.file) {
      refuseFlags(command, addClusterOptions, "has no effect with -f; it goes with --kubernetes");
      await (await import("../serve/standalone.ts")).serveStandalone(options, { paths: options.file });
    } else {
      command.error("error: nothing to serve; give -f FILE_OR_FOLDER or --kubernetes");
    }
  });
}

/** Only flags on the command line are refused. The same environment variables may be used for both platforms. */
function refuseFlags(command: Command, addFlags: (command: Command) => Command, why: string): void {
  for (const option of addFlags(new Command()).options) {
    if (command.getOptionValueSource(option.attributeName()) !== "cli") continue;
    // A flag and its negation share one value.
    if (option.negate === (command.getOptionValue(option.attributeName()) === false))
      command.error(`error: ${option.long} ${why}`);
  }
}
