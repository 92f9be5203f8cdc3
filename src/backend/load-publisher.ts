import { NO_PEERS, type Peers, type RevisionShare } from "../model/peers.ts";
import type { RevisionKey } from "../model/workload/revision.ts";
import type { LocalLoad } from "./load-sampler.ts";
import type { BackendPlan, Observation } from "./step.ts";

/** The part of a share that comes from neither the observation nor the plan. */
export interface LoadReport extends LocalLoad {
  queued: number;
  /** This replica hands the revision's requests to the leader. */
  forwarding: boolean;
  /** Another replica admits requests now, and waits for each slot that this one gives up. */
  handingOver: boolean;
}

/** Tells the other replicas about one revision: each second while it has load, and at once what they may wait for. */
export class LoadPublisher {
  readonly #key: RevisionKey;
  readonly #peers: Peers;
  /** The part of the last share that another replica may be waiting for. Absent while no share is published. */
  #awaited: object | undefined;

  constructor(key: RevisionKey, peers: Peers) {
    this.#key = key;
    this.#peers = peers;
  }

  publish(report: LoadReport, seen: Observation, plan: BackendPlan): void {
    if (this.#peers === NO_PEERS) return;
    if (!report.sample && !plan.share.outcomes?.total && plan.drains.size === 0) {
      if (this.#awaited) this.#peers.publish(this.#key, undefined, true);
      this.#awaited = undefined;
      return;
    }
    const share = buildShare(report, seen, plan);
    const { draining, drained, leaving, forwarding, queued, inFlight } = share;
    const awaited = {
      draining,
      drained,
      leaving,
      forwarding,
      // An idle revision's share is not sent again, so its last one must show that the idle time is over.
      idle: !report.sample,
      growth: queued > 0 && report.readEarlyAtMs,
      slots: report.handingOver && inFlight,
    };
    const urgent = !Bun.deepEquals(awaited, this.#awaited);
    this.#awaited = awaited;
    if (urgent || seen.load.sample) this.#peers.publish(this.#key, share, urgent);
  }
}

function buildShare(
  report: LoadReport,
  { instances, time }: Observation,
  { drains, share }: BackendPlan,
): RevisionShare {
  const { sample, active, lastActiveAtMs, queued, forwarding } = report;
  const busy = [...instances].filter(([, { inFlight }]) => inFlight > 0);
  return {
    concurrency: sample?.concurrency ?? 0,
    requests: sample?.requests ?? 0,
    active,
    queued,
    idleMs: active > 0 ? 0 : Number.isFinite(lastActiveAtMs) ? time.nowMs - lastActiveAtMs : undefined,
    forwarding,
    inFlight: Object.fromEntries(busy.map(([id, { inFlight }]) => [id, inFlight])),
    // Only the leader shares a scale, and only its drains are instructions to the others.
    draining: share.scale && Object.fromEntries(drains),
    drained: [...drains].filter(([id]) => instances.get(id)?.inFlight === 0).map(([, token]) => token),
    ...share,
  };
}
