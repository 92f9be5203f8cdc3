import type { ObjectKey } from "../model/object.ts";
import type { RevisionKey, RevisionPort, RevisionSpec } from "../model/workload/revision.ts";

/** A spec, and how many objects ask for exactly that. */
export interface Claim {
  readonly spec: RevisionSpec;
  sources: number;
}

/**
 * What the objects that name one revision ask of it. Thousands may name a dependency that they share, so equal specs
 * are counted and not merged one by one.
 */
export class RevisionClaims {
  /** The one that was made or joined last comes last. */
  #claims: Claim[] = [];
  /** Each dependent that keeps the revision awake gives its own name, which would make every spec different. */
  #keptAwakeBy: Map<ObjectKey, string> | undefined;
  /** What the gateway has been given. It is "unknown" if that threw, and the next plan then always sets it again. */
  inEffect: RevisionSpec | undefined | "unknown";

  constructor(readonly key: RevisionKey) {}

  /** Replaces `held`, the claim that this object had. */
  claim(source: ObjectKey, wanted: RevisionSpec, held: Claim | undefined): Claim {
    const { keptAwakeBy } = wanted;
    const spec = keptAwakeBy ? { ...wanted, keptAwakeBy: undefined } : wanted;
    const claim = this.#claims.find((other) => Bun.deepEquals(other.spec, spec)) ?? { spec, sources: 0 };
    if (claim !== held) {
      this.release(source, held);
      claim.sources++;
      // The newest spec is merged last and wins, as the others may be outdated.
      this.#claims = this.#claims.filter((other) => other !== claim).concat(claim);
    }
    if (keptAwakeBy) this.#keptAwakeBy = (this.#keptAwakeBy ?? new Map()).set(source, keptAwakeBy);
    else this.#keptAwakeBy?.delete(source);
    return claim;
  }

  release(source: ObjectKey, held: Claim | undefined): void {
    this.#keptAwakeBy?.delete(source);
    if (held && --held.sources === 0) this.#claims = this.#claims.filter((other) => other !== held);
  }

  /** Absent once no object names the revision. */
  merged(): RevisionSpec | undefined {
    const spec = mergeSpecs(this.#claims.map((claim) => claim.spec));
    const keptAwakeBy = this.#keptAwakeBy?.values().next().value;
    return spec && keptAwakeBy ? { ...spec, keptAwakeBy } : spec;
  }
}

/** Takes the oldest first, and gives nothing for none. */
export function mergeSpecs(specs: readonly RevisionSpec[]): RevisionSpec | undefined {
  const newest = specs.at(-1);
  if (!newest || (specs.length === 1 && newest.ports.length <= 1)) return newest;
  const ports = new Map<string, RevisionPort>();
  const links: Partial<RevisionSpec> = {};
  for (const spec of specs) {
    for (const port of spec.ports) ports.set(port.name, port);
    // Only the plan of a dependent or a front sets these, so other plans must not erase them.
    if (spec.serviceAddress) links.serviceAddress = spec.serviceAddress;
    if (spec.keptAwakeBy) links.keptAwakeBy = spec.keptAwakeBy;
    if (spec.bypassedBy) links.bypassedBy = spec.bypassedBy;
  }
  const routed = specs.some((spec) => spec.routed);
  return { ...newest, ...links, routed, ports: [...ports.values()].sort((a, b) => (a.name < b.name ? -1 : 1)) };
}
