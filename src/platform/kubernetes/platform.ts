import type { Clock } from "../../model/clock.ts";
import type { Faults } from "../../model/faults.ts";
import type { Logger } from "../../model/logger.ts";
import type { Platform } from "../../model/platform.ts";
import { ApiClient } from "./api/client.ts";
import { Credentials } from "./api/credentials.ts";
import { ClusterState, type Scope } from "./state/cluster-state.ts";
import { EventRecorder } from "./state/event-recorder.ts";
import { Writer } from "./state/writer.ts";
import { Resizer } from "./workload/resize/resizer.ts";
import { Restorer } from "./workload/resize/restorer.ts";
import { ScaledWorkload } from "./workload/scaled-workload.ts";
import { serviceWorkload } from "./workload/service-workload.ts";

export interface KubernetesOptions extends Scope {
  kubeconfig?: string;
  fieldManager?: string;
  clock: Clock;
  logger: Logger;
  faults: Faults;
}

export interface KubernetesPlatform extends Platform {
  readonly api: ApiClient;
  readonly apiServer: URL;
  readonly faults: Faults;
  readonly events: EventRecorder;
  readonly restorer: Restorer;
  /** From now on `allowed` is asked just before each write is sent. Events, repairs and wake-ups are exempt. */
  writeOnlyIf(allowed: () => boolean): void;
}

/**
 * Throws a `UserError` if there are no usable credentials. Importing this file loads the client library, which is slow.
 */
export function createKubernetesPlatform(options: KubernetesOptions): KubernetesPlatform {
  const credentials = new Credentials(options.kubeconfig);
  const api = new ApiClient(credentials, options.clock, options.logger, options.fieldManager);
  const cluster = new ClusterState(api, options);
  const writer = new Writer(api, cluster);
  const events = new EventRecorder(api, options.faults);
  const { faults } = options;
  const resizer = new Resizer(api, cluster, writer);
  const restorer = new Restorer({ api, cluster, writer, resizer, events, faults });
  return {
    api,
    restorer,
    apiServer: credentials.server,
    faults,
    events,
    writeOnlyIf(allowed) {
      writer.mayWrite = allowed;
    },
    start: (observer) => cluster.start(observer),
    write: (write) => writer.write(write),
    // `kubectl describe` finds an object's Events by its UID.
    record: (notice) => events.record({ ...notice, uid: notice.uid ?? cluster.get(notice.about)?.metadata.uid }),
    follow: (ref) => cluster.followOne(ref),
    open: (ref, ports, onChange) =>
      ref.kind === "Service"
        ? serviceWorkload(cluster, ref, ports, onChange)
        : new ScaledWorkload({ api, cluster, writer, faults, resizer, restorer }, ref, ports, onChange),
    async stop() {
      restorer.stop();
      cluster.stop();
      events.stop();
      api.close();
    },
  };
}
