// Pods of each QoS class, and what the kubelet says of their size.
import { expect } from "bun:test";
import { eventually } from "../../support/eventually.ts";
import { isReady } from "./cluster.ts";

export const LIMIT_MS = 150_000;

/** The requests are small, because the tests share a node of two cores. */
export const BURSTABLE = { requests: { cpu: "40m", memory: "64Mi" }, limits: { cpu: "1", memory: "256Mi" } };
export const GUARANTEED = guaranteed("200m");

export function guaranteed(cpu) {
  return { requests: { cpu, memory: "256Mi" }, limits: { cpu, memory: "256Mi" } };
}

/** A Burstable size with other requests. */
export function requesting(requests, resources = BURSTABLE) {
  return { ...resources, requests: { ...resources.requests, ...requests } };
}

/** `standby`, `boost` or nothing. */
export function markOf(pod) {
  return pod.metadata.annotations?.["rouse.dev/resized"]?.split(" ")[1];
}

/** Waits until exactly one pod matches, and is ready. */
export function onlyPod(namespace, selector) {
  return eventually(async () => {
    const pods = await namespace.pods(selector);
    expect(pods.map(isReady)).toEqual([true]);
    return pods[0];
  }, LIMIT_MS);
}

/**
 * Waits until the pod's containers have these resources, by its spec and by the kubelet's status, and it has this mark.
 * It must be the same pod throughout, with the same containers and QoS class.
 */
export async function untilSize(namespace, pod, mark, ...resources) {
  const both = ({ containers, initContainers = [] }) => [...containers, ...initContainers];
  const statuses = ({ status }) => [...status.containerStatuses, ...(status.initContainerStatuses ?? [])];
  const latest = await eventually(async () => {
    const latest = await namespace.get("Pod", pod.metadata.name);
    expect(markOf(latest)).toBe(mark);
    for (const list of [both(latest.spec), statuses(latest)])
      expect(list.slice(0, resources.length).map((each) => each.resources)).toEqual(resources);
    return latest;
  }, LIMIT_MS);
  expect([latest.metadata.uid, latest.status.qosClass]).toEqual([pod.metadata.uid, pod.status.qosClass]);
  expect(statuses(latest).map(({ restartCount }) => restartCount)).toEqual(statuses(latest).map(() => 0));
  return latest;
}

/** Waits for an Event of Rouse's with this reason, and returns its message. */
export function untilEvent(namespace, name, reason) {
  return eventually(async () => {
    const events = await namespace.events(name);
    expect(events.map((event) => event.reason)).toContain(reason);
    return events.find((event) => event.reason === reason).message;
  }, LIMIT_MS);
}
