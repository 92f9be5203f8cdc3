import { sleep } from "../../src/model/clock.ts";
import { ConnectBudget } from "../../src/probe/readiness/connect-budget.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";
import { SimulatedGateway, specWith, WAS_READY } from "./simulated-gateway.ts";
import { SimulatedWorkload } from "./simulated-workload.ts";

export const PLAIN_SERVICE = { memory: WAS_READY, workload: { kind: "Service", namespace: "default", name: "web" } };

/**
 * A simulated workload with more ways to answer a probe. `behave` may also give: `instance` (fields of the instance),
 * `ports` (by number: `dropped`, `refused`, `reset` or `denied`), `loadMs` (it answers only this long after it listens),
 * `answerMs` (each answer takes that long), `unavailableMs` (a proxy answers for it that long), `speaks` (its protocols)
 * and `listensOn` (its only address).
 */
class ProbedWorkload extends SimulatedWorkload {
  /** Runs before each probe. What it returns or throws is the probe's result. */
  intercept = () => undefined;
  asked = [];

  start(pod) {
    super.start(pod);
    Object.assign(pod, pod.behaviour.instance);
    pod.behaviour.listensAtMs = this.clock.nowMs() + pod.behaviour.startMs;
    this.publish();
  }

  podAt(host) {
    return this.pods.find((pod) => host === (pod.behaviour?.listensOn ?? pod.host));
  }

  get prober() {
    const { clock } = this;
    const failed = (detail) => ({ ok: false, detail });
    const probe = (name, answer) => async (target) => {
      const pod = this.podAt(target.host);
      this.asked.push({ name, pod: pod?.id });
      const result = this.intercept(name);
      if (result) return result;
      const { ports = {}, loadMs = 0, answerMs = 0, listensAtMs } = pod?.behaviour ?? {};
      if (ports[target.port] === "dropped") {
        await sleep(clock, target.timeoutMs);
        return failed(`no connection within ${target.timeoutMs} ms`);
      }
      if (!pod?.listening || ports[target.port] === "refused") return failed("connection refused");
      if (!answer) return { ok: true };
      if (ports[target.port] === "reset") return failed("connection reset");
      if (ports[target.port] === "denied") return { ...failed("GET / answered 403"), denied: true };
      const leftMs = Math.max(0, listensAtMs + loadMs - clock.nowMs()) + answerMs;
      if (leftMs > 0) await sleep(clock, Math.min(leftMs, target.timeoutMs));
      return leftMs > target.timeoutMs ? failed("no answer") : answer(pod.behaviour, target);
    };
    const greet = ({ speaks = ["http1"], unavailableMs = 0, listensAtMs }, { pastProxy }) => ({
      ok: true,
      protocol: speaks[0],
      unavailable: pastProxy && clock.nowMs() < listensAtMs + unavailableMs ? "it answers with 503" : undefined,
    });
    const declared = probe("declared", ({ unhealthy }) => (unhealthy ? failed("GET / answered 503") : { ok: true }));
    return {
      strategies: { tcp: probe("tcp"), auto: probe("auto", greet), http1: probe("http1", greet) },
      declared: (_, target) => declared(target),
      forGrpc: probe("forGrpc", ({ speaks = ["http1"] }) => ({ ok: true, protocol: speaks.at(-1) })),
      budget: new ConnectBudget(),
    };
  }
}

/** As `simulate`. `sleepAgain` waits until the instances have gone. */
export function simulateProbes({ behave, replicas = 0, scaling, ...spec } = {}) {
  const clock = new SimulatedClock();
  const workload = new ProbedWorkload(clock, behave);
  workload.setReplicas(replicas);
  const gateway = new SimulatedGateway(workload, specWith({ ...spec, scaling: { windowMs: 6_000, ...scaling } }));
  async function sleepAgain() {
    for (let waits = 0; waits < 100 && workload.pods.length > 0; waits++) await clock.advance(1_000);
    if (workload.pods.length > 0) throw new Error("it did not go to sleep");
  }
  return { clock, workload, gateway, sleepAgain, report: () => gateway.revision.report() };
}

export const waitedMs = (request) => request.sentAtMs - request.arrivedAtMs;
