import type { Ingress } from "../../controller/ingress/objects.ts";
import { type ApiObject, KINDS, type Kind } from "../../model/object.ts";
import { FALLBACKS } from "../../platform/kubernetes/state/cluster-state.ts";
import type { RawObject } from "../../platform/kubernetes/state/slim.ts";
import { type Cluster, nameOf, type Step } from "./cluster.ts";
import type { Target } from "./installation.ts";

/** Several controllers share the status of these kinds, each with entries of its own in one list. */
const SHARED_LISTS = { HTTPRoute: "parents", GRPCRoute: "parents", BackendTLSPolicy: "ancestors" };

type Shared = ApiObject<unknown, Record<string, { controllerName?: string }[] | undefined>>;

/** Takes the gateway's address and verdicts out of statuses, since DNS and certificates follow those. */
export async function statusSteps(cluster: Cluster, target: Target): Promise<Step[]> {
  const steps: Step[] = [];
  const clear = async <T extends RawObject>(kind: Kind, cleared: (object: T) => object | false): Promise<void> => {
    for (const resource of [KINDS[kind], FALLBACKS[kind] ?? []].flat()) {
      const objects = await cluster.list<T>(resource, target.own.namespaces);
      for (const object of objects) {
        const status = cleared(object);
        const body = { metadata: { resourceVersion: object.metadata.resourceVersion }, status };
        const run = (): Promise<unknown> => cluster.patch(resource, object, body, "status");
        if (status) steps.push({ text: `clear its part of the status of ${nameOf(kind, object)}`, run });
      }
      if (objects.length > 0) return;
    }
  };
  const wroteStatus = ({ metadata }: RawObject): boolean =>
    target.wrote(metadata, metadata.managedFields?.filter(({ subresource }) => subresource === "status") ?? []);

  await clear<RawObject & Ingress>("Ingress", (ingress) =>
    ingress.status?.loadBalancer?.ingress?.length && wroteStatus(ingress) ? { loadBalancer: null } : false,
  );
  // The API server puts back the conditions that a new object has, which say that it waits for a controller.
  const unserved = { conditions: null, listeners: null };
  const hasListeners = (object: RawObject): boolean => "listeners" in Object(object.status) && wroteStatus(object);
  await clear("Gateway", (it) => hasListeners(it) && { ...unserved, addresses: null, attachedListenerSets: null });
  await clear("ListenerSet", (it) => hasListeners(it) && unserved);
  for (const [kind, list] of Object.entries(SHARED_LISTS)) {
    await clear<Shared>(kind as Kind, ({ metadata, status }) => {
      const entries = status?.[list] ?? [];
      const others = entries.filter(({ controllerName }) => controllerName !== target.own.controllerName);
      return others.length < entries.length && !target.sharesClassIn(metadata) && { [list]: others };
    });
  }
  return steps;
}
