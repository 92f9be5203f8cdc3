import { createInterface } from "node:readline/promises";
import type { ClassOptions } from "../../manifest/own-class.ts";
import { type ApiObject, KINDS } from "../../model/object.ts";
import { messageOf, UsageError, UserError } from "../../model/util/errors.ts";
import { printable } from "../../model/util/printable.ts";
import { ApiError } from "../../platform/kubernetes/api/client.ts";
import { PODS } from "../../platform/kubernetes/api/paths.ts";
import { INSTALLED } from "../../platform/kubernetes/names.ts";
import { type ConnectOptions, connect, explainApiError } from "../kubeconfig/connect.ts";
import { Cluster, nameOf, type Step } from "./cluster.ts";
import { findInstallations, type Target } from "./installation.ts";
import { keptKnativeNotes, knativeSteps, revisionSteps } from "./knative.ts";
import { leaseAndKeySteps, removalSteps } from "./removal.ts";
import { endpointSteps, frontSteps } from "./services.ts";
import { statusSteps } from "./statuses.ts";
import { resizeSteps, scaleSteps } from "./workloads.ts";

const STEPS_AT_ONCE = 8;
/** A gateway with no open request has stopped by then. */
const PROMPT_STOP_MS = 20_000;

export interface UninstallOptions extends ConnectOptions, ClassOptions {
  namespace: string;
  dryRun?: boolean;
  yes?: boolean;
  deleteKnative?: boolean;
  restoreOnly?: boolean;
  timeout: number;
}

interface Plan {
  /** A stage begins only when every step of the one before has succeeded. */
  stages: Step[][];
  /** What is left as it is, and why. */
  notes: string[];
}

export async function uninstall(options: UninstallOptions): Promise<void> {
  const { api, server } = connect(options);
  try {
    await run(new Cluster(api, options.timeout), server, options);
  } catch (error) {
    throw error instanceof ApiError ? new UserError(explainApiError(error, server)) : error;
  } finally {
    api.close();
  }
}

async function run(cluster: Cluster, server: string, options: UninstallOptions): Promise<void> {
  const { target, others } = await findInstallations(cluster, options.namespace, options);
  if (!target) {
    const elsewhere = others.map(({ namespace }) => namespace).join(", ");
    const hint = elsewhere && ` It is in ${elsewhere}; name one with --namespace.`;
    return say(`Rouse is not installed in namespace ${options.namespace} at ${server}.${hint}`);
  }
  const stop = await stopSteps(cluster, target);
  const { stages, notes } = await plan(cluster, target, options);
  const steps = [...stop, ...stages.flat()];
  say(`The plan for Rouse in namespace ${target.own.namespace} at ${server}:`, "");
  say(...(steps.length > 0 ? steps : [{ text: "nothing is left to do" }]).map(({ text }) => `  ${text}`), "");
  if (notes.length > 0) say(...notes, "");
  if (options.dryRun || steps.length === 0) return;
  if (!options.yes) await confirm();

  await carryOut(stop);
  // Until it stopped, the gateway went on waking workloads and putting them to sleep.
  for (const stage of (await plan(cluster, target, options)).stages) await carryOut(stage);
  const removed = !options.restoreOnly && !target.helmRelease;
  say(removed ? "Rouse is uninstalled." : "The gateway is stopped, and the workloads are restored.");
}

/** The Deployment is only scaled to zero for now. A gateway that still ran would undo what comes next. */
async function stopSteps(cluster: Cluster, target: Target): Promise<Step[]> {
  const { deployment, namespace } = target.own;
  // An evicted pod stays until something collects it.
  const selectors = { ...INSTALLED, fieldSelector: "status.phase!=Failed,status.phase!=Succeeded" };
  const pods = (): Promise<ApiObject[]> => cluster.list(PODS, [namespace], selectors);
  if (!deployment?.spec?.replicas && (await pods()).length === 0) return [];
  const run = async (): Promise<void> => {
    if (deployment) await cluster.patch(KINDS.Deployment, deployment, { spec: { replicas: 0 } }, "scale");
    if (!(await cluster.waitForNone(pods, PROMPT_STOP_MS))) return;
    // Open streams or a shutdown delay can keep a pod for minutes. What fails here, or is undone, is done again later.
    const early = [...(await scaleSteps(cluster, target, [])), ...(await frontSteps(cluster, target, []))];
    await carryOut(early).catch(() => {});
    await cluster.untilNone("Pod", pods);
  };
  const name = nameOf("Deployment", { metadata: { namespace, name: "rouse" } });
  return [{ text: `stop the gateway, ${name}, and wait for its requests to finish`, run }];
}

async function plan(cluster: Cluster, target: Target, options: UninstallOptions): Promise<Plan> {
  const notes: string[] = [];
  const restoring = await Promise.all([
    scaleSteps(cluster, target, notes),
    options.deleteKnative ? [] : revisionSteps(cluster, target),
    resizeSteps(cluster, target),
    frontSteps(cluster, target, notes),
    endpointSteps(cluster, target),
    statusSteps(cluster, target),
  ]);
  const stages = [restoring.flat(), await leaseAndKeySteps(cluster, target)];
  if (options.deleteKnative) stages.push(...(await knativeSteps(cluster, target, notes)));
  else notes.push(...(await keptKnativeNotes(cluster, target)));
  if (options.restoreOnly) return { stages, notes };
  const { helmRelease } = target;
  if (helmRelease)
    notes.push(
      `Helm owns the rest. If the release holds only Rouse, run: helm uninstall ${helmRelease}`,
      "If Rouse is a subchart, that would delete your application too, so upgrade with Rouse's enabled=false instead.",
    );
  else stages.push(...(await removalSteps(cluster, target, notes)));
  return { stages, notes };
}

async function confirm(): Promise<void> {
  if (!process.stdin.isTTY) throw new UsageError("nothing was changed, as there is no terminal to ask at; give --yes");
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
  const answer = await Promise.race([terminal.question("Go ahead? [y/N] ").catch(() => ""), closed]);
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new UserError("nothing was changed");
}

/** One object that cannot be changed does not keep the others from being restored. */
export async function carryOut(steps: Step[]): Promise<void> {
  const failures: string[] = [];
  const queue = steps.values();
  const work = async (): Promise<void> => {
    for (const { text, run } of queue) {
      await run().then(
        () => say(`done: ${text}`),
        (error) => failures.push(`  ${text}: ${messageOf(error)}`),
      );
    }
  };
  await Promise.all(Array.from({ length: STEPS_AT_ONCE }, work));
  if (failures.length > 0)
    throw new UserError(`these steps failed; run the command again to go on from here:\n${failures.join("\n")}`);
}

function say(...lines: string[]): void {
  console.log(lines.map(printable).join("\n"));
}
