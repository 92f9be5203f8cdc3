import { type Command, InvalidArgumentError } from "commander";
import { isImageReference } from "../manifest/image.ts";
import { managedFlag } from "../platform/kubernetes/install/managed-flags.ts";
import { type ChartValues, INSTALL_DEFAULTS } from "../platform/kubernetes/install/values.ts";
import { classOptions } from "./options/class.ts";
import { parseCount, parseDomain, parseNamespace, parseNamespaces, parseTime } from "./options/parsers.ts";
import { ingressNginxOptions, servicePerGatewayOption } from "./options/serve.ts";

interface InstallFlags extends Partial<Omit<ChartValues, "ingressClass">> {
  values?: string[];
  namespace?: string;
  ingressClass?: string;
  controllerName?: string;
  shutdownTimeout?: number;
  shutdownDelay?: number;
}

const EXAMPLES = `
Examples:
  rouse install --image example.com/rouse:1 --domain apps.example.com | kubectl apply -f -
  rouse install --values team.yaml --values production.yaml | kubectl apply -f -
  rouse install --image example.com/rouse:1 --namespaces shop,blog --no-knative | kubectl apply -f -
  rouse install --image example.com/rouse:1 --ingress-nginx | kubectl apply -f -
  rouse install --image example.com/rouse:1 -- --trusted-proxies 10.0.0.0/8 | kubectl apply -f -

Where Knative Serving is installed, give --no-knative: otherwise its CRDs are replaced.`;

export function registerInstall(program: Command): void {
  const command = program
    .command("install")
    .description("print the YAML that installs or upgrades Rouse, for kubectl apply")
    .option(
      "-f, --values <file>",
      "the Helm chart's values, or - for standard input; later files win, and flags win",
      add,
    )
    .option("--image <ref>", "the image whose entry point is this executable; required, here or as a value", parseImage)
    .option("--replicas <n>", "how many gateway pods to run", parseReplicas, INSTALL_DEFAULTS.replicas)
    .option("--memory-mib <n>", "the memory that each pod requests", parseCount, INSTALL_DEFAULTS.memoryMib)
    .option("--domain <domain>", "Knative Services get NAME.NAMESPACE.DOMAIN", parseDomain, INSTALL_DEFAULTS.domain)
    .option("--namespace <name>", "the namespace to create and run in", parseNamespace, INSTALL_DEFAULTS.namespace)
    .option("--namespaces <a,b>", "serve, and have access to, only these namespaces", parseNamespaces)
    .option("--no-knative", "leave out the Knative API and the right to create Deployments")
    .option("--no-crds", "leave out Knative's CRDs, which another installation has installed")
    .option("--gateway-api", "add a GatewayClass, named as the IngressClass; the Gateway API CRDs must be installed")
    .option("--allow-host-access", "let revisions use host paths, host namespaces and privileged containers");
  for (const option of [...classOptions(), ...ingressNginxOptions(), servicePerGatewayOption()])
    command.addOption(option);
  command
    .option(
      "--shutdown-timeout <duration>",
      `how long requests get to finish when a pod stops (default: ${INSTALL_DEFAULTS.shutdownTimeoutSeconds}s)`,
      parseTime,
    )
    .option("--shutdown-delay <duration>", "how long a stopping pod goes on accepting connections", parseTime)
    .argument("[serve-flags...]", "after --, more flags for rouse serve", parseServeArgument)
    .addHelpText("after", EXAMPLES)
    .action(async (serveArgs: string[], options: InstallFlags) => {
      const { installObjects, toYaml } = await import("../platform/kubernetes/install/install.ts");
      const { loadValues } = await import("../platform/kubernetes/install/values-files.ts");
      // A flag's default must not win over a file.
      const given = Object.entries(options).filter(([name]) => command.getOptionValueSource(name) === "cli");
      const { values: files = [], namespace: namespaceFlag, ...flags }: InstallFlags = Object.fromEntries(given);
      const values = await loadValues(files, asValues(flags));
      const namespace = namespaceFlag ?? (values.namespaceOverride || INSTALL_DEFAULTS.namespace);
      const text = installObjects({ ...values, namespace, serveArgs: [...values.serveArgs, ...serveArgs] })
        .map(toYaml)
        .join("");
      await new Promise((resolve) => process.stdout.write(text, resolve));
    });
}

function asValues({
  ingressClass,
  controllerName,
  shutdownTimeout,
  shutdownDelay,
  ...sameNames
}: InstallFlags): object {
  const seconds = (durationMs: number): number => Math.ceil(durationMs / 1_000);
  return {
    ...sameNames,
    ingressClass: {
      ...(ingressClass !== undefined && { name: ingressClass }),
      ...(controllerName !== undefined && { controller: controllerName }),
    },
    ...(shutdownTimeout !== undefined && { shutdownTimeoutSeconds: seconds(shutdownTimeout) }),
    ...(shutdownDelay !== undefined && { shutdownDelaySeconds: seconds(shutdownDelay) }),
    // A file may give the memory in this way too.
    ...(sameNames.memoryMib && { resources: { requests: { memory: `${sameNames.memoryMib}Mi` } } }),
  };
}

function add(file: string, earlier: string[] = []): string[] {
  return [...earlier, file];
}

function parseImage(text: string): string {
  if (!isImageReference(text))
    throw new InvalidArgumentError("Write [REGISTRY/]NAME[:TAG], with the name in lower case.");
  return text;
}

function parseReplicas(text: string): number {
  if (!/^[1-9]\d{0,2}$/.test(text)) throw new InvalidArgumentError("Write a whole number from 1 to 999.");
  return Number(text);
}

/** Catches `--namespaces a b`, whose second word would otherwise reach `serve` and crash the pod. */
function parseServeArgument(text: string, earlier: string[] = []): string[] {
  if (earlier.length === 0 && !text.startsWith("-")) throw new InvalidArgumentError("Only flags can follow --.");
  const managed = managedFlag(text);
  if (managed) throw new InvalidArgumentError(`Give it before --, so that ${managed.why}.`);
  return [...earlier, text];
}
