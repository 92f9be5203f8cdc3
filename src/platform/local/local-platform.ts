import type { KnativeService } from "../../manifest/knative.ts";
import type { Clock } from "../../model/clock.ts";
import type { Faults } from "../../model/faults.ts";
import type { Logger } from "../../model/logger.ts";
import { type ObjectRef, parseKey, refOf } from "../../model/object.ts";
import type { FileMistake, Notice, ObjectObserver, Platform, Workload, Write } from "../../model/platform.ts";
import type { RevisionPort, WorkloadRef } from "../../model/workload/revision.ts";
import type { Deployment } from "./deployment.ts";
import { inheritable } from "./environment.ts";
import { Kubelet } from "./kubelet.ts";
import { LocalSecrets } from "./local-secrets.ts";
import type { ManifestSettings } from "./manifest-reader.ts";
import { ManifestSource } from "./manifest-source.ts";
import { ObjectStore } from "./object-store.ts";
import { Retries } from "./retries.ts";
import { ServiceApplier } from "./service-applier.ts";

export interface LocalPlatformOptions extends ManifestSettings {
  /** Files and folders of manifests, which are watched. */
  paths?: readonly string[];
  /** Services that come from no file. Their commands run in the gateway's working directory. */
  services?: readonly KnativeService[];
  clock: Clock;
  logger: Logger;
  faults: Faults;
  /** Takes one prefixed line of an instance's output, without its line end. */
  output(line: string): void;
}

/** Files as the configuration, and processes as instances. */
export class LocalPlatform implements Platform {
  /** A write waits for nothing here, so this only keeps a batch of them from holding the event loop. */
  readonly writesAtOnce = 200;
  readonly #options: LocalPlatformOptions;
  readonly #store: ObjectStore;
  readonly #applier: ServiceApplier;
  readonly #kubelet: Kubelet;
  readonly #source: ManifestSource;
  readonly #announcements: Retries;
  readonly #secrets = new LocalSecrets((ref) => this.#announcements.run(ref));
  #observer: ObjectObserver | undefined;

  constructor(options: LocalPlatformOptions) {
    const { clock, faults, output, paths = [] } = options;
    this.#options = options;
    this.#kubelet = new Kubelet({
      clock,
      faults,
      output,
      env: inheritable(process.env),
      storeScale: (key, replicas) => this.#store.write({ op: "scale", ref: parseKey(key), replicas }),
    });
    this.#announcements = new Retries("watch", options, (ref) => this.#announce(ref));
    this.#store = new ObjectStore(clock, {
      changed: (kind, object) => this.#announcements.run(refOf(kind, object)),
      removed: (ref) => this.#announcements.run(ref),
    });
    this.#applier = new ServiceApplier(this.#store);
    this.#source = new ManifestSource(paths, options);
  }

  /** Rejects with a `UserError` that lists every mistake in the files. */
  async start(observer: ObjectObserver): Promise<void> {
    this.#observer = observer;
    await this.#source.start((services, secrets) => {
      this.#secrets.apply(secrets);
      return this.#applier.apply([...(this.#options.services ?? []), ...services]);
    });
  }

  async write(write: Write): Promise<void> {
    this.#store.write(write);
    if (write.op === "status") this.#applier.proceed(write.ref);
  }

  record({ about, type, reason, message }: Notice): void {
    const fields = { kind: about.kind, namespace: about.namespace, name: about.name, reason, message };
    this.#options.logger[type === "Warning" ? "warn" : "info"]("event", fields);
  }

  follow(ref: ObjectRef): () => void {
    return this.#secrets.follow(ref);
  }

  open(ref: WorkloadRef, ports: readonly RevisionPort[], onChange: () => void): Workload {
    return this.#kubelet.open(ref, ports, onChange);
  }

  get serviceCount(): number {
    return this.#source.serviceCount;
  }

  fileMistakes(): FileMistake[] {
    return this.#source.mistakes;
  }

  /** Resolves when the last process is gone. */
  async stop(): Promise<void> {
    this.#source.stop();
    this.#announcements.stop();
    await this.#kubelet.stop();
  }

  #announce(ref: ObjectRef): void {
    const object = ref.kind === "Secret" ? this.#secrets.get(ref) : this.#store.get(ref);
    if (object) {
      if (ref.kind === "Deployment") this.#kubelet.run(ref, object as Deployment);
      this.#observer?.changed(ref.kind, object);
    } else {
      if (ref.kind === "Deployment") this.#kubelet.remove(ref);
      this.#observer?.removed(ref);
    }
  }
}
