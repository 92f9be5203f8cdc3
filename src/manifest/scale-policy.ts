import type { ScalePolicy } from "../model/revision.ts";
import type { AnnotationReader } from "./annotation-reader.ts";
import { quote } from "./findings.ts";
import { ANNOTATIONS } from "./names.ts";

const KPA_CLASS = "kpa.autoscaling.knative.dev";
const HPA_CLASS = "hpa.autoscaling.knative.dev";
const METRICS = ["concurrency", "rps"] as const;
const DEFAULT_TARGET = { concurrency: 100, rps: 200 };
const MIN_TARGET = 0.01;
const HOUR_MS = 3_600_000;
/** A rate of 1 would forbid any change. */
const RATE = { min: 1.01 };

export function readScalePolicy(reader: AnnotationReader, containerConcurrency: number): ScalePolicy {
  const foreignClass = readsForeignClass(reader);
  const windowMs = reader.durationMs(ANNOTATIONS.window, { min: 6_000, max: HOUR_MS, whole: true }) ?? 60_000;
  const panicPercent = reader.number(ANNOTATIONS.panicWindow, { min: 1, max: 100 }) ?? 10;
  const aggregation = reader.choice(ANNOTATIONS.aggregation, ["linear", "weighted-exponential", "weightedExponential"]);
  checkBurstCapacity(reader);
  return {
    ...readTarget(reader, containerConcurrency, foreignClass),
    ...readBounds(reader, foreignClass),
    windowMs,
    panicWindowMs: Math.max(1, Math.round((windowMs * panicPercent) / 100_000)) * 1_000,
    panicThreshold: (reader.number(ANNOTATIONS.panicThreshold, { min: 110, max: 1_000 }) ?? 200) / 100,
    scaleDownDelayMs: reader.durationMs(ANNOTATIONS.scaleDownDelay, { min: 0, max: HOUR_MS, whole: true }) ?? 0,
    retentionMs: reader.durationMs(ANNOTATIONS.retention, { min: 0, max: HOUR_MS }) ?? 0,
    aggregation: aggregation === undefined || aggregation === "linear" ? "linear" : "weighted-exponential",
    maxScaleUpRate: reader.number(ANNOTATIONS.maxScaleUpRate, RATE) ?? 1_000,
    maxScaleDownRate: reader.number(ANNOTATIONS.maxScaleDownRate, RATE) ?? 2,
  };
}

/** Whether the revision asks for an autoscaler other than the one that we stand in for. */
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
  const stated = foreignMetric ? undefined : reader.number(ANNOTATIONS.target, { min: MIN_TARGET });
  const limited = metric === "concurrency" && containerConcurrency > 0;
  const total = limited
    ? Math.min(stated ?? containerConcurrency, containerConcurrency)
    : (stated ?? DEFAULT_TARGET[metric]);
  const utilization = reader.number(ANNOTATIONS.targetUtilization, { min: 1, max: 100 }) ?? 70;
  return { metric, target: Math.max(MIN_TARGET, (total * utilization) / 100) };
}

function readBounds(
  reader: AnnotationReader,
  foreignClass: boolean,
): Pick<ScalePolicy, "minScale" | "maxScale" | "initialScale" | "activationScale"> {
  const count = (name: string, min = 0): number | undefined => reader.number(name, { min, whole: true });
  const minScale = Math.max(count(ANNOTATIONS.minScale) ?? 0, foreignClass ? 1 : 0);
  let maxScale = count(ANNOTATIONS.maxScale) ?? 0;
  if (maxScale > 0 && maxScale < minScale) {
    reader
      .field(ANNOTATIONS.maxScale)
      .error(`${maxScale} is below min-scale ${minScale}; raise it, or lower min-scale`);
    maxScale = minScale;
  }
  let activationScale = count(ANNOTATIONS.activationScale, 2);
  if (activationScale !== undefined && (activationScale < minScale || activationScale > (maxScale || Infinity))) {
    const bounds = `min-scale (${minScale}) and max-scale (${maxScale || "no limit"})`;
    reader.field(ANNOTATIONS.activationScale).error(`${activationScale} is out of range; keep it between ${bounds}`);
    activationScale = undefined;
  }
  return {
    minScale,
    maxScale,
    initialScale: count(ANNOTATIONS.initialScale) ?? 1,
    activationScale: activationScale ?? 1,
  };
}

function checkBurstCapacity(reader: AnnotationReader): void {
  const capacity = reader.number(ANNOTATIONS.burstCapacity, { min: -1 }) ?? -1;
  if (capacity === -1) return;
  const field = reader.field(ANNOTATIONS.burstCapacity);
  if (capacity < 0) field.error(`${capacity} is not valid; write -1, or a number of at least 0`);
  else field.warn("has no effect: the gateway is always in the request's path, as with -1");
}
