// Decides which gateway a command asks: the one that its flags name, else one on this machine, else a cluster's.

import type { Command } from "commander";
import type { Address } from "../../model/addresses/address.ts";
import { UsageError, UserError } from "../../model/util/errors.ts";
import { addOptions } from "../options/environment.ts";
import { parseAddress, parsed, parseNamespace } from "../options/parsers.ts";
import { note } from "../text/output.ts";
import { DirectAdminApi } from "./admin-api.ts";
import type { ClusterChoice, LeaderAdminApi } from "./leader.ts";

const LOCAL_ADMIN = "127.0.0.1:9090";
const CLUSTER_FLAGS = ["installation", "kubeconfig", "context"] as const;

export interface GatewayChoice extends ClusterChoice {
  admin?: Address;
}

export function addChoiceOptions(command: Command): Command {
  return addOptions(command, [
    parsed(
      "--admin <host:port>",
      `the gateway's admin address (default: ${LOCAL_ADMIN} if a gateway is there, else the cluster's leader)`,
      parseAddress,
    ),
    parsed("--installation <namespace>", "ask the gateway in this namespace of the cluster", parseNamespace),
  ])
    .option("--kubeconfig <file>", "ask in this cluster (default: $KUBECONFIG, else ~/.kube/config)")
    .option("--context <name>", "ask in the cluster of this context");
}

/** What the command line chose. A flag wins over a variable, whichever of the two names the cluster. */
export function choiceOf(command: Command): GatewayChoice {
  const choice = command.opts<GatewayChoice>();
  const given = (name: string): boolean => command.getOptionValueSource(name) === "cli";
  const clusterFlag = CLUSTER_FLAGS.find(given);
  if (clusterFlag && given("admin")) throw new UsageError(`give either --admin or --${clusterFlag}, not both`);
  return clusterFlag ? { ...choice, admin: undefined } : choice;
}

/** `say` gets the lines that tell the user which gateway was chosen. */
export async function chooseGateway(
  choice: GatewayChoice,
  localAdmin = parseAddress(LOCAL_ADMIN),
  say = note,
): Promise<DirectAdminApi | LeaderAdminApi> {
  if (choice.admin) return new DirectAdminApi(choice.admin);
  const local = CLUSTER_FLAGS.some((flag) => choice[flag] !== undefined) ? undefined : new DirectAdminApi(localAdmin);
  if (local && (await local.isGateway())) {
    // Scripts may read standard error together with the answer, or take any of it for a failure.
    if (process.stderr.isTTY) say(`Asking the gateway at ${local.name}.`);
    return local;
  }
  const { findLeader } = await import("./leader.ts");
  return findLeader(choice, say).catch((error) => {
    if (!local || !(error instanceof UserError)) throw error;
    throw new UserError(`no gateway answers at ${local.name} (--admin names another address), and ${error.message}`);
  });
}
