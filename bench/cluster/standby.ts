// Times the first response of a pod on standby, beside that of the same Deployment at zero. Each request waits until the
// kubelet reports the small size, so the pod really has no more CPU than that when the request is sent.
import { sleep } from "bun";
import { createNamespace } from "../../test/cluster/support/cluster.ts";
import { type Line, median, spread, verdict } from "../report.ts";
import type { Settings } from "../stage.ts";
import { serveNamespace } from "./gateway.ts";
import { SizedApp } from "./sized-app.ts";

const LIMITS = { cpu: "500m", memory: "128Mi" };
const STANDBY_CPU = "10m";
const FULL_SIZE_WITHIN_MS = 2_000;
const KUBELET_PERIOD_MS = 1_000;

const CLASSES = [
  { qosClass: "Burstable", requests: { cpu: "250m", memory: "64Mi" }, standbyLimit: LIMITS.cpu, timesFaster: 20 },
  { qosClass: "Guaranteed", requests: LIMITS, standbyLimit: STANDBY_CPU, timesFaster: 10 },
];

export async function standby(settings: Settings): Promise<Line[]> {
  const namespace = await createNamespace("standby");
  await using gateway = await serveNamespace(settings, namespace);
  const lines: Line[] = [];
  for (const { qosClass, requests, standbyLimit, timesFaster } of CLASSES) {
    const create = (name: string, annotations: Record<string, string>): Promise<SizedApp> =>
      new SizedApp(gateway, namespace, `${name}-${qosClass.toLowerCase()}`).create(
        { requests, limits: LIMITS },
        annotations,
      );
    const cold = await create("cold", {});
    const warm = await create("standby", { "rouse.dev/standby": "1h" });
    await warm.responseMs();
    const { metadata, status } = await warm.untilCpu(STANDBY_CPU, standbyLimit);
    if (status.qosClass !== qosClass) throw new Error(`the ${qosClass} pod is ${status.qosClass}`);

    const samples = { cold: [] as number[], standby: [] as number[], fullSize: [] as number[] };
    const count = 3 * settings.rounds;
    for (let round = 0; round < count; round++) {
      await cold.untilAsleep();
      await warm.untilCpu(STANDBY_CPU, standbyLimit);
      // The wait ended just after the kubelet had looked at its containers. This spreads the requests over its period.
      await sleep(KUBELET_PERIOD_MS * (1 + (round + 0.5) / count));
      const startedAtMs = performance.now();
      samples.standby.push(await warm.responseMs());
      const grown = await warm.untilCpu(requests.cpu, LIMITS.cpu);
      samples.fullSize.push(performance.now() - startedAtMs);
      if (grown.metadata.uid !== metadata.uid) throw new Error(`the ${qosClass} pod was replaced`);
      await sleep((KUBELET_PERIOD_MS * (round + 0.5)) / count);
      samples.cold.push(await cold.responseMs());
    }
    await Promise.all([cold.remove(), warm.remove()]);
    const ratio = median(samples.cold) / median(samples.standby);
    lines.push({
      Pod: qosClass,
      "Cold start, ms": spread(samples.cold, 0),
      "From standby, ms": spread(samples.standby, 1),
      "Times faster": ratio.toFixed(1),
      Target: verdict(String(timesFaster), ratio >= timesFaster),
      "Full size in status, ms": spread(samples.fullSize, 0),
      "Target for each": verdict(String(FULL_SIZE_WITHIN_MS), Math.max(...samples.fullSize) <= FULL_SIZE_WITHIN_MS),
    });
  }
  return lines;
}
