import type { ObjectKey } from "../model/object.ts";
import { keyOf } from "../model/object.ts";
import type { Plan } from "../model/plan.ts";
import type { ListenerPort } from "../model/routing/listener.ts";
import type { Certificate, Route } from "../model/routing/route.ts";
import type { ServiceReport } from "../model/status/report.ts";
import type { RevisionKey, RevisionSpec } from "../model/workload/revision.ts";
import type { Effects } from "./effects.ts";
import { type Claim, mergeSpecs, RevisionClaims } from "./revision-claims.ts";

/** Marks a value whose setter threw, so that what is in effect is unknown. The next plan then always sets it again. */
const UNKNOWN = Symbol("unknown");
const NONE: never[] = [];

/** One object's claim on a revision. It has none while the revision's removal is still to be retried. */
interface Held {
  key: RevisionKey;
  claim?: Claim;
}

/** What one object has in effect. */
interface Applied {
  revisions: Held[];
  certificates: Certificate[] | typeof UNKNOWN;
  routes: Route[] | typeof UNKNOWN;
  ports: ListenerPort[] | typeof UNKNOWN;
}

/** Is told when applying a plan changes something that other plans may have read. */
export interface Consequences {
  /** The gateway has started or stopped running the revision. */
  revisionChanged(key: RevisionKey): void;
  conflictsChanged(source: ObjectKey): void;
  certificateChanged(host: string): void;
}

/** Applies plans to the running gateway, changing only what differs from the object's previous plan. */
export class LiveState {
  readonly #effects: Effects;
  readonly #consequences: Consequences;
  readonly #applied = new Map<ObjectKey, Applied>();
  readonly #claims = new Map<RevisionKey, RevisionClaims>();
  readonly #services = new Map<ObjectKey, ServiceReport>();

  constructor(effects: Effects, consequences: Consequences) {
    this.#effects = effects;
    this.#consequences = consequences;
  }

  services(): ServiceReport[] {
    return [...this.#services.values()];
  }

  service(key: ObjectKey): ServiceReport | undefined {
    return this.#services.get(key);
  }

  /**
   * If an effect throws, calling this again does what is left. Routes and revisions that are in effect already replace
   * their equals in `plan`, so that only one copy is kept.
   */
  apply(source: ObjectKey, plan: Plan): void {
    const { revisions, routes, certificates, ports, service } = plan;
    const asks = Boolean(revisions?.length || routes?.length || certificates?.length || ports?.length);
    if (asks || this.#applied.has(source)) this.#change(source, plan);
    if (!asks) this.#applied.delete(source);

    const last = this.#services.get(source);
    if (service) this.#services.set(source, service);
    else this.#services.delete(source);
    if (!Bun.deepEquals(last, service)) this.#effects.serviceChanged(source, service);
  }

  #change(source: ObjectKey, plan: Plan): void {
    const { revisions = NONE, routes = NONE, certificates = NONE, ports = NONE } = plan;
    const applied = this.#applied.get(source) ?? { revisions: NONE, certificates: NONE, routes: NONE, ports: NONE };
    this.#applied.set(source, applied);
    const named = Map.groupBy(revisions, ({ ref }) => keyOf(ref));
    const before = new Map(applied.revisions.map((held) => [held.key, held]));
    for (const [key, specs] of named) {
      const claims = this.#claims.getOrInsertComputed(key, () => new RevisionClaims(key));
      const held = before.get(key) ?? { key: claims.key, claim: undefined };
      if (!before.has(key)) applied.revisions = applied.revisions.concat(held);
      held.claim = claims.claim(source, mergeSpecs(specs) as RevisionSpec, held.claim);
      if (revisions.length === 1 && !specs[0]?.keptAwakeBy) plan.revisions = [held.claim.spec];
      this.#setRevision(claims);
    }

    if (!Bun.deepEquals(applied.certificates, certificates)) {
      const before = applied.certificates === UNKNOWN ? [] : applied.certificates;
      for (const { hosts } of [...before, ...certificates]) {
        for (const host of hosts) this.#consequences.certificateChanged(host);
      }
      applied.certificates = UNKNOWN;
      this.#effects.setCertificates(source, certificates);
    }
    applied.certificates = certificates;
    if (!Bun.deepEquals(applied.routes, routes)) {
      applied.routes = UNKNOWN;
      for (const other of this.#effects.setRoutes(source, routes)) this.#consequences.conflictsChanged(other);
      applied.routes = routes;
    } else if (routes.length > 0) plan.routes = applied.routes as Route[];
    if (!Bun.deepEquals(applied.ports, ports)) {
      applied.ports = UNKNOWN;
      this.#effects.setPorts(source, ports);
    }
    applied.ports = ports;

    for (const [key, held] of before) {
      if (named.has(key)) continue;
      const claims = this.#claims.get(key);
      claims?.release(source, held.claim);
      held.claim = undefined;
      if (claims) this.#setRevision(claims);
      applied.revisions = applied.revisions.filter((other) => other !== held);
    }
  }

  #setRevision(claims: RevisionClaims): void {
    const { key, inEffect: last } = claims;
    const merged = claims.merged();
    if (!Bun.deepEquals(last, merged)) {
      claims.inEffect = "unknown";
      this.#effects.setRevision(key, merged);
      claims.inEffect = merged;
    }
    if (!merged) this.#claims.delete(key);
    if (last === "unknown" || last?.uid !== merged?.uid) this.#consequences.revisionChanged(key);
  }
}
