import type { PodSpec } from "../model/workload/pod.ts";
import { BOOST_NOT_NEEDED, type StandbySettings } from "../model/workload/resize.ts";
import { parseQuantity } from "../model/workload/resources.ts";
import type { RevisionSettings } from "../model/workload/revision.ts";
import type { AnnotationReader } from "./annotation-reader.ts";
import { parseDuration } from "./duration.ts";
import { type Field, quote } from "./findings.ts";
import { ANNOTATIONS } from "./names.ts";
import { sizePod } from "./sizing.ts";

const CPU_FORM = 'write a number of cores, at least "1m", such as "10m" or "2"';
const MEMORY_FORM = 'write an amount of memory, at least "1Mi", such as "96Mi"';

export function readStandby(reader: AnnotationReader): Pick<RevisionSettings, "standby"> {
  const cpuCores = readCpu(reader, ANNOTATIONS.standbyCpu);
  const memoryBytes = readQuantity(reader, ANNOTATIONS.standbyMemory, 2 ** 20, MEMORY_FORM);
  const durationMs = readDuration(reader);
  if (!durationMs) return {};
  const standby: StandbySettings = { durationMs };
  if (cpuCores !== "invalid" && memoryBytes !== "invalid")
    standby.size = { ...(cpuCores && { cpuCores }), ...(memoryBytes && { memoryBytes: Math.ceil(memoryBytes) }) };
  return { standby };
}

export function readStartupCpu(reader: AnnotationReader): Pick<RevisionSettings, "startupCpuCores"> {
  const cores = readCpu(reader, ANNOTATIONS.startupCpu);
  return typeof cores === "number" ? { startupCpuCores: cores } : {};
}

/** Reports sizes that a pod of this template cannot be given. The spec must be valid. */
export function checkSizes(spec: PodSpec, settings: RevisionSettings, annotations: Field): void {
  const { standby, startupCpuCores, scaling } = settings;
  if (standby && scaling.minScale > 0)
    annotations.at(ANNOTATIONS.standby).warn("has no effect: min-scale keeps an instance at its full size");
  const shortfalls = [
    ...(standby ? sizePod(spec, { kind: "standby", size: standby.size }).shortfalls : []),
    ...(startupCpuCores ? sizePod(spec, { kind: "boost", cpuCores: startupCpuCores }).shortfalls : []),
  ];
  for (const { annotation, reason, message } of shortfalls) {
    if (reason === "InvalidValue") annotations.at(annotation).invalidValue(message);
    else if (reason === BOOST_NOT_NEEDED) annotations.at(annotation).warn(`${message}, unless a LimitRange adds one`);
    else annotations.at(annotation).warn(message);
  }
}

function readDuration(reader: AnnotationReader): number | undefined {
  const text = reader.text(ANNOTATIONS.standby);
  if (text === undefined) {
    for (const name of [ANNOTATIONS.standbyCpu, ANNOTATIONS.standbyMemory])
      if (reader.text(name) !== undefined) reader.field(name).warn(`has no effect without ${ANNOTATIONS.standby}`);
    return undefined;
  }
  const word = text.trim().toLowerCase();
  const durationMs = word === "always" ? Number.POSITIVE_INFINITY : parseDuration(word);
  if (durationMs !== undefined && durationMs >= 0) return durationMs;
  const form = 'write how long the last instance stands by, such as "30m" or "48h", or "always"';
  reader.field(ANNOTATIONS.standby).invalidValue(`${quote(text)} is not valid; ${form}`);
  return undefined;
}

/** Kubernetes rounds CPU up to a thousandth of a core. */
function readCpu(reader: AnnotationReader, name: string): number | "invalid" | undefined {
  const cores = readQuantity(reader, name, 0.001, CPU_FORM);
  return typeof cores === "number" ? Math.ceil(Number((cores * 1_000).toFixed(6))) / 1_000 : cores;
}

function readQuantity(
  reader: AnnotationReader,
  name: string,
  least: number,
  form: string,
): number | "invalid" | undefined {
  const text = reader.text(name);
  if (text === undefined) return undefined;
  const amount = parseQuantity(text.trim());
  if (amount !== undefined && amount >= least) return amount;
  reader.field(name).invalidValue(`${quote(text)} is not valid; ${form}`);
  return "invalid";
}
