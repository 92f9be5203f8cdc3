import { sleep } from "../../src/model/clock.ts";
import { WriteError } from "../../src/model/platform.ts";
import { ConnectBudget } from "../../src/probe/readiness/connect-budget.ts";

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
  /** How long a gateway takes to hear of a change of the instances, and of the scale: a number, or a function. */
  lagMs = 0;
  scaleLagMs = 0;
  /** How long the platform takes to act on a new scale, and then to begin each deletion: a number, or a function. */
  controllerMs = 0;
  deletionMs = 0;
  failWrite = () => false;
  /** Each call of `resize`. `answerResize(size)` gives its problem, or throws. With `nodeFull`, no pod can grow back. */
  resizes = [];
  answerResize = () => undefined;
  nodeFull = false;
  #watches = new Set();
  /** The scale that the platform last acted on. */
  #observed = 0;
  #pendingPasses = 0;
  #version = 0;
  /** The versions of the scale that a gateway wrote. */
  #ownVersions = new Set();

  constructor(
    readonly clock,
    public behave = () => ({}),
  ) {}

  open(onChange) {
    const watch = { onChange, instances: this.#instances(), replicas: this.replicas, dueAtMs: {}, version: 0 };
    this.#watches.add(watch);
    /** The kind of size that this gateway last asked for, by pod. */
    const asked = new Map();
    return {
      asked,
      state: () => ({
        replicas: watch.replicas,
        instances: watch.instances,
        rollingOut: this.rollingOut,
        onlyOldServe: this.onlyOldServe,
        stale: this.stale,
        scaledByRouse: this.#ownVersions.has(watch.version),
      }),
      wouldRemove: (count, preferred) => {
        const others = removalOrder(watch.instances.filter(({ terminating }) => !terminating));
        return [...new Set([...preferred, ...others.map(({ id }) => id)])].slice(0, count);
      },
      scale: (replicas, leaving, signal) => this.#write(watch, replicas, leaving, signal),
      resize: (id, size) => {
        asked.set(id, size.kind);
        return this.#resize(watch, id, size);
      },
      keeps: async (ids) => {
        await sleep(this.clock, 15);
        const settled = this.observed && !this.live.some(({ doomed }) => doomed);
        const fits = this.live.length <= this.replicas + Number(this.rollingOut);
        return ids.filter((id) => settled && fits && this.live.some((it) => it.id === id));
      },
      close: () => this.#watches.delete(watch),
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

  /** Whether the platform has acted on the latest scale. */
  get observed() {
    return this.#pendingPasses === 0;
  }

  get live() {
    return this.pods.filter((pod) => !pod.terminating);
  }

  setReplicas(replicas, leaving = []) {
    this.replicas = replicas;
    const version = ++this.#version;
    if (leaving.length > 0) for (const pod of this.live) pod.marked = leaving.includes(pod.id);
    for (const watch of this.#watches) {
      const lagMs = durationOf(this.scaleLagMs);
      if (lagMs === 0) Object.assign(watch, { replicas, version });
      else
        this.#tell(watch, "scale", lagMs, () => version > watch.version && Object.assign(watch, { replicas, version }));
    }
    this.#pendingPasses++;
    this.#within(this.controllerMs, () => {
      this.#pendingPasses--;
      this.#observed = this.replicas;
      this.#reconcile();
    });
  }

  /** Starts a pod beyond the scale, as a rollout does. */
  surge() {
    this.#create();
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
    this.#reconcile();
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
    const instances = this.#instances();
    for (const watch of this.#watches) {
      this.#tell(watch, "pods", durationOf(this.lagMs), () => Object.assign(watch, { instances }));
    }
  }

  #instances() {
    return this.pods.map(({ requests, behaviour, listening, doomed, ...instance }) => instance);
  }

  /** A watch delivers its changes in order, however its lag varies. */
  #tell(watch, kind, lagMs, apply) {
    watch.dueAtMs[kind] = Math.max(watch.dueAtMs[kind] ?? 0, this.clock.nowMs() + lagMs);
    this.clock.after(watch.dueAtMs[kind] - this.clock.nowMs(), () => {
      apply();
      if (this.#watches.has(watch)) watch.onChange();
    });
  }

  /** As a ReplicaSet does, it waits for its deletions to show before it does anything else. */
  #reconcile() {
    const { live } = this;
    if (!live.some(({ doomed }) => doomed)) {
      const surplus = removalOrder(live).slice(0, Math.max(0, live.length - this.#observed));
      for (let count = live.length; count < this.#observed; count++) this.#create();
      for (const pod of surplus) pod.doomed = true;
      for (const pod of surplus) this.#delete(pod);
    }
    this.publish();
  }

  /** Whichever pods the gateway named, a scale-down is at fault if the pod that gets the signal has a request. */
  #delete(pod) {
    const write = this.writes.findLast(({ busyRemoved }) => busyRemoved !== undefined);
    this.#within(this.deletionMs, () => {
      if (pod.terminating) return;
      if (write && pod.requests.size > 0) write.busyRemoved++;
      this.evict(pod);
    });
  }

  #within(delay, action) {
    const delayMs = durationOf(delay);
    if (delayMs === 0) action();
    else this.clock.after(delayMs, action);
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

  async #resize(watch, id, size) {
    const { kind } = size;
    this.resizes.push({ id, ...size, atMs: this.clock.nowMs() });
    await sleep(this.clock, 5);
    const problem = this.answerResize(size);
    const pod = this.pods.find((each) => each.id === id);
    if (!pod) throw new WriteError("stale", "the pod is gone");
    // The API server has refused, so the pod stays as it is.
    if (problem?.reason === "CannotGrow") return problem;
    if (kind !== (pod.resized?.kind ?? "full")) {
      const stuck = this.nodeFull && pod.resized?.kind === "standby";
      pod.cannotGrow = stuck ? { reason: "CannotGrow", message: "Its node is full" } : undefined;
      pod.resized = kind === "full" ? undefined : { kind, sinceMs: this.clock.wallMs() };
    }
    this.publish();
    // The caller's state shows the new size by the time that it has the answer.
    await new Promise((resolve) => this.#tell(watch, "pods", 0, resolve));
    return problem;
  }

  async #write(watch, replicas, leaving, signal) {
    const seen = watch.replicas;
    const write = { replicas, atMs: this.clock.nowMs() };
    const known = watch.instances.map(({ id }) => id);
    this.writes.push(write);
    // The write is sent after 1 ms, and cannot be called off from then on.
    await sleep(this.clock, 1);
    if (signal?.aborted) throw new WriteError("stale", "called off");
    await sleep(this.clock, 4);
    const unseen = replicas < seen && this.live.some(({ id }) => !known.includes(id));
    const conflict = this.failWrite() || this.replicas !== seen || unseen;
    if (!conflict) {
      write.busyRemoved = 0;
      this.#ownVersions.add(this.#version + 1);
      this.setReplicas(replicas, leaving);
    }
    // The answer tells the writer the scale, ahead of its watch.
    Object.assign(watch, { replicas: this.replicas, version: this.#version });
    if (conflict) throw new WriteError("stale", "conflict");
  }
}

function removalOrder(pods) {
  return pods.toReversed().sort((one, other) => Number(other.marked ?? false) - Number(one.marked ?? false));
}

function durationOf(setting) {
  return typeof setting === "function" ? setting() : setting;
}
