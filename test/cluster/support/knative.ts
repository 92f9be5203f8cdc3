import { expect } from "bun:test";
import { eventually } from "../../support/eventually.ts";
import { envOf, knativeService } from "../../support/workload.ts";
import { appImage } from "./images.ts";

/** Generous, because many pods start at once on a small node. */
export const LIMIT_MS = 150_000;

/** A Knative Service of the test workload, with a 6 s window. `container` adds fields to its one container. */
export async function appService(name, { env, container, scaling, ...rest } = {}) {
  return knativeService(name, {
    automountServiceAccountToken: false,
    containers: [{ image: await appImage(), env: envOf(env), ...container }],
    scaling: { window: "6s", ...scaling },
    ...rest,
  });
}

/** Waits until the object's Ready condition, for its present spec, matches; then returns the object. */
export function untilReady(namespace, kind, name, expected = { status: "True" }) {
  return eventually(async () => {
    const object = await namespace.get(kind, name);
    expect(object.status?.observedGeneration).toBe(object.metadata.generation);
    expect(object.status.conditions.find(({ type }) => type === "Ready")).toMatchObject(expected);
    return object;
  }, LIMIT_MS);
}

export function podsOf(namespace, revision) {
  return namespace.pods(`serving.knative.dev/revision=${revision}`);
}

export function untilPods(namespace, revision, count) {
  return eventually(async () => {
    const pods = await podsOf(namespace, revision);
    expect(pods.map(({ metadata }) => metadata.name)).toHaveLength(count);
    return pods;
  }, LIMIT_MS);
}
