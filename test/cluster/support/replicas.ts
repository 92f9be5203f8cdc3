import { expect } from "bun:test";
import { eventually } from "../../support/eventually.ts";
import { becomes } from "../../support/reports.ts";
import { scaledApp } from "./workloads.ts";

export const LIMIT_MS = 120_000;

/** Waits for `count` ready replicas of which one leads. */
export function roles(gateway, count = 2) {
  return eventually(async () => {
    const replicas = await gateway.replicas();
    const leads = await Promise.all(replicas.map(async (replica) => (await replica.admin("/healthz")).leader));
    expect(leads.toSorted()).toEqual([...Array(count - 1).fill(false), true]);
    return { leader: replicas[leads.indexOf(true)], follower: replicas[leads.indexOf(false)] };
  }, LIMIT_MS);
}

/** Applies an app and waits until every replica routes to it. `scaling` has Knative's annotations by their short names. */
export async function deploy(gateway, namespace, name, { scaling = {}, concurrency = 0, ...options } = {}) {
  const annotations = { "rouse.dev/container-concurrency": String(concurrency) };
  for (const [key, value] of Object.entries(scaling)) annotations[`autoscaling.knative.dev/${key}`] = String(value);
  await namespace.apply(await scaledApp(name, { annotations, ...options }));
  for (const replica of await gateway.replicas()) {
    await replica.routes(`${name}.test`);
    await becomes(() => replica.revision(namespace, name), { scale: { ready: scaling["min-scale"] ?? 0 } }, LIMIT_MS);
  }
}

/** The Events in which replicas say that they cannot reach each other. */
export async function peerWarnings({ home }) {
  return JSON.parse(await home.kubectl("get", "events", "--field-selector=reason=PeerUnreachable", "-o", "json")).items;
}
