import { parseKey } from "../../../../model/object.ts";
import type { Target } from "../../../../model/routing/route.ts";
import type { Backends } from "../../../backends/backends.ts";
import { type CoreService, isTcp } from "../../../core/objects.ts";
import type { IngressBackend } from "../../objects.ts";
import type { NginxReader } from "../reader.ts";

/**
 * Gives the requests for a Service that is missing, or has no ready pod, to the Service that `default-backend` names.
 * A workload that Rouse scales keeps its requests, because only they can wake it.
 */
export function withDefaultBackend(
  targets: Target[],
  backend: IngressBackend | undefined,
  reader: NginxReader,
  backends: Backends,
): Target[] {
  const name = reader.text("default-backend");
  if (name === undefined) return targets;
  const { view, source } = reader;
  const { namespace } = source;
  const port = view.get<CoreService>("Service", namespace, name)?.spec?.ports?.find(isTcp)?.port;
  if (port === undefined) {
    const message = `The default backend, Service ${namespace}/${name}, does not exist or has no TCP port.`;
    backends.warnings.push({ reason: "BackendNotFound", message });
    return targets;
  }
  const isDown = ({ backend }: Target): boolean =>
    backend === undefined ||
    (parseKey(backend.revision).kind === "Service" && view.revisionStatus(backend.revision)?.ready === 0);
  if (!targets.every(isDown)) return targets;

  const { service } = backend ?? {};
  const about = {
    "X-Code": "503",
    "X-Namespace": namespace,
    "X-Ingress-Name": source.name,
    "X-Service-Name": service?.name ?? "",
    "X-Service-Port": String(service?.port?.name || service?.port?.number || ""),
  };
  const standIns = backends.resolve({ group: "", kind: "Service", namespace, name, port }, 1);
  return [
    ...standIns.map((target) => ({ ...target, requestHeaders: { set: Object.entries(about) } })),
    // These stay in the route with no share, so that their pods are still watched.
    ...targets.flatMap(({ backend }) => (backend ? { weight: 0, backend } : [])),
  ];
}
