import type { Observation } from "../backend/step.ts";
import { backoffMs } from "../model/clock.ts";
import type { Problem } from "../model/condition.ts";
import type { Workload } from "../model/platform.ts";
import { messageOf } from "../model/util/errors.ts";
import type { Instance } from "../model/workload/instance.ts";
import type { InstanceSize } from "../model/workload/resize.ts";
import type { ScaleLoopOwner } from "./owner.ts";
import type { SizeProblems } from "./size-problems.ts";

/** A call that fails once or twice is routine. */
const FAILURES_TO_REPORT = 3;
const FIRST_RETRY_MS = 25;
const LONGEST_RETRY_MS = 30_000;
/** Requests run slowly until an instance has its full size, so a call for that is repeated sooner if it failed. */
const LONGEST_GROW_RETRY_MS = 2_000;

interface Call {
  size: InstanceSize;
  /** After `failed` the instance may have either size, whatever it shows. */
  state: "open" | "done" | "failed";
  /** Calls in a row for this size, after which the instance did not show it. */
  tries: number;
  retryAtMs: number;
}

/** Gives instances the sizes that they should have, and tries again with backoff until they show them. */
export class Resizer {
  readonly #owner: ScaleLoopOwner;
  readonly #problems: SizeProblems;
  /** The latest call for each instance. */
  readonly #calls = new Map<string, Call>();

  constructor(owner: ScaleLoopOwner, problems: SizeProblems) {
    this.#owner = owner;
    this.#problems = problems;
  }

  lastAsked(instanceId: string): InstanceSize["kind"] | undefined {
    return this.#calls.get(instanceId)?.size.kind;
  }

  /** Forgets the instances that are gone, and the backoff of calls that have taken effect. */
  observe({ instances }: Observation): void {
    for (const [id, call] of this.#calls) {
      const instance = instances.get(id)?.instance;
      if (!instance) this.#calls.delete(id);
      else if (call.state === "done" && shows(instance, call.size)) Object.assign(call, { tries: 0, retryAtMs: 0 });
    }
  }

  /** Call at each step for as long as the instance should have this size. */
  ensure(instance: Instance, size: InstanceSize, { workload, time }: Observation): void {
    const call = this.#calls.get(instance.id);
    const same = call !== undefined && Bun.deepEquals(call.size, size);
    // An instance shows only the kind of its size, so a changed amount is known from the latest call alone.
    const owed = call && (call.state !== "done" || (!same && call.size.kind === size.kind));
    if (owed || !shows(instance, size)) {
      if (!same || time.reached(call.retryAtMs)) this.ask(instance, size, workload);
    } else if (!same && size.kind === "standby") {
      // An earlier leader made this call. It is noted, so that a later change of the amount is noticed.
      this.#calls.set(instance.id, { size, state: "done", tries: 0, retryAtMs: 0 });
    }
  }

  /** Calls the platform before it returns, unless a call for the instance is still open. Growing waits for no other size. */
  ask(instance: Instance, size: InstanceSize, workload: Workload): void {
    const before = this.#calls.get(instance.id);
    if (before?.state === "open" && (size.kind !== "full" || before.size.kind === "full")) return;
    const tries = before?.size.kind === size.kind ? before.tries : 0;
    const call: Call = { size, state: "open", tries, retryAtMs: 0 };
    this.#calls.set(instance.id, call);
    const { log, changed } = this.#owner;
    void this.#send(instance, call, workload)
      .catch((error) => log.fault(error))
      .then(changed);
  }

  async #send(instance: Instance, call: Call, workload: Workload): Promise<void> {
    const { clock, log } = this.#owner;
    const fields = { instance: instance.name, size: call.size.kind };
    let problem: Problem | undefined;
    try {
      problem = await workload.resize?.(instance.id, call.size);
      call.state = "done";
    } catch (error) {
      call.state = "failed";
      problem = { reason: "ResizeFailed", message: `Instance ${instance.name} was not resized: ${messageOf(error)}` };
    }
    const longestMs = call.size.kind === "full" && call.state === "failed" ? LONGEST_GROW_RETRY_MS : LONGEST_RETRY_MS;
    call.retryAtMs = clock.nowMs() + backoffMs(call.tries++, FIRST_RETRY_MS, longestMs);
    if (problem) log.line("debug", "not resized", { ...fields, detail: problem.message });
    else log.line("info", "resized", fields);
    if (call.state === "done" || call.tries >= FAILURES_TO_REPORT)
      this.#problems.answered(instance, call.size, problem);
  }
}

function shows({ resized }: Instance, { kind }: InstanceSize): boolean {
  return (resized?.kind ?? "full") === kind;
}
