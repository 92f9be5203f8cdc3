import { hash } from "node:crypto";
import type { Ip } from "../../../model/addresses/address-ranges.ts";
import type { Guards } from "../../../model/routing/guards.ts";
import type { Filter } from "../filter.ts";
import type { FilterContext } from "../filter-context.ts";
import { sharedRanges } from "./shared-ranges.ts";

/** Limits the rate of each client's requests, and how many it has open. */
export function clientLimits({ source, limits }: Guards, { clientCounts, clock }: FilterContext): Filter | undefined {
  if (limits === undefined) return undefined;
  const { openRequests, status } = limits;
  const exempt = limits.exempt && sharedRanges(limits.exempt);
  const owner = shortKey([source.kind, source.namespace, source.name]);
  // An Ingress may have limits in Rouse's annotations and in those of ingress-nginx, and a request meets both. Only the
  // latter limit open requests, and a held request keeps its place among those even if the limits are edited.
  const name = openRequests === undefined ? shortKey([owner, limits]) : owner;
  const rates = limits.rates.map((rate) => ({ rate, prefix: shortKey([owner, status, rate]) }));
  return {
    onRequest(request) {
      const ip = request.client.ipOf(request.address);
      // A held request that moves meets its guards again, and must not be counted twice.
      if ((ip !== undefined && exempt?.hasIp(ip)) || request.holds(name)) return undefined;
      const client = clientKey(ip);
      const counts = rates.map(({ rate, prefix }) => ({ key: prefix + client, rate }));
      const earlyMs = clientCounts.take(counts, clock.nowMs());
      if (earlyMs > 0) {
        const retryAfter = String(Math.ceil(earlyMs / 1000));
        return { kind: "refuse", cause: "rate-limit", status, headers: [["Retry-After", retryAfter]] };
      }
      if (openRequests === undefined) return request.hold(name);
      if (!clientCounts.open(owner + client, openRequests))
        return { kind: "refuse", cause: "client-open-limit", status };
      return request.hold(name, () => clientCounts.close(owner + client));
    },
  };
}

/** One IPv6 host commonly has a whole /64 to choose its address from, so that counts as one client. */
export function clientKey(ip: Ip | undefined): string {
  return ip === undefined ? "" : (ip < 0n ? ip : ip >> 64n).toString(16);
}

/** The key of each client's count includes this, and an object's name may be long, so it is hashed. */
function shortKey(parts: unknown[]): string {
  return `${hash("sha256", JSON.stringify(parts), "base64url").slice(0, 16)} `;
}
