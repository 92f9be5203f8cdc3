import { Command, Option } from "commander";
import type { ClusterOptions, GatewayOptions } from "../serve/options.ts";
import { addClusterOptions, addGatewayOptions, addOptions } from "./serve-options.ts";

type ServeOptions = GatewayOptions & ClusterOptions & { file?: string[]; kubernetes?: boolean };

const EXAMPLES = `
Examples:
  rouse serve -f service.yaml      run Knative Services as local processes
  rouse serve --kubernetes         serve the cluster that this pod runs in`;

export function registerServe(program: Command): void {
  const command = program.command("serve").description("run the gateway").addHelpText("after", EXAMPLES);
  addOptions(command, [new Option("-f, --file <path...>", "manifests, or folders of them, to run and watch")]);
  addClusterOptions(addGatewayOptions(command)).action(async (options: ServeOptions) => {
    if (options.file && options.kubernetes) command.error("error: give -f or --kubernetes, not both");
    if (options.kubernetes) {
      await (await import("../serve/cluster.ts")).serveCluster(options);
    } else if (options.file) {
      refuseClusterFlags(command);
      await (await import("../serve/standalone.ts")).serveStandalone(options, { paths: options.file });
    } else {
      command.error("error: nothing to serve; give -f FILE_OR_FOLDER or --kubernetes");
    }
  });
}

/** Only flags on the command line are refused. The same environment variables may be used for both platforms. */
function refuseClusterFlags(command: Command): void {
  for (const option of addClusterOptions(new Command()).options) {
    if (command.getOptionValueSource(option.attributeName()) !== "cli") continue;
    command.error(`error: ${option.long} has no effect with -f; it goes with --kubernetes`);
  }
}
