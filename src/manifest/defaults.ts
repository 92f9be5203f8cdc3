import { DEFAULT_TIMEOUT_SECONDS } from "../model/defaults.ts";
import type { Container, Probe } from "../model/workload/pod.ts";
import type { RevisionPort } from "../model/workload/revision.ts";
import type { KnativeRevisionSpec, TrafficTarget } from "./knative.ts";

const DEFAULT_PORT = 8080;
export const PROBE_ACTIONS = ["httpGet", "tcpSocket", "grpc", "exec"] as const;
export const PROBE_FIELDS = ["startupProbe", "readinessProbe", "livenessProbe"] as const;

const READ_ONLY_VOLUMES = ["secret", "configMap", "projected"];

/** The position of the container that takes requests: the one with a port, else the only one. */
export function servingIndex(containers: readonly ({ ports?: readonly unknown[] } | undefined)[]): number {
  return Math.max(
    0,
    containers.findIndex((container) => container?.ports?.length),
  );
}

/** Where requests go. An unnamed port's protocol is found by asking the instance. */
export function servingPort({ containers }: KnativeRevisionSpec): { port: number; protocol: RevisionPort["protocol"] } {
  const { name, containerPort } = containers[servingIndex(containers)]?.ports?.[0] ?? {};
  return { port: containerPort || DEFAULT_PORT, protocol: name === "h2c" || name === "http1" ? name : "detect" };
}

/**
 * A copy of a valid spec in canonical form, so that equal specs compare equal. Defaults are filled in, every container
 * has a name, and the serving one has its port. A probe's port is a number, or absent for the serving port.
 */
export function revisionSpecWithDefaults(original: KnativeRevisionSpec): KnativeRevisionSpec {
  const spec = structuredClone(original);
  spec.containerConcurrency ??= 0;
  spec.timeoutSeconds ||= DEFAULT_TIMEOUT_SECONDS;
  spec.enableServiceLinks ??= false;
  dropEmpty(spec, "serviceAccountName", "serviceAccount", "restartPolicy", "nodeName", "hostname", "subdomain");

  const all = [...spec.containers, ...(spec.initContainers ?? [])];
  const taken = new Set(all.map(({ name }) => name));
  nameContainers(spec.containers, "user-container", taken);
  nameContainers(spec.initContainers ?? [], "init-container", taken);

  const serving = spec.containers[servingIndex(spec.containers)];
  if (serving) {
    const { port, protocol } = servingPort(spec);
    serving.ports = [protocol === "detect" ? { containerPort: port } : { name: protocol, containerPort: port }];
    const probe = serving.readinessProbe;
    if (probe && !PROBE_ACTIONS.some((action) => probe[action])) {
      serving.readinessProbe = { ...probe, successThreshold: probe.successThreshold || 1, tcpSocket: {} };
    }
  }
  for (const container of all) {
    dropEmpty(container, "imagePullPolicy", "terminationMessagePolicy", "stdin", "stdinOnce", "tty");
    for (const port of container.ports ?? []) dropEmpty(port, "name", "protocol", "hostPort", "hostIP");
    for (const field of PROBE_FIELDS) normalizeProbe(container[field]);
    // Kubernetes refuses this field on a readiness probe. Knative accepts it, because it runs that probe itself.
    delete container.readinessProbe?.terminationGracePeriodSeconds;
    if (Bun.deepEquals(container.resources, {})) delete container.resources;
    for (const mount of (container.volumeMounts ?? []) as { name: string; readOnly?: boolean }[]) {
      const volume = (spec.volumes as { name: string }[] | undefined)?.find(({ name }) => name === mount.name);
      if (READ_ONLY_VOLUMES.some((source) => volume && source in volume)) mount.readOnly = true;
    }
  }
  if (isKnativeDefaultProbe(serving?.readinessProbe)) delete serving?.readinessProbe;
  return spec;
}

/** With no entries, everything goes to the latest revision. */
export function trafficWithDefaults(
  traffic: readonly TrafficTarget[] | undefined,
): (TrafficTarget & { percent: number; latestRevision: boolean })[] {
  if (!traffic?.length) return [{ latestRevision: true, percent: 100 }];
  return traffic.map((target) => ({
    ...dropEmpty({ ...target }, "tag", "revisionName", "configurationName"),
    latestRevision: target.latestRevision ?? !target.revisionName,
    percent: target.percent ?? 0,
  }));
}

/** Removes fields that are "", 0 or false. Clients written in Go cannot tell those from a field that was left out. */
function dropEmpty<T extends object>(owner: T, ...names: string[]): T {
  for (const name of names as (keyof T)[]) if (!owner[name]) delete owner[name];
  return owner;
}

function nameContainers(containers: Container[], base: string, taken: Set<string | undefined>): void {
  let suffix = 0;
  for (const container of containers) {
    if (container.name) continue;
    let name = containers.length === 1 ? base : `${base}-${suffix++}`;
    while (taken.has(name)) name = `${base}-${suffix++}`;
    container.name = name;
    taken.add(name);
  }
}

/** Knative's webhook writes this where the user declared no probe, so exported manifests carry it. */
function isKnativeDefaultProbe(probe: Probe | undefined): boolean {
  return Bun.deepEquals(probe, { successThreshold: 1, tcpSocket: {} });
}

/**
 * Gives a probe one spelling. Go clients send 0 for "unset", a port's name can only mean the serving port, and
 * Kubernetes wants the scheme in capitals.
 */
function normalizeProbe(probe: Probe | undefined): void {
  if (probe) dropEmpty(probe, "periodSeconds", "terminationGracePeriodSeconds");
  if (probe?.httpGet?.scheme) probe.httpGet.scheme = probe.httpGet.scheme.toUpperCase();
  else delete probe?.httpGet?.scheme;
  for (const action of [probe?.httpGet, probe?.tcpSocket, probe?.grpc]) {
    if (action && (typeof action.port === "string" || action.port === 0)) delete action.port;
  }
}
