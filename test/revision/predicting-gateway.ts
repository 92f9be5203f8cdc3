import { keyOf } from "../../src/model/object.ts";
import { NO_PEERS } from "../../src/model/peers.ts";
import { DependencyGraph } from "../../src/revision/dependency-graph.ts";
import { Revisions } from "../../src/revision/revisions.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";
import { MemoryRecords } from "./memory-records.ts";
import { SimulatedGateway, specWith, WAS_READY } from "./simulated-gateway.ts";
import { SimulatedWorkload } from "./simulated-workload.ts";

/** Records whose writes a test makes. */
class TestRecords extends MemoryRecords {
  beforeWrite(listener) {
    this.write = listener;
  }

  subscribe(_topic, listener) {
    this.announce = listener;
  }
}

/** A real `Revisions` on a simulated clock that starts at 10:00 UTC. Its revisions predict, and belong to one Service. */
export class PredictingGateway {
  clock = new SimulatedClock(Date.parse("2027-01-04T10:00:00Z"));
  records = new TestRecords();
  leading = true;
  /** What another replica says of every revision. */
  shares = [];
  workloads = {};
  #specs = new Map();

  constructor(changes) {
    this.start();
    this.workload = this.set("app-1", changes);
  }

  start() {
    const model = new SimulatedGateway(new SimulatedWorkload(this.clock), specWith({ memory: WAS_READY }));
    model.revision.stop();
    // Each simulated workload numbers its pods from 1, so a probe goes to any workload that has such a pod listening.
    const podAt = (host) =>
      Object.values(this.workloads)
        .flatMap((it) => it.podAt(host) ?? [])
        .find((pod) => pod.listening);
    this.revisions = new Revisions({
      ...model.context,
      prober: Object.assign(model.workload, { podAt }).prober,
      platform: { open: ({ name }, _ports, onChange) => this.workloads[name].open(onChange) },
      peers: { ...NO_PEERS, leading: () => this.leading, shares: () => this.shares },
      dependencies: new DependencyGraph((key) => this.revisions.get(key)),
      records: this.records,
      statusChanged() {},
    });
    for (const spec of this.#specs.values()) this.revisions.set(keyOf(spec.ref), spec);
  }

  async stop() {
    await this.records.write();
    this.revisions.stop();
  }

  /** Adds or changes a revision, and returns its workload. */
  set(name, { startMs = 2_000, ...changes } = {}) {
    const ref = { kind: "Revision", namespace: "ns", name };
    const workload = { ...ref, kind: "Deployment" };
    this.workloads[name] ??= new SimulatedWorkload(this.clock, () => ({ startMs }));
    const spec = specWith({ ref, workload, configuration: "app", memory: WAS_READY, predict: true, ...changes });
    this.#specs.set(name, spec);
    this.revisions.set(keyOf(ref), spec);
    return this.workloads[name];
  }

  revision(name = "app-1") {
    return this.revisions.get(`Revision/ns/${name}`);
  }

  get summary() {
    return this.revision().report().prediction?.summary;
  }

  /** Sends a request, and returns whether it had to wait for a start. */
  send(name = "app-1", options = {}) {
    const revision = this.revision(name);
    const cold = !revision.queue.awake;
    const sender = { clock: this.clock, workload: this.workloads[name], revision, requests: [], onAdmit() {} };
    SimulatedGateway.prototype.send.call(sender, options);
    return cold;
  }

  /** Sends `count` requests and waits `gapMs` after each. Returns a letter for each: cold or warm. */
  async every(gapMs, count, name, options) {
    let starts = "";
    while (starts.length < count) {
      starts += this.send(name, options) ? "c" : "w";
      await this.clock.advance(gapMs);
    }
    return starts;
  }
}
