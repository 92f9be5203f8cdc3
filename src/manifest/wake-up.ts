import type { Container, PodSpec, Probe } from "../model/workload/pod.ts";
import { longRunning, podReadiness } from "../model/workload/pod-readiness.ts";
import { probeTiming } from "../model/workload/probe-timing.ts";
import type { RevisionSettings } from "../model/workload/revision.ts";
import { servingIndex } from "./defaults.ts";
import { formatDuration } from "./duration.ts";
import { type Draft, type Field, quote } from "./findings.ts";
import { ANNOTATIONS } from "./names.ts";

/** A Knative revision, or an existing Deployment or StatefulSet. */
type Owner = "revision" | "workload";
type Entry = [container: Container, field: Field];

/** Kubernetes' default period. A wait no longer than this is ordinary. */
const ORDINARY_WAIT_SECONDS = 10;
/**
 * The same limit for a startup probe's delay. It is lower, because that probe is allowed to fail and needs no delay.
 */
const ORDINARY_STARTUP_DELAY_SECONDS = 5;
/** Many programs need this long to start on a busy node. */
const SHORT_START_SECONDS = 5;

/** Programs that listen at once, and pass requests on to another container. */
const PROXY = /(^|[-_])(nginx|openresty|httpd|apache2?|caddy|envoy|haproxy|traefik|varnish|oauth2-proxy)($|[-_])/;
/** Containers that run beside a server and take none of its requests. */
const HELPER =
  /exporter|metrics|collector|otel|agent|fluent|filebeat|promtail|vector|(^|[-_])log|sync|reload|sql-?proxy/;

/** Warns of settings that make a start from zero slow or impossible. The spec must be valid. */
export function checkWakeUp(spec: PodSpec, settings: RevisionSettings, owner: Owner, field: Field): void {
  const lasting = longRunning(spec);
  const entries = (["containers", "initContainers"] as const)
    .flatMap((list) => field.at(list).items(spec[list]))
    .filter(([container]) => lasting.includes(container));
  // An existing workload's Service decides which port gets requests, so guess the container that most likely serves.
  const probed = spec.containers.find(({ ports, readinessProbe }) => ports?.length && readinessProbe);
  const { needsOwnerReady } = podReadiness(spec, probed ?? spec.containers[servingIndex(spec.containers)], () => 0);

  for (const [container, at] of entries) {
    const { startupProbe, readinessProbe, livenessProbe } = container;
    // A revision's readiness probe is given a period of 1 s unless it has one.
    const readiness = readinessProbe && { ...(owner === "revision" && { periodSeconds: 1 }), ...readinessProbe };
    if (startupProbe) checkStartupProbe(startupProbe, at.at("startupProbe"));
    else if (livenessProbe) checkLivenessProbe(livenessProbe, readiness, at.at("livenessProbe"));
    // The probe's timing matters only if Rouse must wait for the kubelet. Otherwise Rouse probes at its own pace.
    if (readiness && needsOwnerReady) checkReadinessProbe(readiness, at.at("readinessProbe"));

    // The kubelet's first try comes before the container runs, so the first that can pass comes a period later.
    const startupSeconds = startupProbe ? Math.max(delayOf(startupProbe), probeTiming(startupProbe).periodSeconds) : 0;
    const readinessSeconds = readiness ? delayOf(readiness) + repeatSeconds(readiness) : 0;
    const slowest = at.at(startupSeconds > readinessSeconds ? "startupProbe" : "readinessProbe");
    checkDeadlines(Math.max(startupSeconds, readinessSeconds), settings, owner, slowest);
  }
  checkProxy(entries);
}

/** Warns of a startup probe that allows more time than the progress deadline does. The spec need not be valid. */
export function checkStartupBudget(probe: Draft<Probe> | undefined, progressDeadlineMs: number, field: Field): void {
  if (probe === undefined) return;
  const budgetMs = budgetSeconds(probe) * 1_000;
  if (budgetMs <= progressDeadlineMs) return;
  field.warn(
    `allows ${formatDuration(budgetMs)} to start, but the progress deadline ends the wait after ` +
      `${formatDuration(progressDeadlineMs)}; raise ${ANNOTATIONS.progressDeadline}`,
  );
}

function checkStartupProbe(probe: Probe, field: Field): void {
  const { periodSeconds, failureThreshold } = probeTiming(probe);
  const fix = `write periodSeconds: 1 and failureThreshold: ${Math.max(budgetSeconds(probe), 60)}`;
  if (periodSeconds > ORDINARY_WAIT_SECONDS) {
    const problem = `is tried only every ${periodSeconds}s, so on a cluster every start takes about that long`;
    warn(field.at("periodSeconds"), problem, fix);
  } else if (failureThreshold === 1) {
    warn(field.at("failureThreshold"), "kills a container that is not up at the first try", fix);
  } else if (lastTrySeconds(probe) < SHORT_START_SECONDS) {
    warn(field, `kills a container that is not up after ${lastTrySeconds(probe)}s`, fix);
  }
  if (delayOf(probe) > ORDINARY_STARTUP_DELAY_SECONDS) {
    warn(field.at("initialDelaySeconds"), `holds every start for ${delayOf(probe)}s`, `remove it, and ${fix}`);
  }
}

