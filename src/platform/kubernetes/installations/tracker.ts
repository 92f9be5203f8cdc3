import type { OtherInstallations, OtherUse } from "../../../model/installations.ts";
import { keyOf, type Labels, type ObjectKey, type ObjectRef } from "../../../model/object.ts";
import { gatewayRoleName, RENEWAL_MS } from "../names.ts";
import {
  DOWN_AFTER_MS,
  describeInstallation,
  firstRanAtMs,
  INSTALLATION,
  type InstallationLease,
  readInstallation,
  seemsDown,
} from "./lease.ts";
import {
  commonNamespaces,
  covers,
  type Installation,
  type Precedence,
  precedenceAmong,
  workloadDigest,
} from "./precedence.ts";

/** A leader makes its Lease again if it is deleted, so its installation is forgotten only after this long. */
const FORGET_AFTER_MS = 10_000;
/** An installation that can see this one lists its workloads within a renewal or two. */
const LIST_PATIENCE_MS = 30_000;

type OwnScope = Pick<Installation, "namespace" | "namespaces" | "serves">;

interface Entry {
  text: string | undefined;
  installation: Installation;
  /** How long its Lease has been unchanged, or gone. */
  quietMs: number;
  deleted?: boolean;
}

/**
 * The other installations that serve any of this one's namespaces. Time counts only while this installation's own
 * Lease is being renewed, which the same watch shows. So an outage of the API server makes no other one seem down.
 */
export class InstallationTracker implements OtherInstallations {
  /** What `serving` and `using` answer may have changed, for the objects that `affects` accepts. */
  changed: (affects: (key: ObjectKey) => boolean) => void = () => {};
  /** Called when installations have long failed to list their workloads, which holds up scaling. */
  stalled: (installations: string[]) => void = () => {};
  none = false;
  #self: Installation;
  readonly #entries = new Map<string, Entry>();
  readonly #roles = new Set<string>();
  #others: Installation[] = [];
  #answers: Precedence | undefined;
  /** The namespaces that another installation serves too. */
  #common: string[] = [];
  #renewedAtMs = 0;
  #ownText: string | undefined;
  /** How long some other installation has gone without listing its workloads. */
  #awaitedMs = 0;

  constructor(scope: OwnScope) {
    this.#self = { ...scope, sinceMs: Number.POSITIVE_INFINITY, listed: [], workloads: new Set() };
  }

  get names(): string[] {
    return this.#others.map(({ namespace }) => namespace);
  }

  serving(responsibility: string, namespace: string): string | undefined {
    return this.#answers?.serving(responsibility, namespace);
  }

  using(workload: ObjectRef): OtherUse | undefined {
    return this.#answers?.using(workload);
  }

  /** Whether another installation serves this namespace too. */
  shares(namespace: string): boolean {
    return covers(this.#common, namespace);
  }

  /** The annotations for this installation's Lease. `used` is called only if it shares a namespace. */
  describe(used: () => readonly ObjectRef[]): Labels {
    const shared = this.#common.length > 0 ? used().filter(({ namespace }) => this.shares(namespace)) : [];
    const workloads = new Set(shared.map((ref) => workloadDigest(keyOf(ref))));
    return describeInstallation({ ...this.#self, listed: this.#common, workloads });
  }

  leaseChanged(lease: InstallationLease, wallMs: number): void {
    const { namespace = "", annotations } = lease.metadata;
    if (namespace === this.#self.namespace) {
      this.#renewed(lease, wallMs);
      return;
    }
    const last = this.#entries.get(namespace);
    const text = annotations?.[INSTALLATION];
    const installation = last && last.text === text ? last.installation : readInstallation(lease);
    const quietMs = !last && seemsDown(lease, wallMs) ? DOWN_AFTER_MS : 0;
    if (installation) this.#entries.set(namespace, { text, installation, quietMs });
    else this.#entries.delete(namespace);
    this.#update();
  }

  leaseRemoved(namespace: string): void {
    const entry = this.#entries.get(namespace);
    if (entry) this.#entries.set(namespace, { ...entry, deleted: true, quietMs: 0 });
  }

  roleChanged(name: string, exists: boolean): void {
    if (exists) this.#roles.add(name);
    else this.#roles.delete(name);
    const gateways = [...this.#roles].filter((role) => role.endsWith(gatewayRoleName("")));
    const wasAlone = this.none;
    this.none = gateways.length === 1 && gateways[0] === gatewayRoleName(this.#self.namespace);
    this.#update();
    if (this.none && !wasAlone) this.changed(() => true);
  }

  #renewed(own: InstallationLease, wallMs: number): void {
    // The leader also renews early, whenever it begins to use a workload.
    const passedMs = Math.max(0, Math.min(RENEWAL_MS, wallMs - this.#renewedAtMs));
    this.#renewedAtMs = wallMs;
    for (const [namespace, entry] of this.#entries) {
      entry.quietMs += passedMs;
      if (entry.deleted && entry.quietMs >= FORGET_AFTER_MS) this.#entries.delete(namespace);
    }
    // The description can be 200 kB long, and most renewals leave it as it is.
    const text = own.metadata.annotations?.[INSTALLATION];
    const unchanged = text !== undefined && text === this.#ownText;
    const sinceMs = unchanged ? this.#self.sinceMs : (readInstallation(own)?.sinceMs ?? firstRanAtMs(own));
    const moved = sinceMs !== this.#self.sinceMs;
    this.#ownText = text;
    this.#self = { ...this.#self, sinceMs };
    this.#update(moved);
    this.#awaitLists(passedMs);
  }

  #awaitLists(passedMs: number): void {
    const hasListed = (other: Installation): boolean =>
      commonNamespaces(this.#self, other).every((namespace) => covers(other.listed, namespace));
    const awaited = this.#others.filter((other) => !other.down && !hasListed(other));
    const told = this.#awaitedMs >= LIST_PATIENCE_MS;
    this.#awaitedMs = awaited.length > 0 ? this.#awaitedMs + passedMs : 0;
    if (!told && this.#awaitedMs >= LIST_PATIENCE_MS) this.stalled(awaited.map(({ namespace }) => namespace));
  }

  /** `moved` says that this installation's own age has changed, and with it perhaps its place in the order. */
  #update(moved = false): void {
    const self = this.#self;
    const before = this.#others;
    const others = [...this.#entries.values()]
      .map(({ installation, quietMs }) => ({ ...installation, down: quietMs >= DOWN_AFTER_MS }))
      .filter((other) => this.#roles.has(gatewayRoleName(other.namespace)) && commonNamespaces(self, other).length > 0);
    if (before.length + others.length === 0) return;
    this.#others = others;
    this.#answers = others.length > 0 ? precedenceAmong(self, others) : undefined;
    this.#common = [...new Set(others.flatMap((other) => commonNamespaces(self, other)))].sort();

    const withoutWorkloads = (list: Installation[]): object => list.map(({ workloads: _, ...rest }) => rest);
    if (moved || !Bun.deepEquals(withoutWorkloads(before), withoutWorkloads(others))) {
      this.changed(() => true);
      return;
    }
    const digests = new Set(
      others.flatMap(({ workloads }, position) => {
        const earlier = before[position]?.workloads ?? workloads;
        return earlier === workloads ? [] : [...workloads.symmetricDifference(earlier)];
      }),
    );
    if (digests.size > 0) this.changed((key) => digests.has(workloadDigest(key)));
  }
}
