import type { View } from "../../../../model/plan.ts";
import type { Side } from "../../../../model/routing/canary.ts";
import type { Route, Target } from "../../../../model/routing/route.ts";
import type { Backends } from "../../../backends/backends.ts";
import { ownPolicy } from "../../../policy/own-policy.ts";
import type { PolicyReading } from "../../../policy/reading.ts";
import { type Ingress, type IngressBackend, referenceOf } from "../../objects.ts";
import { NginxReader } from "../reader.ts";
import { backendsOf, canaryOf, type Place } from "./pairing.ts";
import { type CanarySettings, canarySettings } from "./settings.ts";

interface CanaryReading extends CanarySettings {
  own: PolicyReading;
  backendAt: Map<Place, IngressBackend>;
}

/** The canaries of one main Ingress. Each is read once, however many paths it has. */
export class Canaries {
  readonly #main: Ingress;
  readonly #view: View;
  readonly #backends: Backends;
  readonly #readings = new Map<Ingress, CanaryReading>();

  /** `backends` are the main Ingress's, so a canary is reached by the same protocol. */
  constructor(main: Ingress, view: View, backends: Backends) {
    this.#main = main;
    this.#view = view;
    this.#backends = backends;
  }

  /** Gives a share of the route to its canary, if it has one. Both sides are one route, so they have the same guards. */
  split(route: Route, place: Place): Route {
    const ingress = this.#view.settings.ingressNginx ? canaryOf(this.#main, place, route.host, this.#view) : undefined;
    if (ingress === undefined) return route;
    const { percent, canary, own, backendAt } = this.#read(ingress);
    const reference = referenceOf(ingress.metadata.namespace ?? "", backendAt.get(place) as IngressBackend);
    // Such a canary gets no requests. Its own plan says why, so that the main Ingress is not blamed.
    if (!this.#backends.resolves(reference)) return route;

    const resolved: Target[] = own.refusal ? [{ weight: 1 }] : this.#backends.resolve(reference, 1);
    const targets = resolved.map((target) =>
      own.policy?.guards ? { ...target, guards: [...own.policy.guards, ...(target.guards ?? [])] } : target,
    );
    return {
      ...route,
      policy: { ...route.policy, canary },
      targets: [...onSide("main", route.targets, 100 - percent), ...onSide("canary", targets, percent)],
    };
  }

  #read(ingress: Ingress): CanaryReading {
    return this.#readings.getOrInsertComputed(ingress, () => ({
      ...canarySettings(new NginxReader(ingress, this.#view)),
      own: ownPolicy("Ingress", ingress, this.#view),
      backendAt: new Map(backendsOf(ingress).map(({ place, backend }) => [place, backend])),
    }));
  }
}

function onSide(name: Side, targets: Target[], percent: number): Target[] {
  return targets.map((target) => ({
    ...target,
    weight: target.weight * percent,
    side: { name, weight: target.weight },
  }));
}
