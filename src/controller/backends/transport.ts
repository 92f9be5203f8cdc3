// Chooses the protocol and the TLS settings by which an object's routes reach a Service's port.

import type { Problem } from "../../model/condition.ts";
import type { Route, Target } from "../../model/routing/route.ts";
import type { KeyPair } from "../../model/tls/certificate.ts";
import type { BackendTls } from "../../model/workload/backend-tls.ts";
import type { Protocol, RevisionPort } from "../../model/workload/revision.ts";
import type { ServicePort } from "../core/objects.ts";

/** What an object asks of the connections to all its backends. The Service's port decides whatever is left out. */
export interface BackendTransport {
  protocol?: Protocol;
  /** `as-client` is TLS for the requests that came in over TLS. */
  useTls?: "always" | "never" | "as-client";
  /** These apply wherever TLS is used. */
  tls?: TlsSettings;
  /** The Gateway that the requests come through. */
  gateway?: GatewayClient;
}

export interface GatewayClient {
  namespace: string;
  name: string;
  /** What it presents wherever TLS is used, or why it cannot. `secret` is `NAMESPACE/NAME`. */
  certificate?: { secret: string; pem: KeyPair } | Problem;
}

export interface TlsSettings extends BackendTls {
  /** Names the objects that the certificates come from. */
  origin: string;
  /** The Secret of a Gateway's client certificate. */
  clientSecret?: string;
}

/** The protocols that a port's `appProtocol` can name. Rouse detects the protocol of any other port. */
const PROTOCOLS = new Map<string, Protocol>([
  ["kubernetes.io/h2c", "h2c"],
  ["h2c", "h2c"],
  ["grpc", "h2c"],
  ["kubernetes.io/ws", "http1"],
  ["kubernetes.io/wss", "http1"],
]);
const TLS_PROTOCOLS = ["https", "kubernetes.io/wss"];

export function declaredProtocol({ name, appProtocol = "" }: ServicePort): RevisionPort["protocol"] {
  return PROTOCOLS.get(appProtocol.toLowerCase()) ?? (name === "h2c" ? "h2c" : "detect");
}

export function declaresTls({ appProtocol = "" }: ServicePort): boolean {
  return TLS_PROTOCOLS.includes(appProtocol.toLowerCase());
}

/** When several plans name one revision, their ports are merged by name. So the name includes all that may differ. */
export function plainPort(target: RevisionPort["target"], protocol: RevisionPort["protocol"]): RevisionPort {
  return { name: `${target}/${protocol}`, target, protocol };
}

/** Targets name the first port. A second is for the routes that `splitByScheme` adds. */
export function portsFor(
  plain: RevisionPort,
  useTls: NonNullable<BackendTransport["useTls"]>,
  settings: TlsSettings | undefined,
): [RevisionPort, ...RevisionPort[]] {
  if (useTls === "never") return [plain];
  return useTls === "always" ? [overTls(plain, settings)] : [plain, overTls(plain, settings)];
}

function overTls(port: RevisionPort, settings: TlsSettings | undefined): RevisionPort {
  const { origin: _, clientSecret, ...tls } = settings ?? {};
  // The Secret's name is not hashed, so a hash collision cannot give a Gateway's certificate to another route.
  return { ...port, name: port.name + tlsSuffix(settings) + (clientSecret ? `/${clientSecret}` : ""), tls };
}

/** Gives the requests that came in over TLS a route of their own, to the ports that `overTls` makes. */
export function splitByScheme(route: Route, settings: TlsSettings | undefined): Route[] {
  if (!route.entrances.includes("https")) return [route];
  const secured = (target: Target): Target => {
    const { backend, gatewayApiTls } = target;
    if (backend === undefined || gatewayApiTls) return target;
    return { ...target, backend: { ...backend, port: backend.port + tlsSuffix(settings) } };
  };
  const others = route.entrances.filter((entrance) => entrance !== "https");
  const secure: Route = { ...route, entrances: ["https"], targets: route.targets.map(secured) };
  return others.length > 0 ? [{ ...route, entrances: others }, secure] : [secure];
}

/**
 * The certificates count by their origin, so a port keeps its name when they are renewed. Replicas hand requests to
 * each other by that name, and do not all see a Secret change at the same moment.
 */
function tlsSuffix(settings: TlsSettings | undefined): string {
  if (settings === undefined) return "/tls";
  const lasting = { ...settings, client: undefined, verify: settings.verify && { ...settings.verify, ca: undefined } };
  return `/tls-${Bun.hash.xxHash64(JSON.stringify(lasting)).toString(36)}`;
}
