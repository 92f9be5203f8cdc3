// Compares a cold start through Rouse with the floor, which is the fastest that Kubernetes allows: the same pod, scaled
// by hand and polled from the moment that it has an address. Both scale calls pass through one relay, which times them.
import { sleep } from "bun";
import { ApiClient, MERGE_PATCH } from "../../src/platform/kubernetes/api/client.ts";
import { Credentials } from "../../src/platform/kubernetes/api/credentials.ts";
import { systemClock } from "../../src/system-clock.ts";
import { api, createNamespace, type Namespace, quietLogger } from "../../test/cluster/support/cluster.ts";
import { appService } from "../../test/cluster/support/knative.ts";
import { startRelay } from "../../test/cluster/support/relay.ts";
import { eventually } from "../../test/support/eventually.ts";
import { request, times } from "../../test/support/request.ts";
import { type Line, median, spread, verdict } from "../report.ts";
import type { Settings } from "../stage.ts";
import { isScaleWrite, serveNamespace } from "./gateway.ts";

/** Wake-ups take turns over this many Services, since each needs a while to go back to zero. */
const TURNS = 4;
const AWAKE_MS = 6_000;
const KUBELET_PERIOD_MS = 1_000;
const POLL_MS = 4;
const LIMIT_MS = 120_000;

interface Pod {
  metadata: { labels: Record<string, string> };
  status: { podIP?: string };
}

/** When each thing happened, in ms since the start. */
interface Times {
  call: number;
  pod: number;
  address: number;
  answer: number;
}

type Start = (name: string, address: Promise<string>) => Promise<unknown>;

/** Times one wake-up at a time, from the relay and from a watch of the pods. */
class Stopwatch {
  #scaleCall = (_path: string): void => {};
  #pod = (_pod: Pod): void => {};

  constructor(
    readonly namespace: Namespace,
    relay: { fault: (call: { method: string; path: string }) => void },
  ) {
    relay.fault = (call) => void (isScaleWrite(call) && this.#scaleCall(call.path));
    const watch = { path: `/api/v1/namespaces/${namespace.name}/pods`, query: { watch: true }, timeoutMs: 3_600_000 };
    void api.lines<{ object: Pod }>(
      watch,
      () => {},
      ({ object }) => this.#pod(object),
    );
  }

  async time(name: string, start: Start): Promise<Times> {
    await eventually(async () => {
      if ((await this.namespace.list("Pod", `bench=${name}`)).length > 0) throw new Error(`${name} still has a pod`);
    }, LIMIT_MS);
    const times: Partial<Times> = {};
    const address = Promise.withResolvers<string>();
    const startedAtMs = performance.now();
    const mark = (what: keyof Times): void => {
      times[what] ??= performance.now() - startedAtMs;
    };
    this.#scaleCall = (path) => path.includes(`/${name}`) && mark("call");
    this.#pod = ({ metadata, status }) => {
      if (metadata.labels.bench !== name) return;
      mark("pod");
      if (!status.podIP) return;
      mark("address");
      address.resolve(status.podIP);
    };
    await start(name, address.promise);
    mark("answer");
    await address.promise;
    return times as Times;
  }
}

/** Polls a pod until it answers. Attempts overlap, because a connection made too early can stall for a second. */
async function firstAnswer(host: string): Promise<void> {
  const answered = Promise.withResolvers<unknown>();
  const attempt = (): void => void request(`${host}:8080`, host).then(answered.resolve, () => {});
  const timer = setInterval(attempt, POLL_MS);
  attempt();
  await answered.promise;
  clearInterval(timer);
}

async function addService(namespace: Namespace, name: string, automountServiceAccountToken: boolean): Promise<void> {
  const service = await appService(name, { automountServiceAccountToken });
  service.spec.template.metadata.labels = { bench: name };
  await namespace.create("KnativeService", service);
}

