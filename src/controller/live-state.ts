import type { ListenerPort } from "../model/listener.ts";
import type { ObjectKey } from "../model/object.ts";
import { keyOf } from "../model/object.ts";
import type { Plan } from "../model/plan.ts";
import type { ServiceReport } from "../model/report.ts";
import type { RevisionKey, RevisionPort, RevisionSpec } from "../model/revision.ts";
import type { Certificate, Route } from "../model/route.ts";
import type { Effects } from "./effects.ts";

/** Marks a value whose setter threw, so that what is in effect is unknown. The next plan then always sets it again. */
const UNKNOWN = Symbol("unknown");

interface Claims {
  bySource: Map<ObjectKey, RevisionSpec>;
  merged: RevisionSpec | undefined | typeof UNKNOWN;
}

/** What one object has in effect. */
interface Applied {
  revisions: Set<RevisionKey>;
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
  readonly #claims = new Map<RevisionKey, Claims>();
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

  /** If an effect throws, calling this again does what is left. */
  apply(source: ObjectKey, { revisions = [], routes = [], certificates = [], ports = [], service }: Plan): void {
    const applied = this.#applied.get(source) ?? { revisions: new Set(), certificates: [], routes: [], ports: [] };
    this.#applied.set(source, applied);
    const named = Map.groupBy(revisions, ({ ref }) => keyOf(ref));
    for (const [key, specs] of named) {
      applied.revisions.add(key);
      this.#claim(key, source, merge(specs));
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
    }
    applied.routes = routes;
    if (!Bun.deepEquals(applied.ports, ports)) {
      applied.ports = UNKNOWN;
      this.#effects.setPorts(source, ports);
    }
    applied.ports = ports;

    for (const key of applied.revisions) {
      if (named.has(key)) continue;
      this.#claim(key, source, undefined);
      applied.revisions.delete(key);
    }
    if (named.size + certificates.length + routes.length + ports.length === 0) this.#applied.delete(source);

    if (Bun.deepEquals(this.#services.get(source), service)) return;
    if (service) this.#services.set(source, service);
    else this.#services.delete(source);
    this.#effects.serviceChanged(source, service);
  }

  #claim(key: RevisionKey, source: ObjectKey, spec: RevisionSpec | undefined): void {
    const claims: Claims = this.#claims.get(key) ?? { bySource: new Map(), merged: undefined };
    const last = claims.merged;
    if (spec && last !== UNKNOWN && Bun.deepEquals(claims.bySource.get(source), spec)) return;
    this.#claims.set(key, claims);
    // Several objects may name one revision. The newest spec is merged last and wins, as the others may be outdated.
    claims.bySource.delete(source);
    if (spec) claims.bySource.set(source, spec);
    const merged = merge(claims.bySource.values());
    if (!Bun.deepEquals(last, merged)) {
      claims.merged = UNKNOWN;
      this.#effects.setRevision(key, merged);
    }
    claims.merged = merged;
    if (!merged) this.#claims.delete(key);
    if (last === UNKNOWN || last?.uid !== merged?.uid) this.#consequences.revisionChanged(key);
  }
}

/** Takes the oldest first, and gives nothing for none. A shared dependency may have thousands, so this is one pass. */
function merge(specs: Iterable<RevisionSpec>): RevisionSpec | undefined {
  const ports = new Map<string, RevisionPort>();
  const links: Partial<RevisionSpec> = {};
  let routed = false;
  let newest: RevisionSpec | undefined;
  for (newest of specs) {
    routed ||= newest.routed;
    for (const port of newest.ports) ports.set(port.name, port);
    // Only the plan of a dependent or a front sets these, so other plans must not erase them.
    if (newest.serviceAddress) links.serviceAddress = newest.serviceAddress;
    if (newest.keptAwakeBy) links.keptAwakeBy = newest.keptAwakeBy;
    if (newest.bypassedBy) links.bypassedBy = newest.bypassedBy;
  }
  return (
    newest && { ...newest, ...links, routed, ports: [...ports.values()].sort((a, b) => (a.name < b.name ? -1 : 1)) }
  );
}
