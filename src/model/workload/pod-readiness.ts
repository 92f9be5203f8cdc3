import type { Instance } from "./instance.ts";
import type { Container, PodSpec, Probe } from "./pod.ts";

/** The containers that run for as long as their pod does. */
export function longRunning(spec: PodSpec): Container[] {
  return [...spec.containers, ...(spec.initContainers ?? []).filter(({ restartPolicy }) => restartPolicy === "Always")];
}

/** The container that declares a port, else the first. */
export function servingContainer(spec: PodSpec, port: number | string | undefined): Container | undefined {
  const declares = ({ ports = [] }: Container): boolean =>
    port !== undefined && ports.some(({ name, containerPort }) => name === port || containerPort === port);
  return longRunning(spec).find(declares) ?? spec.containers[0];
}

/** Which part of a pod's readiness we can check ourselves. `portNumber` resolves the port that a probe names. */
export function podReadiness(
  spec: PodSpec,
  serving: Container | undefined,
  portNumber: (port: number | string | undefined) => number | undefined,
): Pick<Instance, "needsOwnerReady" | "readinessProbe" | "hasSidecar"> {
  const declared = serving?.readinessProbe;
  const readinessProbe = declared && runnable(declared, portNumber);
  const needsOwnerReady =
    (declared !== undefined && readinessProbe === undefined) ||
    (declared?.initialDelaySeconds ?? 0) > 0 ||
    (declared?.successThreshold ?? 1) > 1 ||
    (spec.readinessGates?.length ?? 0) > 0 ||
    longRunning(spec).some(
      (container) => container.startupProbe || (container !== serving && container.readinessProbe),
    );
  return { needsOwnerReady, readinessProbe, hasSidecar: longRunning(spec).length > 1 || undefined };
}

/** The port of an `Instance.readinessProbe`, which has been resolved to a number. */
export function probePort({ httpGet, grpc, tcpSocket }: Probe): number {
  return Number((httpGet ?? grpc ?? tcpSocket)?.port);
}

/**
 * The probe with its port resolved, if the gateway can run it. One that names a host is left to the kubelet, because a
 * pod's author must not choose whom the gateway calls.
 */
function runnable(
  probe: Probe,
  portNumber: (port: number | string | undefined) => number | undefined,
): Probe | undefined {
  const action = (["httpGet", "tcpSocket", "grpc"] as const).find((name) => probe[name]);
  if (!action || probe.httpGet?.host || probe.tcpSocket?.host) return undefined;
  const port = portNumber(probe[action]?.port);
  return port === undefined ? undefined : { ...probe, [action]: { ...probe[action], port } };
}