async function addFloor(namespace: Namespace, name: string, like: string): Promise<void> {
  const { spec } = (await namespace.get("Deployment", `${like}-00001-deployment`)).spec.template;
  const labels = { bench: name };
  await namespace.create("Deployment", {
    metadata: { name },
    spec: { replicas: 0, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
}

function summarise(samples: Record<"rouse" | "floor" | "token", Times[]>): Line[] {
  const stretches: [string, (times: Times) => number, number?][] = [
    ["Request to scale call", ({ call }) => call, 5],
    ["Scale call to pod", ({ call, pod }) => pod - call],
    ["Pod to address (the kubelet)", ({ pod, address }) => address - pod],
    ["Address to answer", ({ address, answer }) => answer - address],
    ["All but the kubelet", ({ pod, address, answer }) => answer - (address - pod)],
    ["All", ({ answer }) => answer],
  ];
  const lines = stretches.map(([what, lengthOf, limitMs]) => ({
    "Stretch, ms": what,
    Rouse: spread(samples.rouse.map(lengthOf), 1),
    Floor: spread(samples.floor.map(lengthOf), 1),
    "Rouse, with a token volume": spread(samples.token.map(lengthOf), 1),
    Target: limitMs ? verdict(String(limitMs), median(samples.rouse.map(lengthOf)) <= limitMs) : "",
  }));
  const kubeletMs = median([...samples.rouse, ...samples.floor].map(({ pod, address }) => address - pod));
  const whole = (all: Times[]): number =>
    kubeletMs + median(all.map(({ pod, address, answer }) => answer - address + pod));
  const ratio = whole(samples.rouse) / whole(samples.floor);
  const what = "Over the floor, the kubelet held equal";
  return [...lines, { "Stretch, ms": what, Rouse: ratio.toFixed(3), Target: verdict("1.05", ratio <= 1.05) }];
}

export async function coldStart(settings: Settings): Promise<Line[]> {
  const namespace = await createNamespace("cold-start");
  const relay = await startRelay();
  const stopwatch = new Stopwatch(namespace, relay);
  await using gateway = await serveNamespace(settings, namespace, relay.kubeconfig);
  await times(TURNS, async (turn: number) => {
    await addService(namespace, `rouse${turn}`, false);
    await addService(namespace, `token${turn}`, true);
    for (const name of [`rouse${turn}`, `token${turn}`]) await gateway.untilReady(name, namespace.name);
    await addFloor(namespace, `floor${turn}`, `rouse${turn}`);
  });
  await gateway.until("every pod to go", async () => (await namespace.list("Pod")).length === 0, 500);

  const hand = new ApiClient(new Credentials(relay.kubeconfig), systemClock, quietLogger);
  const scale = (name: string, replicas: number): Promise<unknown> => {
    const path = `/apis/apps/v1/namespaces/${namespace.name}/deployments/${name}/scale`;
    // With Rouse's own field manager, the gateway would think that it had put this workload to sleep and that the
    // workload had then opted out, and would wake it.
    const query = { fieldManager: "bench" };
    return hand.json({ method: "PATCH", path, query, body: { spec: { replicas } }, contentType: MERGE_PATCH });
  };
  const byHand: Start = async (name, address) => {
    await scale(name, 1);
    await firstAnswer(await address);
    setTimeout(() => scale(name, 0), AWAKE_MS);
  };
  const byRequest: Start = (name) => gateway.get(`${name}.${namespace.name}.localhost`);

  const samples: Parameters<typeof summarise>[0] = { rouse: [], floor: [], token: [] };
  const count = 3 * settings.rounds;
  for (let round = 0; round < count; round++) {
    for (const kind of ["rouse", "floor", "token"] as const) {
      // The kubelet polls its containers, and the last wake-up ended just after a poll. This pause spreads the starts
      // evenly over the time between two polls.
      await sleep((KUBELET_PERIOD_MS * (round + 0.5)) / count);
      samples[kind].push(await stopwatch.time(`${kind}${round % TURNS}`, kind === "floor" ? byHand : byRequest));
    }
  }
  return summarise(samples);
}
