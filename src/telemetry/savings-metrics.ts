import { inSlices, mapInSlices } from "../model/util/slices.ts";
import type { Savings, SavingsReport } from "../model/workload/savings.ts";
import { header, label, sample } from "./text-format.ts";

const METRICS: [name: string, figure: keyof Savings, help: string][] = [
  ["rouse_asleep_seconds_total", "asleepSeconds", "Time that the workload had no instance."],
  ["rouse_standby_seconds_total", "standbySeconds", "Time that its last instance stood by."],
  ["rouse_saved_cpu_core_seconds_total", "savedCpuCoreSeconds", "CPU not reserved, against one running instance."],
  ["rouse_saved_memory_byte_seconds_total", "savedMemoryByteSeconds", "Memory not reserved, against the same."],
];

/** The savings of each workload, piece by piece. */
export async function* savingsMetrics(reports: readonly SavingsReport[]): AsyncGenerator<string> {
  const all = await mapInSlices(reports, (report) => {
    const labels = [label("kind", report.kind), label("namespace", report.namespace), label("workload", report.name)];
    return { labels: labels.join(), report };
  });
  for (const [name, figure, help] of METRICS) {
    yield `\n${header({ name, type: "counter", help })}`;
    for await (const slice of inSlices(all))
      yield slice.map(({ labels, report }) => sample(name, labels, report[figure])).join("");
  }
}
