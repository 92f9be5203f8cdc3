// Times the cold start of a program that computes before it listens, with and without `startup-cpu`.
import { createNamespace } from "../../test/cluster/support/cluster.ts";
import { type Line, median, spread, verdict } from "../report.ts";
import type { Settings } from "../stage.ts";
import { serveNamespace } from "./gateway.ts";
import { SizedApp } from "./sized-app.ts";

const CPU = "100m";
const START_CPU_MS = 2_000;
const TIMES_FASTER = 3;

const CLASSES = { Burstable: { cpu: CPU }, Guaranteed: { cpu: CPU, memory: "128Mi" } };

export async function boost(settings: Settings): Promise<Line[]> {
  const namespace = await createNamespace("boost");
  await using gateway = await serveNamespace(settings, namespace);
  const lines: Line[] = [];
  for (const [qosClass, limits] of Object.entries(CLASSES)) {
    const create = (name: string, annotations: Record<string, string>): Promise<SizedApp> =>
      new SizedApp(gateway, namespace, `${name}-${qosClass.toLowerCase()}`).create({ limits }, annotations, {
        START_CPU_MS,
      });
    const plain = await create("plain", {});
    const boosted = await create("boosted", { "rouse.dev/startup-cpu": "1" });

    const samples = { plain: [] as number[], boosted: [] as number[], ownSize: [] as number[] };
    for (let round = 0; round < settings.rounds; round++) {
      await plain.untilAsleep();
      samples.plain.push(await plain.responseMs());
      await boosted.untilAsleep();
      samples.boosted.push(await boosted.responseMs());
      const answeredAtMs = performance.now();
      const { status } = await boosted.untilCpu(CPU, CPU);
      samples.ownSize.push(performance.now() - answeredAtMs);
      if (status.qosClass !== qosClass) throw new Error(`the ${qosClass} pod is ${status.qosClass}`);
    }
    const ratio = median(samples.plain) / median(samples.boosted);
    lines.push({
      Pod: qosClass,
      "Without, ms": spread(samples.plain, 0),
      "Boosted, ms": spread(samples.boosted, 0),
      "Times faster": ratio.toFixed(1),
      Target: verdict(String(TIMES_FASTER), ratio >= TIMES_FASTER),
      "Own size in status again, ms": spread(samples.ownSize, 0),
    });
  }
  return lines;
}
