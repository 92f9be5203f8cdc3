import { decide } from "../../src/autoscaler/decide.ts";
import { floorsOf } from "../../src/autoscaler/floors/registry.ts";
import { nextPhase } from "../../src/autoscaler/phase.ts";
import { idleLimitMs } from "../../src/model/workload/revision.ts";
import { specWith } from "../revision/simulated-gateway.ts";

export const NOW_MS = 10_000_000;

/** Instances in their order of removal, one letter each: idle, busy, or not ready. */
function instancesOf(letters) {
  return [...letters].map((letter, index) => ({ id: `pod-${index}`, ready: letter !== "n", drained: letter !== "b" }));
}

/**
 * The leader's snapshot of a healthy revision, but for `changes`. `idleMs` is the time since the last request, and 0
 * while one is open. `pods` is as for `instancesOf`, and also sets the scale and the number that are ready.
 */
function snapshotWith({ nowMs = NOW_MS, idleMs = 3_600_000, pods = "", scaling, routed = true, ...changes }) {
  const spec = specWith({ scaling, routed, ...changes.spec });
  const instances = instancesOf(pods);
  const ready = changes.ready ?? instances.filter((instance) => instance.ready).length;
  const workload = { replicas: instances.length, rollingOut: false, stale: false, ...changes.workload };
  const idleAtMs = idleMs === 0 ? Number.POSITIVE_INFINITY : nowMs - idleMs + idleLimitMs(spec);
  const notBeforeMs = { wake: 0, grow: 0, shrink: 0, ...changes.notBeforeMs };
  return {
    nowMs,
    wallMs: nowMs,
    spec,
    phase: nextPhase("asleep", { replicas: workload.replicas, ready, target: 0 }),
    role: changes.role ?? "leader",
    allHeard: changes.allHeard ?? true,
    wakeReason: changes.wakeReason,
    forecast: changes.forecast,
    workload,
    ready,
    instances,
    health: { wasReady: true, starting: false, ...changes.health },
    load: { stable: 0, panic: 0, active: 0, rate: 1, idleAtMs, decideNow: false, ...changes.load },
    writes: { busy: false, leaving: [], deletionsPending: false, notBeforeMs, ...changes.writes },
  };
}

/** Decides with the registered floors, and any `floors` besides. */
export function decideAt({ floors = [], ...changes }, memory = {}) {
  const now = snapshotWith(changes);
  return decide(now, memory, [...floorsOf(now), ...floors]);
}
