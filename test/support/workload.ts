import { join } from "node:path";
import { stringify } from "yaml";

export const APP = join(import.meta.dir, "app.ts");

/** `{ A: 1 }` as a container's `env`. */
export function envOf(variables = {}) {
  return Object.entries(variables).map(([name, value]) => ({ name, value: String(value) }));
}

/** A container that runs the test workload as a local process. */
export function localApp(env = {}, fields = {}) {
  return { command: [process.execPath, APP], env: envOf(env), ...fields };
}

/** A Knative Service. `scaling` holds `autoscaling.knative.dev/*` annotations, and other fields go in the template. */
export function knativeService(name, { scaling = {}, annotations = {}, metadata, revisionName, traffic, ...spec }) {
  const scaled = Object.entries(scaling).map(([key, value]) => [`autoscaling.knative.dev/${key}`, String(value)]);
  const template = {
    metadata: { name: revisionName, annotations: { ...Object.fromEntries(scaled), ...annotations } },
    spec,
  };
  return {
    apiVersion: "serving.knative.dev/v1",
    kind: "Service",
    metadata: { name, ...metadata },
    spec: { template, traffic },
  };
}

/** A Knative Service with one container that starts at zero, and has the shortest window. */
export function sleeper(name, container = localApp(), { scaling, ...fields } = {}) {
  const asleep = { "initial-scale": 0, window: "6s", ...scaling };
  return knativeService(name, { scaling: asleep, containers: [container], ...fields });
}

export function toYaml(...documents) {
  return documents.map((document) => stringify(document)).join("---\n");
}
