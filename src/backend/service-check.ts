import type { Cancel } from "../model/clock.ts";
import type { Problem } from "../model/condition.ts";
import type { ServiceAddress } from "../model/workload/dependency.ts";
import type { Instance } from "../model/workload/instance.ts";
import { REFUSED } from "../probe/attempt.ts";
import { repeatUntilPass } from "../probe/readiness/repeat.ts";
import type { BackendContext } from "./context.ts";
import { readyPods } from "./ready-pods.ts";
import type { RevisionLog } from "./revision-log.ts";
import type { Observation } from "./step.ts";

/** How long after a pod is Ready its Service is taken to work unchecked. kube-proxy updates a node about once a second. */
const ENDPOINT_LAG_MS = 2_000;
const CONNECT_TIMEOUT_MS = 1_000;
const SHORTEST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1_000;

interface Owner extends Pick<BackendContext, "clock" | "prober" | "faults"> {
  log: RevisionLog;
  changed(): void;
}

interface ServiceState {
  state: "starting" | "ready" | "failed";
  problem?: Problem;
}

interface Round {
  target: string;
  run: string;
  sinceMs: number;
  /** The latest connection was refused. A dropped one more likely met a NetworkPolicy that admits only the dependents. */
  refused: boolean;
  cancel: Cancel;
}

/**
 * Finds out when a dependency can be reached in the way that its dependents reach it: through its Service, and not
 * through the gateway. That is later than the pod's own port opens, and with no probe it may be later than Ready.
 */
export class ServiceCheck {
  readonly #owner: Owner;
  #round: Round | undefined;
  /** The `runOf` the pod that was Ready when the check last passed. */
  #checked: string | undefined;

  constructor(owner: Owner) {
    this.#owner = owner;
  }

  /**
   * `serves` is whether the revision has a ready instance. The Service is checked once for each time that it gets one.
   * If Ready does not show that a pod listens, a pod that takes over from the checked one is checked as well.
   */
  follow(seen: Observation, serves: boolean): ServiceState {
    const { spec, time } = seen;
    const address = spec.serviceAddress;
    const endpoints = readyPods(seen);
    const [endpoint] = endpoints;
    if (!address || !serves || endpoint?.host === undefined) {
      this.stop();
      this.#checked = undefined;
      return { state: address ? "starting" : "ready" };
    }
    const knownToListen = address.probed || spec.ports.length > 0;
    if (this.#checked && (knownToListen || endpoints.some((each) => runOf(each) === this.#checked))) {
      this.stop();
      return { state: "ready" };
    }

    // For a moment the Service still leads to the pod that was replaced, so go straight to the new one.
    const podPort = this.#checked ? address.podPort : undefined;
    const host = podPort ? endpoint.host : (address.host ?? endpoint.host);
    const round = this.#roundFor(host, podPort ?? address.port, runOf(endpoint), time.nowMs);
    if (round.refused && !knownToListen) {
      const failed = time.reached(round.sinceMs + (spec.progressDeadlineMs || Infinity));
      return { state: failed ? "failed" : "starting", problem: refusal(address) };
    }
    if (!time.reached(round.sinceMs + ENDPOINT_LAG_MS)) return { state: "starting" };
    this.#pass(round);
    return { state: "ready" };
  }

  stop(): void {
    this.#round?.cancel();
    this.#round = undefined;
  }

  #pass({ run }: Round): void {
    this.stop();
    this.#checked = run;
  }

  #roundFor(host: string, port: number, run: string, nowMs: number): Round {
    const target = `${host} ${port} ${run}`;
    if (this.#round?.target === target) return this.#round;
    this.stop();
    const { clock, prober, faults, log, changed } = this.#owner;
    const round: Round = { target, run, sinceMs: nowMs, refused: false, cancel() {} };
    // A start that has lasted long loses little by being noticed a little later.
    const pauseMs = (): number => Math.min(LONGEST_PAUSE_MS, SHORTEST_PAUSE_MS + (clock.nowMs() - nowMs) / 50);
    this.#round = round;
    round.cancel = repeatUntilPass(
      clock,
      { pauseMs, overlapMs: (open) => open * 5 * pauseMs() },
      async (signal) => {
        prober.budget.spend(clock.nowMs());
        return prober.strategies.tcp?.({ host, port, timeoutMs: CONNECT_TIMEOUT_MS, clock, signal }) ?? { ok: true };
      },
      (result) => {
        const refused = !result.ok && result.detail === REFUSED;
        if (result.ok) this.#pass(round);
        else if (refused === round.refused) return;
        round.refused = refused;
        changed();
      },
      (error) => faults.report("probe", error, log.ref),
    );
    return round;
  }
}

function runOf({ id, incarnation }: Instance): string {
  return `${id} ${incarnation}`;
}

function refusal({ name, port }: ServiceAddress): Problem {
  const advice = "If that port is closed to the gateway, give the pod a readinessProbe";
  return { reason: "ProbeFailed", message: `Service ${name} refuses connections on port ${port}. ${advice}` };
}
