// How the installations on one cluster divide what has no class. Each says what it serves and uses, and all apply the
// same rule to that, so they agree without asking each other: the oldest comes first.
import type { OtherInstallations, OtherUse } from "../../../model/installations.ts";
import { keyOf, type ObjectKey } from "../../../model/object.ts";

/** In a list of namespaces, it stands for all of them. */
export const ALL_NAMESPACES = "*";

/** What an installation tells the others. */
export interface Installation {
  /** Where its gateway runs, which is also its name. */
  namespace: string;
  /** When it first ran, by the API server's clock. Infinity if it has yet to. */
  sinceMs: number;
  namespaces: readonly string[];
  /** `KNATIVE`, `FRONTS`, `UNROUTED` and the names of its controllers. */
  serves: readonly string[];
  /** The namespaces for which `workloads` is complete: those that it knows another installation to serve too. */
  listed: readonly string[];
  /** The `workloadDigest` of each Deployment and StatefulSet there that it would scale if it were alone. */
  workloads: ReadonlySet<string>;
  /** It has no leader, and so scales nothing. Its pods may still be sending requests. */
  down?: boolean;
}

export type Precedence = Pick<OtherInstallations, "serving" | "using">;

export function precedenceAmong(self: Installation, others: readonly Installation[]): Precedence {
  const oldestFirst = others.toSorted((one, other) => (isOlder(one, other) ? -1 : 1));
  const within = (namespace: string): Installation[] =>
    oldestFirst.filter(({ namespaces }) => covers(namespaces, namespace));
  return {
    // An installation that is down keeps what it serves, or its private services would appear behind another's balancer.
    serving(responsibility, namespace) {
      const serves = ({ serves }: Installation): boolean => serves.includes(responsibility);
      const first = within(namespace).find(serves);
      return first && (isOlder(first, self) || !serves(self)) ? first.namespace : undefined;
    },
    using(workload) {
      const uses = within(workload.namespace).flatMap((other): OtherUse | [] => {
        const known = covers(other.listed, workload.namespace);
        const mayUse = known ? other.workloads.has(workloadDigest(keyOf(workload))) : !other.down;
        return mayUse ? { installation: other.namespace, scales: !other.down && isOlder(other, self), known } : [];
      });
      return uses.find(({ scales }) => scales) ?? uses.find(({ known }) => known) ?? uses[0];
    },
  };
}

/** Short enough that an annotation has room for 20,000. Installations of different releases compare these. */
export function workloadDigest(workload: ObjectKey): string {
  return Bun.hash.xxHash64(workload).toString(36).slice(-10);
}

export function covers(namespaces: readonly string[], namespace: string): boolean {
  return namespaces.includes(ALL_NAMESPACES) || namespaces.includes(namespace);
}

export function commonNamespaces(one: Installation, other: Installation): readonly string[] {
  if (one.namespaces.includes(ALL_NAMESPACES)) return other.namespaces;
  return one.namespaces.filter((namespace) => covers(other.namespaces, namespace));
}

function isOlder(one: Installation, other: Installation): boolean {
  return one.sinceMs === other.sinceMs ? one.namespace < other.namespace : one.sinceMs < other.sinceMs;
}
