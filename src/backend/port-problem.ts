import type { Problem } from "../model/condition.ts";
import type { Instance } from "../model/workload/instance.ts";
import type { RevisionPort } from "../model/workload/revision.ts";
import { addressError } from "../probe/address-error.ts";
import { HANDSHAKE_FAILED, NO_CONNECTION, REFUSED } from "../probe/attempt.ts";
import type { ProbeFailure } from "../probe/strategy.ts";

/** Why the instance can never be reached on this port, whatever its program does. */
export function invalidAddress({ host, ports }: Instance, port: RevisionPort): string | undefined {
  const number = ports[port.name];
  return host === undefined || number === undefined ? undefined : addressError(host, number);
}

/** Says why one port of an instance is not ready. `unmanaged` is for a backend that Rouse only routes to. */
export function portProblem(
  instance: Instance,
  port: RevisionPort,
  failure: ProbeFailure | undefined,
  unmanaged: boolean,
): Problem | undefined {
  const { name, host, ports, running, ownerReady } = instance;
  const invalid = invalidAddress(instance, port);
  if (invalid) return { reason: "InvalidEndpoint", message: `Instance ${name} cannot be used: ${invalid}` };
  if (running && ports[port.name] === undefined) return missingPort(name, port, unmanaged);
  if (!failure || (unmanaged && !ownerReady)) return undefined;

  const { detail, local, port: number = ports[port.name] } = failure;
  if (local) return { reason: "GatewayOverloaded", message: `Instance ${name} cannot be probed: ${detail}` };
  const where = number ? ` on port ${number}` : "";
  const hint =
    host?.includes(":") && detail.endsWith(REFUSED)
      ? ". Its address is IPv6, so the program must listen on ::, not on 0.0.0.0 or 127.0.0.1"
      : "";
  if (!unmanaged) return { reason: "ProbeFailed", message: `Instance ${name} is not ready${where}: ${detail}${hint}` };
  const cause = detail.charAt(0).toUpperCase() + detail.slice(1);
  return { reason: "Unreachable", message: `${cause}${where} of ${name}${hint}` };
}

/** The program has passed the kubelet's probe, so a port that still takes no connection is not merely slow to open. */
export function closedThoughReady(
  { ownerReady, readinessProbe }: Instance,
  failure: ProbeFailure | undefined,
): boolean {
  if (!ownerReady || !readinessProbe || !failure || failure.port !== undefined) return false;
  return failure.detail === REFUSED || failure.detail.startsWith(NO_CONNECTION);
}

/** The program has answered the handshake, so it has started, and it is the route's settings that do not suit it. */
export function refusesHandshake({ tls }: RevisionPort, failure: ProbeFailure | undefined): boolean {
  return tls !== undefined && failure?.port === undefined && failure?.detail.startsWith(HANDSHAKE_FAILED) === true;
}

function missingPort(name: string, { target }: RevisionPort, unmanaged: boolean): Problem {
  if (!unmanaged)
    return {
      reason: "InvalidEndpoint",
      message: `No container of ${name} has the port ${target} that targetPort names`,
    };
  const missing = target === "" ? "unnamed TCP port" : `TCP port named "${target}"`;
  return {
    reason: "InvalidEndpoint",
    message: `The EndpointSlice of ${name} has no ${missing}, as when targetPort names a port that the pod lacks`,
  };
}
