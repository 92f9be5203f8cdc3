import type { ObjectKey } from "../model/object.ts";
import { keyOf } from "../model/object.ts";
import type { Plan } from "../model/plan.ts";
import type { ServiceReport } from "../model/report.ts";
import type { RevisionKey, RevisionSpec } from "../model/revision.ts";
import type { Effects } from "./effects.ts";

interface Claims {
  bySource: Map<ObjectKey, RevisionSpec>;
  merged?: RevisionSpec;
}

/** What a change of plan altered that other plans may have read. */
export interface Consequences {
  /** Revisions that began or ceased to be supervised. */
  revisions: RevisionKey[];
  /** Sources whose conflicts changed. */
  conflicts: ObjectKey[];
}

/** Puts the difference between an object's last plan and its next into effect. */
export class LiveState {
  readonly #effects: Effects;
  readonly #claims = new Map<RevisionKey, Claims>();
  readonly #services = new Map<ObjectKey, ServiceReport>();

  constructor(effects: Effects) {
    this.#effects = effects;
  }

  services(): ServiceReport[] {
    return [...this.#services.values()];
  }

  apply(source: ObjectKey, last: Plan, next: Plan): Consequences {
    const revisions: RevisionKey[] = [];
    const named = new Map<RevisionKey, RevisionSpec>();
    for (const spec of next.revisions ?? []) {
      const key = keyOf(spec.ref);
      const earlier = named.get(key);
      named.set(key, earlier ? merge(earlier, spec) : spec);
    }
    for (const [key, spec] of named) {
      if (this.#claim(key, source, spec)) revisions.push(key);
    }

    const { routes = [], certificates = [], service } = next;
    if (!Bun.deepEquals(last.certificates ?? [], certificates)) this.#effects.setCertificates(source, certificates);
    const conflicts = Bun.deepEquals(last.routes ?? [], routes) ? [] : [...this.#effects.setRoutes(source, routes)];

    for (const spec of last.revisions ?? []) {
      const key = keyOf(spec.ref);
      if (!named.has(key) && this.#claim(key, source, undefined)) revisions.push(key);
    }

    if (!Bun.deepEquals(last.service, service)) {
      if (service) this.#services.set(source, service);
      else this.#services.delete(source);
      this.#effects.serviceChanged(source, service);
    }
    return { revisions, conflicts };
  }

  /** Returns whether the revision appeared or went. */
  #claim(key: RevisionKey, source: ObjectKey, spec: RevisionSpec | undefined): boolean {
    const claims: Claims = this.#claims.get(key) ?? { bySource: new Map() };
    const last = claims.merged;
    // The newest claim goes last and so wins: the others may not have been planned again yet.
    claims.bySource.delete(source);
    if (spec) claims.bySource.set(source, spec);
    const merged = claims.bySource.size > 0 ? [...claims.bySource.values()].reduce(merge) : undefined;
    claims.merged = merged;
    if (merged) this.#claims.set(key, claims);
    else this.#claims.delete(key);
    if (!Bun.deepEquals(last, merged)) this.#effects.setRevision(key, merged);
    return last?.uid !== merged?.uid;
  }
}

function merge(older: RevisionSpec, newer: RevisionSpec): RevisionSpec {
  const ports = new Map([...older.ports, ...newer.ports].map((port) => [port.name, port]));
  return {
    ...newer,
    routed: older.routed || newer.routed,
    ports: [...ports.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
  };
}
