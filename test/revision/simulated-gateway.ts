import { WaitingRoom } from "../../src/activator/waiting-requests.ts";
import { LeftoverRequests } from "../../src/backend/leftover-requests.ts";
import { Faults } from "../../src/model/faults.ts";
import { NO_PEERS } from "../../src/model/peers.ts";
import { DependencyGraph } from "../../src/revision/dependency-graph.ts";
import { RecentSamples } from "../../src/revision/recent-samples.ts";
import { Revision } from "../../src/revision/revision.ts";
import { WorkQueue } from "../../src/revision/work-queue.ts";
import { policyWith } from "../support/policy.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";
import { MemoryRecords } from "./memory-records.ts";
import { SimulatedWorkload } from "./simulated-workload.ts";

export const WAS_READY = { wasReady: true, probation: { kind: "off" } };

export function specWith({ scaling, ...changes } = {}) {
  return {
    ref: { kind: "Revision", namespace: "default", name: "app-00001" },
    uid: "1",
    workload: { kind: "Deployment", namespace: "default", name: "app-00001-deployment" },
    ports: [{ name: "http", target: 8080, protocol: "detect" }],
    routed: true,
    memory: { wasReady: false, probation: { kind: "off" } },
    containerConcurrency: 0,
    queueLimit: 10_000,
    timeouts: { requestMs: 300_000, responseStartMs: 0, idleMs: 0 },
    scaling: policyWith(scaling),
    probe: "auto",
    minReadyMs: 3_000,
    progressDeadlineMs: 600_000,
    noWakePaths: [],
    ...changes,
  };
}

/** A real revision and queue, with simulated requests in place of the proxy. */
export class SimulatedGateway {
  notices = [];
  /** Each status that the controller was told of. */
  statuses = [];
  requests = [];
  onAdmit = () => {};
  onNews = () => {};

  constructor(
    readonly workload,
    spec,
    readonly peers = NO_PEERS,
    /** What this revision has in common with the others of its process. */
    readonly shared = {},
  ) {
    this.clock = workload.clock;
    this.#start(spec);
  }

  get status() {
    return this.revision.status;
  }

  /** A new process that knows only what the controller stored. */
  restart() {
    const { wasReady, failure, probation } = this.status;
    for (const request of this.requests) request.abandon();
    this.revision.stop();
    this.#start({ ...this.revision.spec, memory: { wasReady, failure, probation } });
  }

  send({ durationMs = 10, status = 200, timeoutMs = 300_000, ended, cause, noWake } = {}) {
    const { clock, workload } = this;
    const { queue } = this.revision;
    let slot;
    let cancelWork;
    const end = (outcome) => {
      request.outcomes.push(outcome);
      request.endedAtMs = clock.nowMs();
      cancelTimeout();
      cancelWork?.();
      request.pod?.requests.delete(request);
      if (slot && typeof outcome === "number") queue.responded(outcome, 0);
      queue.leave(request, slot, Number(outcome) || 503, clock.nowMs());
      ended?.(outcome);
    };
    const request = {
      arrivedAtMs: clock.nowMs(),
      port: "http",
      fromPeer: ended !== undefined,
      noWake,
      wakeCause: () => cause,
      outcomes: [],
      refused: end,
      cut: () => end(502),
      abandon: () => request.outcomes.length === 0 && end("abandoned"),
      admitted: (given) => {
        const endpoint = given.endpoints.http;
        slot = given;
        if (endpoint.handoff) {
          const relay = (outcome) => request.outcomes.length === 0 && end(outcome);
          const handed = endpoint.handoff().send({ durationMs, status, timeoutMs, ended: relay });
          cancelWork = handed.abandon;
          return;
        }
        const pod = workload.podAt(endpoint.host);
        this.onAdmit(given, pod);
        if (!pod?.listening) {
          cancelWork = clock.after(1, () => {
            slot = undefined;
            queue.retry(request, given, endpoint);
          });
          return;
        }
        Object.assign(request, { pod, sentAtMs: clock.nowMs() });
        pod.requests.add(request);
        pod.peak = Math.max(pod.peak ?? 0, pod.requests.size);
        if (!pod.behaviour.silent) cancelWork = clock.after(durationMs, () => end(status));
      },
    };
    const cancelTimeout = clock.after(timeoutMs, () => end("timeout"));
    this.requests.push(request);
    queue.enter(request);
    return request;
  }

  sendMany(count, options) {
    return Array.from({ length: count }, () => this.send(options));
  }

  #start(spec) {
    const ignore = () => {};
    const logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };
    const faults = new Faults(this.clock, logger);
    faults.record = (notice) => this.notices.push(notice);
    const open = (_ref, _ports, onChange) => {
      this.watch = this.workload.open(() => {
        this.onNews(this.watch.state());
        onChange();
      });
      return this.watch;
    };
    this.context = {
      clock: this.clock,
      logger,
      faults,
      work: new WorkQueue(this.clock, faults),
      samples: new RecentSamples(),
      platform: { open },
      peers: this.peers,
      prober: this.workload.prober,
      room: new WaitingRoom(1e6),
      dependencies: new DependencyGraph(() => undefined),
      records: new MemoryRecords(),
      leftovers: new LeftoverRequests(),
      record: (notice) => this.notices.push(notice),
      statusChanged: () => this.statuses.push({ ...this.status, atMs: this.clock.nowMs() }),
      ...this.shared,
    };
    this.revision = new Revision(spec, this.context);
  }
}

/** One gateway in front of a workload that already has `replicas` instances starting. */
export function simulate({ behave, replicas = 0, ...spec } = {}) {
  const clock = new SimulatedClock();
  const workload = new SimulatedWorkload(clock, behave);
  workload.setReplicas(replicas);
  return { clock, workload, gateway: new SimulatedGateway(workload, specWith(spec)) };
}

export const outcomesOf = (requests) => [...new Set(requests.flatMap((request) => request.outcomes[0] ?? "open"))];

export const failuresOf = ({ statuses }) => statuses.flatMap(({ failure }) => failure ?? []);
export const reasonsOf = ({ notices }) => notices.map(({ reason }) => reason);
export const scalesOf = ({ writes }) => writes.map(({ replicas }) => replicas);
