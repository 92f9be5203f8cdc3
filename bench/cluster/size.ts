// What a cluster's size costs the gateway.
import { sleep } from "bun";
import { cleanUp } from "../../test/cluster/support/clean-up.ts";
import { createNamespace, Namespace } from "../../test/cluster/support/cluster.ts";
import { installGateway } from "../../test/cluster/support/gateway.ts";
import { appImage } from "../../test/cluster/support/images.ts";
import { appService, untilReady } from "../../test/cluster/support/knative.ts";
import { startRelay } from "../../test/cluster/support/relay.ts";
import { workload } from "../../test/cluster/support/workloads.ts";
import type { Manifest } from "../gateway.ts";
import { type Line, MIB, verdict } from "../report.ts";
import { awake, measureSleepers } from "../sleepers.ts";
import type { Settings } from "../stage.ts";
import { StallMeter } from "../stalls.ts";
import { createAll } from "./create-all.ts";
import { serveNamespace, untilAllReady } from "./gateway.ts";

const IDLE_MS = 20_000;
const IDLE_LIMIT_MIB = 100;
const PODS = 5_000;

/** The load generators ask for a host in this namespace. */
const DEFAULT = new Namespace("default");

async function applyAwake(service: Manifest): Promise<void> {
  if (await DEFAULT.get("KnativeService", "bench")) await DEFAULT.patch("KnativeService", "bench", service);
  else await DEFAULT.create("KnativeService", service);
}

export async function footprint(): Promise<Line[]> {
  const namespace = await createNamespace("footprint");
  const gateway = await installGateway({ namespaces: [namespace], replicas: 2 });
  await namespace.create("KnativeService", await appService("hello", { scaling: { "initial-scale": 0 } }));
  await untilReady(namespace, "KnativeService", "hello");
  await sleep(IDLE_MS);
  const lines: Line[] = [];
  for (const replica of await gateway.replicas()) {
    const mib = Number(/^process_resident_memory_bytes (.*)/m.exec(await replica.admin("/metrics"))?.[1]) / MIB;
    lines.push({
      Replica: (await replica.admin("/healthz")).leader ? "leader" : "follower",
      "Memory MiB": mib.toFixed(0),
      Target: verdict(`under ${IDLE_LIMIT_MIB}`, mib < IDLE_LIMIT_MIB),
    });
  }
  await cleanUp();
  return lines;
}

/**
 * Adds pods that never run, because they name a scheduler that does not exist. A finalizer keeps their StatefulSet in
 * deletion, so that its controller leaves them alone.
 */
async function addIdlePods(): Promise<void> {
  const set = await workload("idle", { kind: "StatefulSet", pod: { schedulerName: "none" } });
  const { uid } = (
    await DEFAULT.create("StatefulSet", { ...set, metadata: { name: "idle", finalizers: ["rouse.dev/bench"] } })
  ).metadata;
  await DEFAULT.delete("StatefulSet", "idle");
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "StatefulSet", name: "idle", uid, controller: true }];
  const { metadata, spec } = set.spec.template;
  const pods = Array.from({ length: PODS }, (_, index) => ({
    metadata: { ...metadata, name: `idle-${index}`, ownerReferences },
    spec: { ...spec, automountServiceAccountToken: true },
  }));
  await createAll(DEFAULT, "Pod", pods);
}

export async function relist(settings: Settings): Promise<Line[]> {
  await addIdlePods();
  await applyAwake(awake({ image: await appImage() }));
  const [relay, meter] = await Promise.all([startRelay(), StallMeter.create()]);
  await using gateway = await serveNamespace(settings, DEFAULT, relay.kubeconfig, meter.env);
  await gateway.untilReady("bench");

  // The relay answers the gateway's next watch of pods with 410, which makes it list them again. A second watch shows
  // that the list is done.
  const listAgain = async (): Promise<void> => {
    let watches = 0;
    relay.fault = ({ path, watch }: { path: string; watch: boolean }) =>
      watch && path.endsWith("/pods") && ++watches === 1 ? { status: 410 } : undefined;
    relay.cut();
    relay.restore();
    await gateway.until("the pods to be listed", async () => watches > 1);
  };
  return await meter.compare(gateway, settings, `listing ${PODS} pods`, listAgain);
}

export function sleepers(settings: Settings): Promise<Line[]> {
  const start = (): ReturnType<typeof serveNamespace> => serveNamespace(settings, DEFAULT);
  const add = async (services: Manifest[]): Promise<void> => {
    await using gateway = await start();
    if (services.length === 1) await applyAwake(services[0] as Manifest);
    else await createAll(DEFAULT, "KnativeService", services);
    const names = services.map(({ metadata }) => metadata.name);
    await untilAllReady(gateway, DEFAULT, names);
  };
  return appImage().then((image) =>
    measureSleepers({ container: { image }, add, change: applyAwake, start }, settings),
  );
}