function checkLivenessProbe(probe: Probe, readiness: Probe | undefined, field: Field): void {
  // A readiness probe's delay is the author's own estimate of a start.
  if (lastTrySeconds(probe) >= Math.max(SHORT_START_SECONDS, delayOf(readiness))) return;
  const when = lastTrySeconds(probe) === 0 ? "at the first try" : `after ${lastTrySeconds(probe)}s`;
  warn(field, `kills a container that is not up ${when}`, "raise its initialDelaySeconds, or add a startupProbe");
}

function checkReadinessProbe(probe: Probe, field: Field): void {
  const { periodSeconds } = probeTiming(probe);
  if (delayOf(probe) > ORDINARY_WAIT_SECONDS) {
    const fix = "remove it, since a readiness probe that fails early does no harm";
    warn(field.at("initialDelaySeconds"), `holds every start for ${delayOf(probe)}s`, fix);
  }
  if (periodSeconds > ORDINARY_WAIT_SECONDS) {
    const problem = `can add ${periodSeconds}s to a start, because this pod takes requests only once the kubelet calls it ready`;
    warn(field.at("periodSeconds"), problem, "write 1");
  } else if (repeatSeconds(probe) > ORDINARY_WAIT_SECONDS) {
    warn(field.at("successThreshold"), `adds ${repeatSeconds(probe)}s to every start`, "lower it, or periodSeconds");
  }
}

function checkDeadlines(readySeconds: number, settings: RevisionSettings, owner: Owner, field: Field): void {
  const { progressDeadlineMs, timeouts, scaling } = settings;
  const readyMs = readySeconds * 1_000;
  const holds = `keeps a new instance from being ready for ${readySeconds}s`;
  if (progressDeadlineMs > 0 && readyMs >= progressDeadlineMs) {
    const problem = `${holds}, but its start fails after ${formatDuration(progressDeadlineMs)}`;
    warn(field, problem, `shorten the probe's delay and period, or raise ${ANNOTATIONS.progressDeadline}`);
  } else if (scaling.minScale === 0 && readyMs >= timeouts.requestMs) {
    const problem = `${holds}, but the request that wakes it times out after ${formatDuration(timeouts.requestMs)}`;
    const timeout = owner === "revision" ? "the revision's timeoutSeconds" : ANNOTATIONS.timeout;
    warn(field, problem, `shorten the probe's delay and period, or raise ${timeout}`);
  }
}

/** Warns of a proxy in the pod, which may answer before the program behind it does and so make the pod look ready. */
function checkProxy(entries: Entry[]): void {
  const isProxy = (container: Container): boolean => matches(container, PROXY) && !matches(container, HELPER);
  const [proxy] = entries.find(([container]) => container.ports?.length && isProxy(container)) ?? [];
  // A probe that makes a request may well be answered from behind the proxy.
  if (!proxy || [proxy.startupProbe, proxy.readinessProbe].some((probe) => probe && !probe.tcpSocket)) return;
  const behind = entries.filter(([container]) => !isProxy(container) && !matches(container, HELPER));
  const [first] = behind;
  if (!first || behind.some(([{ startupProbe, readinessProbe }]) => startupProbe || readinessProbe)) return;
  const problem = `has no probe, so the proxy in ${quote(proxy.name ?? "")} may get the waking request before this container listens`;
  warn(first[1], problem, "add a readinessProbe with tcpSocket on this container's port and periodSeconds: 1");
}

/** Whether the name of the container, of its image or of its program matches. */
function matches({ name, image, command }: Container, pattern: RegExp): boolean {
  const names = [name, image?.replace(/@.*$|:[^/]*$/, ""), command?.[0]];
  return names.some((each) => pattern.test(String(each).replace(/^.*\//, "")));
}

function delayOf(probe: Draft<Probe> | undefined): number {
  return probe?.initialDelaySeconds ?? 0;
}

/** The time that a startup probe allows a container for its start. */
function budgetSeconds(probe: Draft<Probe>): number {
  const { periodSeconds, failureThreshold } = probeTiming(probe);
  return delayOf(probe) + failureThreshold * periodSeconds;
}

/** From a container's start until a probe that keeps failing can kill it. */
function lastTrySeconds(probe: Probe): number {
  const { periodSeconds, failureThreshold } = probeTiming(probe);
  return delayOf(probe) + (failureThreshold - 1) * periodSeconds;
}

/** From a probe's first pass until it has passed often enough. */
function repeatSeconds(probe: Probe): number {
  const { periodSeconds, successThreshold } = probeTiming(probe);
  return (successThreshold - 1) * periodSeconds;
}

function warn(field: Field, problem: string, fix: string): void {
  field.warn(`${problem}; ${fix}`, "SlowWakeUp");
}
