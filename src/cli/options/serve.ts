import { type Command, InvalidArgumentError, Option } from "commander";
import { formatDuration, parseDuration } from "../../manifest/duration.ts";
import {
  DEFAULT_PROGRESS_DEADLINE_MS,
  DEFAULT_SHUTDOWN_TIMEOUT_MS,
  GATEWAY_SERVICE_TYPES,
} from "../../model/defaults.ts";
import { isDnsLabel } from "../../model/dns.ts";
import { UsageError } from "../../model/errors.ts";
import { DEFAULT_NAMESPACE } from "../../platform/kubernetes/names.ts";
import { LOG_LEVELS } from "../../telemetry/log-levels.ts";
import { classOptions } from "./class.ts";
import { parseAddress } from "./parsers.ts";

export function addGatewayOptions(command: Command): Command {
  return addOptions(command, [
    parsed("--listen <host:port>", "where to serve HTTP/1.1 and h2c", parseAddress, "127.0.0.1:8080"),
    parsed("--listen-tls <host:port>", "where to serve HTTPS", parseAddress),
    new Option("--tls-cert <file>", "the default certificate chain, in PEM; watched for changes"),
    new Option("--tls-key <file>", "its private key, in PEM"),
    parsed("--listen-internal <host:port>", "where to serve cluster-local hosts", parseAddress),
    parsed("--admin <host:port>", "where to serve the admin API and dashboard", parseAddress, "127.0.0.1:9090"),
    parsed("--admin-token <token>", "a bearer token that the admin API requires", parseToken),
    parsed("--domain <domain>", "Services are reached at NAME.NAMESPACE.DOMAIN", parseDomain, "localhost"),
    parsed(
      "--progress-deadline <duration>",
      "for revisions that set none",
      parseDeadline,
      formatDuration(DEFAULT_PROGRESS_DEADLINE_MS),
    ),
    parsed("--trusted-proxies <cidr,...>", "whose X-Forwarded-* and Forwarded headers are kept", parseList),
    new Option("--proxy-protocol", "let those begin a connection with a PROXY header, version 1 or 2"),
    parsed("--health-path <path>", "where a load balancer can check the gateway on the traffic ports", parseUrlPath),
    parsed(
      "--client-idle-timeout <duration>",
      "how long an idle client connection is kept (default: 75s)",
      parseIdleTimeout,
    ),
    parsed(
      "--shutdown-delay <duration>",
      "how long to go on accepting after SIGTERM (default: 5s in a pod, else 0s)",
      parseTime,
    ),
    parsed("--max-connections <count>", "client connections that may be open at once", parseCount),
    parsed("--max-waiting <count>", "requests that may wait, for all revisions together", parseCount, "50000"),
    parsed(
      "--shutdown-timeout <duration>",
      "how long requests get to finish after SIGTERM",
      parseTime,
      formatDuration(DEFAULT_SHUTDOWN_TIMEOUT_MS),
    ),
    new Option("--log-level <level>", "the least severe level to log").choices(LOG_LEVELS).default("info"),
    new Option("--access-log", "log each request"),
    new Option("--otlp-endpoint <url>", "where to send traces, by OTLP over HTTP"),
  ]);
}

export function addStandaloneOptions(command: Command): Command {
  return addOptions(command, [
    parsed("--state-file <file>", "where savings and predictions are kept (default: in $XDG_STATE_HOME)", parsePath),
    new Option("--no-state-file", "keep them only while the gateway runs"),
  ]);
}

export function addClusterOptions(command: Command): Command {
  return addOptions(command, [
    new Option("--kubernetes", "serve a Kubernetes cluster"),
    new Option("--kubeconfig <file>", "credentials to use outside a cluster (default: $KUBECONFIG)"),
    new Option("--namespace <name>", "the gateway's own namespace").default(
      process.env.POD_NAMESPACE ?? DEFAULT_NAMESPACE,
    ),
    parsed("--namespaces <a,b>", "serve only these namespaces", parseNamespaces),
    new Option("--no-knative", "leave serving.knative.dev objects alone"),
    parsed(
      "--cluster-domain <domain>",
      "the cluster's DNS suffix (default: from /etc/resolv.conf, else cluster.local)",
      parseDomain,
    ),
    new Option("--allow-host-access", "let revisions use host paths, host namespaces and privileged containers"),
    ...classOptions(),
    ...ingressNginxOptions(),
    servicePerGatewayOption(),
    new Option(
      "--gateway-service-type <type>",
      `the type of those Services (default: ${GATEWAY_SERVICE_TYPES[0]})`,
    ).choices(GATEWAY_SERVICE_TYPES),
  ]);
}

