import { WriteError } from "../../src/model/platform.ts";
import { ConnectBudget } from "../../src/probe/connect-budget.ts";

const SOUND = { startMs: 300, ownerLagMs: 700, exitMs: 500 };

/**
 * Instances on a simulated clock. `behave(pod)` says how each start goes: `startMs` until it listens, `crashAfterMs`,
 * `silent` (accepts but never answers), `oneAtATime`, `blocked` (never runs), `needsOwnerReady`.
 */
export class SimulatedWorkload {
  pods = [];
  replicas = 0;
  started = 0;
  probes = 0;
  writes = [];
  rollingOut = false;
  onlyOldServe = false;
  stale = false;
  /** How long the gateway takes to hear of a change. */
  lagMs = 0;
  failWrite = () => false;
  #listeners = new Set();
  #published = [];

  constructor(
    readonly clock,
    public behave = () => ({}),
  ) {}

  open(onChange) {
    this.#listeners.add(onChange);
    return {
      state: () => ({
        replicas: this.replicas,
        instances: this.#published,
        rollingOut: this.rollingOut,
        onlyOldServe: this.onlyOldServe,
        stale: this.stale,
      }),
      wouldRemove: (count, preferred) => preferred.slice(0, count),
      scale: (replicas, leaving) => this.#write(replicas, leaving),
      close: () => this.#listeners.delete(onChange),
    };
  }

  /** Answers as a real probe would: a refusal at once, silence after the timeout. */
  get prober() {
    const check = (needsAnswer) => (target) => {
      this.probes++;
      const pod = this.podAt(target.host);
      if (!pod?.listening) return Promise.resolve({ ok: false, detail: "connection refused" });
      if (!needsAnswer) return Promise.resolve({ ok: true });
      pod.probedWhileBusy ||= pod.requests.size > 0;
      const busy = pod.behaviour.oneAtATime && pod.requests.size > 0;
      if (!pod.behaviour.silent && !busy) return Promise.resolve({ ok: true, protocol: "http1" });
      return new Promise((resolve) =>
        this.clock.after(target.timeoutMs, () => resolve({ ok: false, detail: "no answer" })),
      );
    };
    return { strategies: { tcp: check(false), auto: check(true) }, budget: new ConnectBudget() };
  }

  podAt(host) {
    return this.pods.find((pod) => pod.host === host);
  }

  get live() {
    return this.pods.filter((pod) => !pod.terminating);
  }

  setReplicas(replicas, leaving = []) {
    this.replicas = replicas;
    while (this.live.length > replicas)
      this.evict(this.live.find((pod) => leaving.includes(pod.id)) ?? this.live.at(-1));
    while (this.live.length < replicas) this.#create();
    this.publish();
  }

  /** It finishes its requests, then exits. */
  evict(pod) {
    pod.terminating = true;
    const exit = () => {
      if (pod.requests.size > 0) return this.clock.after(SOUND.exitMs, exit);
      this.pods = this.pods.filter((other) => other !== pod);
      this.publish();
    };
    this.clock.after(SOUND.exitMs, exit);
    if (this.live.length < this.replicas) this.#create();
    this.publish();
  }

  crash(pod) {
    if (!pod.running || pod.terminating) return;
    Object.assign(pod, { running: false, listening: false, ownerReady: false, run: pod.run + 1 });
    pod.lastCrash = { id: `${pod.run}`, atMs: this.clock.nowMs(), reason: "ExitCode1", message: "boom" };
    for (const request of [...pod.requests]) request.cut();
    this.#later(pod, Math.min(30_000, 250 * 2 ** pod.restarts++), () => this.start(pod));
    this.publish();
  }

  start(pod) {
    const behaviour = { ...SOUND, ...this.behave(pod) };
    Object.assign(pod, { behaviour, blocked: behaviour.blocked, needsOwnerReady: behaviour.needsOwnerReady ?? false });
    if (behaviour.blocked) return this.publish();
    Object.assign(pod, { running: true, host: pod.id, incarnation: `${pod.run}` });
    this.#later(pod, behaviour.startMs, () => {
      pod.listening = true;
    });
    this.#later(pod, behaviour.startMs + behaviour.ownerLagMs, () => {
      pod.ownerReady = true;
      this.publish();
    });
    if (behaviour.crashAfterMs !== undefined) this.#later(pod, behaviour.crashAfterMs, () => this.crash(pod));
    this.publish();
  }

  publish() {
    const instances = this.pods.map(({ requests, behaviour, listening, ...instance }) => instance);
    this.clock.after(this.lagMs, () => {
      this.#published = instances;
      for (const listener of this.#listeners) listener();
    });
  }

  #create() {
    const id = `pod-${++this.started}`;
    const pod = { id, name: id, incarnation: "", template: "t", ports: { http: 8080 }, run: 0, restarts: 0 };
    this.pods.push(Object.assign(pod, { running: false, terminating: false, ownerReady: false, requests: new Set() }));
    this.#later(pod, 20, () => this.start(pod));
  }

  #later(pod, delayMs, action) {
    const { run } = pod;
    this.clock.after(delayMs, () => pod.run === run && !pod.terminating && action());
  }

  async #write(replicas, leaving) {
    const seen = this.replicas;
    const busy = () => this.live.filter((pod) => leaving.includes(pod.id) && pod.requests.size > 0).length;
    const write = { replicas, atMs: this.clock.nowMs() };
    this.writes.push(write);
    await new Promise((resolve) => this.clock.after(5, resolve));
    if (this.failWrite() || this.replicas !== seen) throw new WriteError("stale", "conflict");
    write.busyRemoved = busy();
    this.setReplicas(replicas, leaving);
  }
}
