// The part of a plan that a Gateway and a ListenerSet have in common: their listeners' certificates and status.
import { type Condition, failuresOf, type Problem } from "../../../model/condition.ts";
import type { View } from "../../../model/plan.ts";
import type { Write } from "../../../model/platform.ts";
import type { Certificate } from "../../../model/routing/route.ts";
import type { ListenerReport } from "../../../model/status/report.ts";
import { firstAgainAtMs, type TlsSecret } from "../../certificates/secrets.ts";
import { missingListener } from "../../certificates/tls-hosts.ts";
import { GROUP } from "../../routing/references.ts";
import { joined, statusIsOurs, statusWrites } from "../../status.ts";
import type { Gateway, Listener, ListenerSet, ListenerStatus, ParentKind } from "../objects.ts";
import type { ServedGateway } from "../served-gateway.ts";
import { unopenedPort } from "../service/shared-ports.ts";
import { stamped, verdict } from "../status.ts";
import { supportedKinds } from "./allowed.ts";
import { attachedRoutes } from "./attached-routes.ts";
import { listenerTls } from "./certificates.ts";
import type { ScopedListener } from "./effective.ts";
import { entrancesOf } from "./entrances.ts";

interface ListenerPlans {
  statuses: ListenerStatus[];
  reports: ListenerReport[];
  /** The problems of `reports`, each with its listener's name. */
  unserved: Problem[];
  /** Whether any of the listeners is valid. */
  serves: boolean;
  /** Names the listeners that are not valid. */
  invalid?: Problem;
  /** Why clients cannot reach one of the valid listeners. */
  unreachable?: Problem;
  certificates: Certificate[];
  /** For Events. */
  problems: Problem[];
  againAtMs?: number;
}

/** `pending` says why clients cannot reach a port of the Gateway's own Service yet. */
export function planListeners(
  object: Gateway | ListenerSet,
  listeners: readonly ScopedListener[],
  served: ServedGateway,
  view: View,
  pending?: ReadonlyMap<number, Problem>,
): ListenerPlans {
  const certificates: Certificate[] = [];
  const secrets: TlsSecret[] = [];
  const problems: Problem[] = [];
  const reports: ListenerReport[] = [];
  const invalid: string[] = [];
  const unreached: Problem[] = [];
  const statuses = listeners.map((listener): ListenerStatus => {
    const { name, protocol, port, refusal, conflict } = listener;
    const tls = !refusal && listener.protocol === "HTTPS" ? listenerTls(listener, object, served, view) : undefined;
    const closed = tls && entrancesOf(listener, served, view).at(-1) === "https" ? missingListener(view) : undefined;
    const fault = refusal ?? closed ?? tls?.problem;
    const unreachable = served.ownService ? pending?.get(listener.port) : unopenedPort(listener, view);
    certificates.push(...(tls?.certificates ?? []));
    secrets.push(...(tls?.secrets ?? []));
    problems.push(...(tls?.flaws ?? []), ...(tls?.lost ?? []));
    if (fault) invalid.push(name);
    else if (unreachable) unreached.push(unreachable);
    const unresolved = joined([listener.frontendTls?.problem ?? [], tls?.problem ?? []].flat());
    const conditions: Condition[] = [
      verdict("Accepted", refusal),
      verdict("Programmed", conflict ?? (fault ? { reason: "Invalid", message: fault.message } : unreachable)),
      verdict("ResolvedRefs", unresolved ?? kindsProblem(listener), joined(tls?.flaws ?? [])?.message),
      { type: "Conflicted", ...(conflict ? { status: "True", ...conflict } : NO_CONFLICT) },
      ...(tls && listener.overlaps ? [OVERLAPPING] : []),
    ];
    const before = object.status?.listeners?.find((status) => status.name === name)?.conditions;
    const attached = attachedRoutes(listener, view);
    const problem = fault ?? failuresOf(conditions.filter(({ type }) => type !== "Conflicted"))[0];
    reports.push({ name, protocol, port, hostname: listener.hostname || undefined, attachedRoutes: attached, problem });
    return {
      name,
      attachedRoutes: attached,
      supportedKinds: supportedKinds(listener).map((kind) => ({ group: GROUP, kind })),
      conditions: stamped(conditions, before, object, view.nowMs),
    };
  });
  const message = `These listeners are not valid: ${invalid.join(", ")}.`;
  return {
    statuses,
    reports,
    unserved: reports.flatMap(({ name, problem }) =>
      problem ? { reason: problem.reason, message: `Listener ${name}: ${problem.message}` } : [],
    ),
    serves: invalid.length < listeners.length,
    invalid: invalid.length > 0 ? { reason: "ListenersNotValid", message } : undefined,
    unreachable: unreached[0],
    certificates,
    problems,
    againAtMs: firstAgainAtMs(secrets),
  };
}

const NO_CONFLICT = { status: "False", reason: "NoConflicts", message: "" } as const;

const OVERLAPPING: Condition = {
  type: "OverlappingTLSConfig",
  status: "True",
  reason: "OverlappingHostnames",
  message: "Its hostname overlaps another listener's on this port, so a client may use one connection for both.",
};

/** An object with some listeners that are not valid is still accepted while it serves. */
export function acceptedCondition(
  { invalid, serves }: Pick<ListenerPlans, "invalid" | "serves">,
  note = "",
): Condition {
  if (invalid) return { type: "Accepted", status: serves ? "True" : "False", ...invalid };
  return verdict("Accepted", undefined, note);
}

/** Resets the status of an object that Rouse no longer serves, unless another controller has written it since. */
export function resetStatus(kind: ParentKind, object: Gateway | ListenerSet, view: View): Write[] {
  if (!statusIsOurs(object, view)) return [];
  const pending = ["Accepted", "Programmed"].map(
    (type): Condition => ({ type, status: "Unknown", reason: "Pending", message: "Waiting for a controller." }),
  );
  const conditions = stamped(pending, object.status?.conditions, object, view.nowMs);
  return statusWrites(kind, object, { conditions });
}

function kindsProblem(listener: Listener): Problem | undefined {
  const supported: string[] = supportedKinds(listener);
  const other = listener.allowedRoutes?.kinds?.find(({ group, kind }) => group !== GROUP || !supported.includes(kind));
  return other && { reason: "InvalidRouteKinds", message: `Rouse cannot attach a ${other.kind} to this listener.` };
}
