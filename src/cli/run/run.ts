import { KNATIVE_PLANNERS } from "../../controller/knative/planners.ts";
import type { Finding } from "../../manifest/findings.ts";
import type { KnativeService } from "../../manifest/knative.ts";
import { ANNOTATIONS } from "../../manifest/names.ts";
import { validateService } from "../../manifest/validate.ts";
import { KINDS } from "../../model/object.ts";
import type { Planner } from "../../model/plan.ts";
import { UserError } from "../../model/util/errors.ts";
import { printable } from "../../model/util/printable.ts";
import type { GatewayOptions, StandaloneOptions } from "../../serve/options.ts";
import { planSettings } from "../../serve/plan-settings.ts";
import { serveStandalone } from "../../serve/standalone.ts";
import { warn } from "../text/output.ts";

export interface RunOptions extends GatewayOptions, StandaloneOptions {
  name: string;
  window?: string;
  concurrency?: string;
  minScale?: string;
  maxScale?: string;
  annotation?: Record<string, string>;
}

/** The flag that sets each field of the Service, by the last key in the field's path. */
const FLAGS: Record<string, string> = {
  name: "--name",
  containerConcurrency: "--concurrency",
  [ANNOTATIONS.window]: "--window",
  [ANNOTATIONS.minScale]: "--min-scale",
  [ANNOTATIONS.maxScale]: "--max-scale",
};

/** Serves one program as a Knative Service, so that the flags obey the same rules as a manifest. */
export async function runProgram(
  words: string[],
  options: RunOptions,
  refuse: (message: string) => never,
): Promise<void> {
  const { concurrency = "0" } = options;
  if (!/^\d+$/.test(concurrency))
    refuse(`--concurrency: "${printable(concurrency)}" is not valid; write a whole number`);
  const { errors, warnings } = validateService(serviceOf(words, options), planSettings(options));
  if (errors.length > 0) refuse(errors.map(inTermsOfFlags).join("\n"));
  const [program = ""] = words;
  if (!Bun.which(program))
    throw new UserError(`cannot run "${program}": it is not an executable file, nor one on PATH`);
  for (const warning of warnings) warn(inTermsOfFlags(warning));

  // The user's shell has already expanded these words, so escape every `$` from Kubernetes' expansion except `$(PORT)`.
  const command = words.map((word) => word.replace(/\$(?!\(PORT\))/g, () => "$$"));
  await serveStandalone(options, { services: [serviceOf(command, options)] }, KNATIVE_PLANNERS.map(onAnyHost));
}

function serviceOf(command: string[], options: RunOptions): KnativeService {
  const annotations = Object.entries({
    [ANNOTATIONS.initialScale]: "0",
    [ANNOTATIONS.window]: options.window,
    [ANNOTATIONS.minScale]: options.minScale,
    [ANNOTATIONS.maxScale]: options.maxScale,
    ...options.annotation,
  }).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return {
    apiVersion: KINDS.KnativeService.apiVersion,
    kind: KINDS.KnativeService.kind,
    metadata: { namespace: "default", name: options.name },
    spec: {
      template: {
        metadata: { annotations: Object.fromEntries(annotations) },
        spec: { containerConcurrency: Number(options.concurrency ?? 0), containers: [{ command }] },
      },
    },
  };
}

function inTermsOfFlags({ path, message }: Finding): string {
  const field = String(path.findLast((step) => typeof step === "string"));
  return `${FLAGS[field] ?? (path.includes("annotations") ? `--annotation ${field}` : field)}: ${message}`;
}

/** With one program there is nothing to choose between, so plain `localhost` should reach it too. */
function onAnyHost(planner: Planner): Planner {
  return {
    kind: planner.kind,
    plan(object, view) {
      const plan = planner.plan(object, view);
      const { routes = [] } = plan;
      const main = routes.find(({ entrances, headers }) => entrances.includes("http") && !headers);
      return main ? { ...plan, routes: [...routes, { ...main, host: "" }] } : plan;
    },
  };
}
