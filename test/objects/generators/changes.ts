import * as apps from "./apps.ts";
import { Choices } from "./choices.ts";
import * as core from "./core.ts";
import * as gatewayApi from "./gateway-api.ts";
import * as knative from "./knative.ts";
import * as networking from "./networking.ts";
import { eventOf, podOf } from "./pods.ts";

const { loadBalancerStatus: _, ...coreKinds } = core;
const GENERATORS = { ...coreKinds, ...apps, ...networking, ...gatewayApi, ...knative };
/** Most other objects come into play only through these, so they are made more often. */
const CENTRAL = ["Service", "Deployment", "EndpointSlice", "Ingress", "Gateway", "HTTPRoute", "KnativeService"];
const KINDS = [...Object.keys(GENERATORS), ...CENTRAL, ...CENTRAL];

/**
 * Writes or deletes `count` objects, and then gives the workloads new pods and the pods new Events. Each object has a
 * seed of its own, so that what Rouse has written in the meantime shifts as few choices as it can.
 */
export function changeObjects(random, count, context) {
  const { server } = context;
  for (let made = 0; made < count; made++) {
    const kind = random.pick(KINDS);
    const choices = new Choices(random.below(2 ** 32), context);
    const doomed = choices.oneIn(12) && server.get(kind, choices.namespace, choices.name);
    if (doomed) server.remove(kind, doomed);
    else server.put(kind, GENERATORS[kind](choices));
  }
  const seed = random.below(2 ** 32);
  const choicesFor = ({ kind, metadata }) =>
    new Choices(Bun.hash.xxHash32(`${kind}/${metadata.namespace}/${metadata.name}`, seed), context);
  for (const workload of [...server.all("Deployment"), ...server.all("StatefulSet")]) {
    const choices = choicesFor(workload);
    if (!choices.oneIn(4)) server.put("Pod", podOf(choices, workload));
  }
  for (const pod of server.all("Pod")) {
    const choices = choicesFor(pod);
    if (choices.oneIn(6)) server.remove("Pod", pod);
    else if (choices.oneIn(2)) server.put("Event", eventOf(choices, pod));
  }
  server.containerLog = new Choices(seed, context).oddText();
}
