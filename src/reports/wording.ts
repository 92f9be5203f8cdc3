// How the dashboard and the command line put the API's answers into words. This file also runs in the browser.
import type { ColdStart, InstanceReport, ObjectName, ServiceReport, TlsReport } from "../model/status/report.ts";
import type { WakeCause, WakeUp } from "../model/workload/wake-up.ts";
import type { RouteReport, TargetReport } from "./route-report.ts";

export const COLD_START_STEPS = [
  ["scaleCallAtMs", "scale call"],
  ["scheduledAtMs", "scheduled"],
  ["addressAtMs", "address"],
  ["probePassedAtMs", "probe passed"],
  ["firstByteAtMs", "first byte"],
] as const satisfies [keyof ColdStart, string][];

export const FOLLOWER_NOTE =
  "This replica is not the leader. It has only its own scale decisions and cold starts; the leader has the others.";

/** Like `keyOf`, for a report, whose kind is any string. */
export function nameKey({ kind, namespace, name }: ObjectName): string {
  return `${kind}/${namespace}/${name}`;
}

export function formatDuration(durationMs: number): string {
  return durationMs < 999.5 ? `${Math.round(durationMs)} ms` : `${(durationMs / 1000).toFixed(2)} s`;
}

/** When it was, how long it took, and what caused it. */
export function wakeUpRow({ atMs, readyAfterMs, cause }: WakeUp): string[] {
  return [formatTime(atMs), readyAfterMs === undefined ? "" : formatDuration(readyAfterMs), describeWakeCause(cause)];
}

function describeWakeCause(cause: WakeCause | undefined): string {
  switch (cause?.kind) {
    case "request":
      return `a request for ${cause.host}${cause.path} from ${cause.client}${cause.agent && ` (${cause.agent})`}`;
    case "connection":
      return `a connection to Service ${cause.service}, port ${cause.port}, from ${cause.client}`;
    case "schedule":
      return `its schedule (${cause.entry})`;
    case "command":
      return `rouse wake, or awake-until (${cause.until})`;
    case "dependent":
      return `its dependent ${cause.name}`;
    case "prediction":
      return `a prediction (${cause.pattern})`;
    case "other":
      return cause.reason;
    default:
      return "something other than Rouse, which set the scale";
  }
}

export function formatTime(atMs: number): string {
  return new Date(atMs).toTimeString().slice(0, 8);
}

/** The revisions that decide how a service is doing: its newest first, then those in its traffic split. */
export function revisionNamesOf(service: ServiceReport): string[] {
  const names = [service.latestCreatedRevisionName, ...service.traffic.map(({ revisionName }) => revisionName)];
  return [...new Set(names)].filter(Boolean);
}

/** What a route matches besides its host. */
export function describeMatch(route: RouteReport): string {
  const { method, path, pathType, headers = {}, query = {}, fallback } = route;
  return [
    method,
    path,
    pathType !== "prefix" && `(${pathType})`,
    fallback && "(fallback)",
    ...Object.entries(query).map(([name, value]) => `?${name}=${value}`),
    ...Object.entries(route.queryExpressions ?? {}).map(([name, source]) => `?${name}~${source}`),
    ...Object.entries(headers).map(([name, value]) => `[${name}: ${value}]`),
    ...Object.entries(route.headerExpressions ?? {}).map(([name, source]) => `[${name} ~ ${source}]`),
  ]
    .filter(Boolean)
    .join(" ");
}

/** Where a route is served. A listener of a Gateway's own Service is `NAMESPACE/NAME:PORT(HOSTNAME)`. */
export function describeListeners({ front, entrances, listeners = [] }: RouteReport): string {
  if (front) return `front:${front.gatewayPort}`;
  const opened = listeners.map(
    ({ gateway = "rouse", port, hostname }) => `${gateway}:${port}${hostname ? `(${hostname})` : ""}`,
  );
  return [...entrances, ...opened].join(",");
}

export function describeTarget({ revision, redirect }: TargetReport): string {
  if (revision) return revision.kind === "Revision" ? revision.name : `${revision.kind}/${revision.name}`;
  return redirect ? `redirect ${redirect.status}` : "no backend (500)";
}

export function instanceRow({
  name,
  state,
  address,
  protocol,
  tls,
  inFlight,
  restarts,
}: InstanceReport): (string | number)[] {
  const spoken = tls && protocol !== "unknown" ? `${protocol === "h2c" ? "h2" : protocol}+tls` : protocol;
  return [name, state, address, spoken, inFlight, restarts];
}

export function describeTls({ port, verifiedNames, serverName, clientCertificate }: TlsReport): string {
  const settings = [
    verifiedNames ? `verifies the certificate for ${verifiedNames.join(" or ")}` : "accepts any certificate",
    serverName && `sends ${serverName} as SNI`,
    clientCertificate && "presents a client certificate",
  ];
  return `${port === "" ? "" : `to port ${port}, `}Rouse ${settings.filter(Boolean).join("; ")}`;
}
