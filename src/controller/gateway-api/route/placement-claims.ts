import type { Problem } from "../../../model/condition.ts";
import { namespacedName } from "../../../model/object.ts";
import type { ClientValidation } from "../../../model/routing/client-validation.ts";
import type { Placement } from "./placements.ts";
import type { GatewayRules } from "./rules-by-gateway.ts";

interface Claim {
  group: GatewayRules;
  placement: Placement;
}

/**
 * Gateways that share Service `rouse` may give a route the same host and entrance, and nothing then tells which of them a
 * request was meant for. The Gateway that is strictest about clients' certificates serves it, or else the first.
 */
export class PlacementClaims {
  readonly problems: Problem[] = [];
  readonly #holders = new Map<string, GatewayRules>();
  readonly #validations = new Map<string, ClientValidation | undefined>();

  /** Returns what is left of these placements, in order of precedence. */
  claim(wanted: Claim[]): Claim[] {
    const ordered = wanted.toSorted((a, b) => strictness(b.placement) - strictness(a.placement));
    return ordered.flatMap(({ group, placement }) => {
      this.#compareValidations(placement);
      const entrances = placement.entrances.filter((entrance) => {
        const holder = this.#holders.getOrInsert(JSON.stringify([placement.host, placement.scope, entrance]), group);
        if (holder !== group) this.#report(placement.host, holder, group);
        return holder === group;
      });
      return entrances.length > 0 ? { group, placement: { ...placement, entrances } } : [];
    });
  }

  #compareValidations({ host, entrances, guards }: Placement): void {
    const own = guards?.clientValidation;
    for (const entrance of entrances) {
      const first = this.#validations.getOrInsert(`${host} ${entrance}`, own);
      if (first === undefined || (first.caDigest === own?.caDigest && first.optional === own.optional)) continue;
      const message = `Several listeners serve ${host || "any host"} at one address, so tls.frontend of Gateway ${first.gateway} holds for them all. Give the listeners different hostnames.`;
      this.problems.push({ reason: "SettingIgnored", message });
    }
  }

  #report(host: string, holder: GatewayRules, loser: GatewayRules): void {
    const message = `Requests for ${host || "any host"} through ${titleOf(loser)} cannot be told from those through ${titleOf(holder)}, so they reach their backends as those do. Give the Gateways different hostnames or the same tls.backend.`;
    this.problems.push({ reason: "SettingIgnored", message });
  }
}

function strictness({ guards, entrances }: Placement): number {
  if (guards?.clientValidation === undefined) return 0;
  // A cluster-local host has no TLS, so an HTTPS listener must not take it from an HTTP one.
  if (entrances.includes("internal")) return -1;
  return guards.clientValidation.optional ? 1 : 2;
}

function titleOf({ parents }: GatewayRules): string {
  return `Gateway ${[...new Set(parents.map(({ served }) => namespacedName(served.gateway)))].join(" or ")}`;
}
