import type { Cancel } from "../model/clock.ts";
import type { Labels } from "../model/object.ts";
import { followInstallations } from "../platform/kubernetes/installations/follow.ts";
import type { InstallationTracker } from "../platform/kubernetes/installations/tracker.ts";
import type { KubernetesPlatform } from "../platform/kubernetes/platform.ts";
import type { Gateway } from "./gateway.ts";

/** Changes that come together share one write of the Lease. */
const GATHER_MS = 50;
const STALLED =
  "scaling waits for another installation to list its workloads; upgrade its image and its ClusterRole, or narrow --namespaces";

/** Wires a replica to the other installations: it acts on what their Leases say, and describes itself in its own. */
export class Coexistence {
  readonly #platform: KubernetesPlatform;
  readonly #tracker: InstallationTracker;
  readonly #renewLease: () => void;
  #gateway: Gateway | undefined;
  #stopFollowing: (() => void) | undefined;
  #cancelRenewal: Cancel | undefined;

  constructor(platform: KubernetesPlatform, tracker: InstallationTracker, renewLease: () => void) {
    this.#platform = platform;
    this.#tracker = tracker;
    this.#renewLease = renewLease;
  }

  /** Call before anything is planned. Resolves once the other installations are known. */
  async start(gateway: Gateway): Promise<void> {
    const { api, faults, restorer } = this.#platform;
    const tracker = this.#tracker;
    let logged = "";
    this.#gateway = gateway;
    restorer.others = tracker;
    tracker.changed = (affects) => {
      gateway.othersChanged(affects);
      restorer.othersChanged();
      this.#renewSoon();
      const installations = tracker.names.join(",");
      if (installations !== logged) api.logger.info("other installations in its namespaces", { installations });
      logged = installations;
    };
    tracker.stalled = (names) => api.logger.warn(STALLED, { installations: names.join(",") });
    // Until the Lease names a workload, another installation may remove the pods that this one is sending to.
    gateway.revisionAdded = ({ namespace }) => tracker.shares(namespace) && this.#renewSoon();
    const { loaded, stop } = followInstallations(api, tracker, faults);
    this.#stopFollowing = stop;
    await loaded;
  }

  annotations(): Labels {
    return this.#tracker.describe(() => this.#gateway?.revisions.usedWorkloads() ?? []);
  }

  stop(): void {
    this.#stopFollowing?.();
    this.#cancelRenewal?.();
  }

  #renewSoon(): void {
    this.#cancelRenewal ??= this.#platform.api.clock.after(GATHER_MS, () => {
      this.#cancelRenewal = undefined;
      this.#renewLease();
    });
  }
}
