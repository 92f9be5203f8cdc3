import type { ScalePolicy } from "../model/workload/revision.ts";
import type { AnnotationReader } from "./annotation-reader.ts";
import { quote } from "./findings.ts";
import { ANNOTATIONS } from "./names.ts";
import { MIN_TARGET } from "./ranges.ts";

const KPA_CLASS = "kpa.autoscaling.knative.dev";
const HPA_CLASS = "hpa.autoscaling.knative.dev";
const METRICS = ["concurrency", "rps"] as const;
const DEFAULT_TARGET = { concurrency: 100, rps: 200 };

export function readScalePolicy(reader: AnnotationReader, containerConcurrency: number): ScalePolicy {
  const foreignClass = readsForeignClass(reader);
  const windowMs = reader.amount(ANNOTATIONS.window) ?? 60_000;
  const panicPercent = reader.amount(ANNOTATIONS.panicWindow) ?? 10;
  const aggregation = reader.choice(ANNOTATIONS.aggregation, ["linear", "weighted-exponential", "weightedExponential"]);
  checkBurstCapacity(reader);
  return {
    ...readTarget(reader, containerConcurrency, foreignClass),
    ...readBounds(reader, foreignClass),
    windowMs,
    panicWindowMs: Math.max(1, Math.round((windowMs * panicPercent) / 100_000)) * 1_000,
    panicThreshold: (reader.amount(ANNOTATIONS.panicThreshold) ?? 200) / 100,
    scaleDownDelayMs: reader.amount(ANNOTATIONS.scaleDownDelay) ?? 0,
    retentionMs: reader.amount(ANNOTATIONS.retention) ?? 0,
    aggregation: aggregation === undefined || aggregation === "linear" ? "linear" : "weighted-exponential",
    maxScaleUpRate: reader.amount(ANNOTATIONS.maxScaleUpRate) ?? 1_000,
    maxScaleDownRate: reader.amount(ANNOTATIONS.maxScaleDownRate) ?? 2,
  };
}

/**
 * Whether the revision asks for an autoscaler other than Knative's own (the KPA), which is the one that Rouse replaces.
 */
function readsForeignClass(reader: AnnotationReader): boolean {
  const name = reader.text(ANNOTATIONS.class) ?? KPA_CLASS;
  if (name === KPA_CLASS) return false;
  const field = reader.field(ANNOTATIONS.class);
  if (name !== HPA_CLASS && name.endsWith("knative.dev")) {
    field.error(`${quote(name)} is not an autoscaler class; write ${KPA_CLASS} or remove it`);
    return false;
  }
  field.warn(`${quote(name)} is not supported; Rouse scales this on requests and keeps at least one instance`);
  return true;
}

function readTarget(
  reader: AnnotationReader,
  containerConcurrency: number,
  foreignClass: boolean,
): Pick<ScalePolicy, "metric" | "target"> {
  // The HPA's metric is CPU unless it says otherwise, and a target in CPU says nothing about requests.
  const foreignMetric = foreignClass && !METRICS.some((known) => known === reader.text(ANNOTATIONS.metric));
  for (const name of foreignMetric ? [ANNOTATIONS.metric, ANNOTATIONS.target] : []) {
    if (reader.text(name) !== undefined) reader.field(name).warn("is not used: Rouse measures only concurrency or rps");
  }
  const metric = (foreignMetric ? undefined : reader.choice(ANNOTATIONS.metric, METRICS)) ?? "concurrency";
  const stated = foreignMetric ? undefined : reader.amount(ANNOTATIONS.target);
  const limited = metric === "concurrency" && containerConcurrency > 0;
  const total = limited
    ? Math.min(stated ?? containerConcurrency, containerConcurrency)
    : (stated ?? DEFAULT_TARGET[metric]);
  const utilization = reader.amount(ANNOTATIONS.targetUtilization) ?? 70;
  return { metric, target: Math.max(MIN_TARGET, (total * utilization) / 100) };
}

function readBounds(
  reader: AnnotationReader,
  foreignClass: boolean,
): Pick<ScalePolicy, "minScale" | "maxScale" | "initialScale" | "activationScale"> {
  const minScale = Math.max(reader.amount(ANNOTATIONS.minScale) ?? 0, foreignClass ? 1 : 0);
  let maxScale = reader.amount(ANNOTATIONS.maxScale) ?? 0;
  if (maxScale > 0 && maxScale < minScale) {
    reader
      .field(ANNOTATIONS.maxScale)
      .error(`${maxScale} is below min-scale ${minScale}; raise it, or lower min-scale`);
    maxScale = minScale;
  }
  let activationScale = reader.amount(ANNOTATIONS.activationScale);
  if (activationScale !== undefined && (activationScale < minScale || activationScale > (maxScale || Infinity))) {
    const bounds = `min-scale (${minScale}) and max-scale (${maxScale || "no limit"})`;
    reader.field(ANNOTATIONS.activationScale).error(`${activationScale} is out of range; keep it between ${bounds}`);
    activationScale = undefined;
  }
  return {
    minScale,
    maxScale,
    initialScale: reader.amount(ANNOTATIONS.initialScale) ?? 1,
    activationScale: activationScale ?? 1,
  };
}

function checkBurstCapacity(reader: AnnotationReader): void {
  const capacity = reader.amount(ANNOTATIONS.burstCapacity) ?? -1;
  if (capacity === -1) return;
  const field = reader.field(ANNOTATIONS.burstCapacity);
  if (capacity < 0) field.error(`${capacity} is not valid; write -1, or a number of at least 0`);
  else field.warn("has no effect: the gateway is always in the request's path, as with -1");
}