/** `serve` and `install` both take these. */
export function ingressNginxOptions(): Option[] {
  return [
    new Option("--ingress-nginx", "also serve the classes of ingress-nginx, and carry out its annotations"),
    new Option(
      "--ingress-nginx-status",
      "also replace its address in Ingresses' status, once it has stopped writing that",
    ),
  ];
}

export function servicePerGatewayOption(): Option {
  return new Option(
    "--service-per-gateway",
    "give each Gateway a Service of its own, which can cost a load balancer each",
  );
}

export function checkIngressNginxOptions(options: { ingressNginx?: boolean; ingressNginxStatus?: boolean }): void {
  if (options.ingressNginxStatus && !options.ingressNginx)
    throw new UsageError("--ingress-nginx-status needs --ingress-nginx");
}

/** Adds the flags to a command, and lets a `ROUSE_*` environment variable set each. */
export function addOptions(command: Command, options: Option[]): Command {
  for (const option of options) {
    const variable = variableOf(option.name());
    // Commander would use an empty variable as the flag's value, and would turn a switch on even for "false".
    const value = process.env[variable];
    const unset = value === "" || (!option.required && meansOff(value ?? ""));
    command.addOption(unset ? option : option.env(variable));
  }
  return command;
}

/** The environment variable that sets a flag. */
export function variableOf(flag: string): string {
  return `ROUSE_${flag.toUpperCase().replaceAll("-", "_")}`;
}

/** Whether a variable's value leaves its switch off. */
export function meansOff(value: string): boolean {
  return /^(0|false|no|off)$/i.test(value);
}

function parsed<T>(flags: string, description: string, parse: (text: string) => T, fallback?: string): Option {
  const option = new Option(flags, description).argParser(parse);
  return fallback === undefined ? option : option.default(parse(fallback), fallback);
}

function parseList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];
}

function parsePath(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("Expected a file's path.");
  return text.trim();
}

/** An empty token is refused, or `--admin-token "$UNSET"` would leave the admin API open. */
function parseToken(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("Expected a token. To require none, leave the flag out.");
  // Clients disagree on how to encode other characters. This is a `UsageError` as Commander's error prints the token.
  if (/[^ -~]/.test(text.trim())) throw new UsageError("the admin token must be printable ASCII");
  return text;
}

export function parseTime(text: string): number {
  const durationMs = parseDuration(text);
  if (durationMs === undefined || durationMs < 0)
    throw new InvalidArgumentError("Expected a duration such as 90s or 5m.");
  return durationMs;
}

function parseDeadline(text: string): number {
  const durationMs = parseTime(text);
  if (durationMs === 0) throw new InvalidArgumentError("Expected a duration above zero, or no revision could start.");
  return durationMs;
}

function parseIdleTimeout(text: string): number {
  const durationMs = parseTime(text);
  if (durationMs < 1_000) throw new InvalidArgumentError("Expected 1s or more, or connections would close before use.");
  return durationMs;
}

function parseUrlPath(text: string): string {
  if (/^\/[!-~]*$/.test(text) && !/[?#]/.test(text)) return text;
  throw new InvalidArgumentError("Expected a path such as /rouse-health, with no spaces and no query.");
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Expected a whole number from 1.");
  return Number(text);
}

export function parseDomain(text: string): string {
  const domain = text.toLowerCase().replace(/\.$/, "");
  if (!domain.split(".").every(isDnsLabel)) {
    throw new InvalidArgumentError("Expected a DNS name such as example.com, with no scheme or port.");
  }
  return domain;
}

export function parseNamespace(text: string): string {
  if (isDnsLabel(text)) return text;
  throw new InvalidArgumentError("A namespace's name has up to 63 lower-case letters, digits and inner dashes.");
}

/** An empty list is refused: it would mean every namespace. */
export function parseNamespaces(text: string, earlier: string[] = []): string[] {
  return [...new Set([...earlier, ...text.split(",").map((name) => parseNamespace(name.trim()))])];
}
