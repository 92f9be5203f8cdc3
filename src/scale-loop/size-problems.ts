import { standsBy } from "../autoscaler/sizes.ts";
import type { RevisionLog } from "../backend/revision-log.ts";
import type { InstanceView, Observation } from "../backend/step.ts";
import type { Problem } from "../model/condition.ts";
import type { Instance } from "../model/workload/instance.ts";
import { BOOST_NOT_NEEDED, type InstanceSize, type StandbySize } from "../model/workload/resize.ts";

/** An instance may become unready on standby for any reason once. Twice within this time, its size is blamed. */
const SAME_TROUBLE_MS = 86_400_000;

/** A problem holds for one template and one size. A change of either may have mended it. */
interface Known {
  problem: Problem;
  about: string;
  instanceId: string;
}

/** What has gone wrong with the sizes of a revision's instances. Each problem is reported once. */
export class SizeProblems {
  readonly #log: RevisionLog;
  readonly #known = new Map<InstanceSize["kind"] | "cannot-grow", Known>();
  #unready: (Omit<Known, "instanceId"> & { atMs: number; whole: boolean }) | undefined;
  /** An instance on standby was unready at the previous step. */
  #wasUnready = false;

  constructor(log: RevisionLog) {
    this.#log = log;
  }

  /** For the admin API, the most pressing first. */
  get all(): Problem[] {
    const kinds = ["cannot-grow", "full", "standby", "boost"] as const;
    const all = [...kinds.map((kind) => this.#known.get(kind)), this.#unready?.whole ? this.#unready : undefined];
    return all.flatMap((known) => known?.problem ?? []);
  }

  /** The size to stand by at. Nothing, and so the whole size, if the instances do not stay ready at a smaller one. */
  standbySize({ spec }: Observation): StandbySize | undefined {
    return this.#unready?.whole ? undefined : spec.standby?.size;
  }

  /** A call has ended. There is a `problem` if the size could not be changed as asked. */
  answered({ id, template }: Instance, size: InstanceSize, problem: Problem | undefined): void {
    // The instance shows this one itself.
    if (problem?.reason === "CannotGrow") return;
    this.#note(size.kind, problem && { problem, about: JSON.stringify([template, size]), instanceId: id });
  }

  /** Forgets the failed calls that will not be repeated. `sizes` are those that this replica wants, by instance. */
  wanted(sizes: ReadonlyMap<string, InstanceSize>): void {
    for (const [kind, { problem, instanceId }] of this.#known)
      if (problem.reason === "ResizeFailed" && sizes.get(instanceId)?.kind !== kind) this.#known.delete(kind);
  }

  observe(seen: Observation, live: readonly InstanceView[]): void {
    if (!seen.spec.standby) this.#known.delete("standby");
    if (!seen.spec.startupCpuCores) this.#known.delete("boost");
    const small = live.find(({ instance }) => instance.cannotGrow)?.instance;
    const problem = small?.cannotGrow && withRemedy(small.cannotGrow, seen);
    this.#note("cannot-grow", small && problem && { problem, about: small.id, instanceId: small.id });
    this.#followReadiness(seen, live);
  }

  #followReadiness({ spec, time }: Observation, live: readonly InstanceView[]): void {
    const aboutOf = ({ instance }: InstanceView): string => JSON.stringify([instance.template, spec.standby?.size]);
    if (this.#unready && live.length > 0 && !live.some((view) => aboutOf(view) === this.#unready?.about))
      this.#unready = undefined;
    const view = live.find((each) => each.instance.resized?.kind === "standby" && !standsBy(each));
    const isNews = view && !this.#wasUnready;
    this.#wasUnready = view !== undefined;
    // The size is not to blame if there was no CPU to give up, as in a stopped process.
    if (!isNews || view.instance.reserved?.cpuCores === 0 || !spec.standby?.size || this.#unready?.whole) return;

    const whole = this.#unready !== undefined && time.nowMs - this.#unready.atMs < SAME_TROUBLE_MS;
    const outcome = whole
      ? "again, so from now on it stands by at its full size. Raise rouse.dev/standby-cpu or rouse.dev/standby-memory"
      : "and gets its full size back";
    const message = `Instance ${view.instance.name} became unready on standby ${outcome}`;
    this.#unready = { problem: { reason: "UnreadyOnStandby", message }, about: aboutOf(view), atMs: time.nowMs, whole };
    this.#log.warn("instance became unready on standby", this.#unready.problem);
  }

  #note(kind: InstanceSize["kind"] | "cannot-grow", known: Known | undefined): void {
    const before = this.#known.get(kind);
    if (known) this.#known.set(kind, known);
    else this.#known.delete(kind);
    if (!known || (known.about === before?.about && known.problem.reason === before.problem.reason)) return;
    if (known.problem.reason !== BOOST_NOT_NEEDED) this.#log.warn("cannot resize an instance", known.problem);
    else {
      this.#log.line("info", "no start-up boost is needed", { detail: known.problem.message });
      this.#log.event("Normal", known.problem);
    }
  }
}

function withRemedy({ reason, message }: Problem, { spec }: Observation): Problem {
  const alone = spec.workload.kind === "StatefulSet" || spec.scaling.maxScale === 1;
  const remedy = alone
    ? "No second pod may run beside it, so it serves at its small size until the node has room. To move it, delete the pod"
    : "It serves until a full-sized instance is ready, which is started if max-scale allows";
  return { reason, message: `${message.replace(/\.$/, "")}. ${remedy}` };
}
