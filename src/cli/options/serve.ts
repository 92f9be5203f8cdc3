import { type Command, InvalidArgumentError, Option } from "commander";
import { formatDuration } from "../../manifest/duration.ts";
import {
  DEFAULT_PROGRESS_DEADLINE_MS,
  DEFAULT_SHUTDOWN_TIMEOUT_MS,
  GATEWAY_SERVICE_TYPES,
} from "../../model/defaults.ts";
import { UsageError } from "../../model/util/errors.ts";
import { DEFAULT_NAMESPACE } from "../../platform/kubernetes/names.ts";
import { LOG_LEVELS } from "../../telemetry/log-levels.ts";
import { classOptions } from "./class.ts";
import { addOptions } from "./environment.ts";
import { parseAddress, parseCount, parseDomain, parsed, parseNamespaces, parseTime, tokenProblem } from "./parsers.ts";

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
  const problem = tokenProblem(text);
  // Commander's own error would print the token.
  if (problem) throw new UsageError(problem);
  return text;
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
