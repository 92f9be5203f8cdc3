import { ANNOTATIONS } from "../../manifest/names.ts";
import { isRouseManager, ownClass } from "../../manifest/own-class.ts";
import type { Problem } from "../../model/condition.ts";
import { createdAtMs, isWorkloadKind } from "../../model/object.ts";
import type { Index, View } from "../../model/plan.ts";
import type { Write } from "../../model/platform.ts";
import type { RevisionSpec } from "../../model/workload/revision.ts";
import type { LoadBalancerAddress } from "../core/objects.ts";
import { ownAddresses } from "../core/own-service.ts";
import { statusIsOurs, statusWriters, statusWrites } from "../status.ts";
import { hasOwnClass, writtenClass } from "./class.ts";
import type { Ingress } from "./objects.ts";

/** Long enough for ingress-nginx, which writes the status of all its Ingresses once a minute. */
const NGINX_ROUND_MS = 90_000;

const WRITTEN_BY_OTHERS: Index<Ingress> = {
  kind: "Ingress",
  keys: (ingress) => {
    const writers = statusWriters(ingress);
    const byRouse = writers.length > 0 && writers.every(({ manager }) => isRouseManager(manager));
    return hasAddress(ingress) && !byRouse ? [writtenClass(ingress) ?? ""] : [];
  },
};

interface StatusPlan {
  writes?: Write[];
  problem?: Problem;
  againAtMs?: number;
}

/**
 * The status of a served Ingress, which DNS follows. In the classes of ingress-nginx, Rouse replaces another's address
 * only when it is told to, and gives way if it is then overwritten.
 */
export function ingressStatus(ingress: Ingress, view: View): StatusPlan {
  const addresses = ownAddresses(view);
  const writes = publish(ingress, addresses);
  if (hasOwnClass(ingress, view)) return { writes };
  // While the gateway has no address, the old one is better than none.
  if (addresses.length === 0 || writes.length === 0) return {};
  const sinceMs = view.settings.ingressNginxStatusSinceMs;
  if (sinceMs !== undefined) {
    const rival = statusWriterSince(ingress, sinceMs, view);
    if (rival === undefined) return { writes };
    const message = `${rival} still writes this Ingress's status, so Rouse leaves it. Give ingress-nginx --update-status=false, then restart Rouse.`;
    return { problem: { reason: "StatusConflict", message } };
  }
  if (hasAddress(ingress)) return statusIsOurs(ingress, view) ? { writes } : {};
  // Where ingress-nginx seems to be at work, it goes first, so that a new host's DNS does not move and move back.
  const dueMs = createdAtMs(ingress) + NGINX_ROUND_MS;
  const waits = view.nowMs < dueMs && view.find(WRITTEN_BY_OTHERS, writtenClass(ingress) ?? "").length > 0;
  return waits ? { againAtMs: dueMs } : { writes };
}

export function hasAddress({ status }: Ingress): boolean {
  return Boolean(status?.loadBalancer?.ingress?.length);
}

/** Warns of each workload that may sleep while the status still sends clients to ingress-nginx, which cannot wake it. */
export function bypassProblems(ingress: Ingress, revisions: readonly RevisionSpec[], view: View): Problem[] {
  const named = ingress.status?.loadBalancer?.ingress ?? [];
  const sleepers = revisions.filter((it) => isWorkloadKind(it.ref.kind) && !it.scaling.minScale);
  if (sleepers.length === 0 || named.length === 0 || hasOwnClass(ingress, view)) return [];
  if (Bun.deepEquals(named, ownAddresses(view))) return [];
  return sleepers.map(({ ref }) => ({
    reason: "Bypassed",
    message: `${ref.kind} ${ref.name} may be put to sleep, but this Ingress's status names another address, whose requests do not wake it. Remove ${ANNOTATIONS.scale} until traffic has moved to Rouse.`,
  }));
}

export function publish(ingress: Ingress, addresses: LoadBalancerAddress[]): Write[] {
  if (Bun.deepEquals(ingress.status?.loadBalancer?.ingress ?? [], addresses)) return [];
  return statusWrites("Ingress", ingress, { loadBalancer: addresses.length > 0 ? { ingress: addresses } : {} });
}

/** Who else has written an address since `sinceMs`. Clearing the status, as the last pod of ingress-nginx does, is no claim. */
function statusWriterSince(ingress: Ingress, sinceMs: number, view: View): string | undefined {
  if (!hasAddress(ingress)) return undefined;
  // The API server records these times in whole seconds.
  const fromMs = sinceMs - (sinceMs % 1_000);
  return statusWriters(ingress).find(
    ({ manager, time = "" }) => manager !== ownClass(view).fieldManager && Date.parse(time) >= fromMs,
  )?.manager;
}
