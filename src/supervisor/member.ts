import { Slot } from "../activator/slot.ts";
import type { Problem } from "../model/condition.ts";
import type { Endpoint } from "../model/endpoint.ts";
import type { Instance } from "../model/instance.ts";
import type { InstanceReport, InstanceState } from "../model/report.ts";
import type { RevisionPort } from "../model/revision.ts";
import { Readiness, type ReadinessContext } from "../probe/readiness.ts";

type OwnEndpoint = Endpoint & { retired: boolean };

/** One instance with what the gateway knows of it: its readiness, its slot in the queue, and its faults. */
export class Member {
  readonly slot: Slot;
  readiness: Readiness;
  /** Set while it is being emptied for a scale-down. Names that drain, so a late acknowledgement matches no other. */
  drainToken: string | undefined;
  /** It has stayed ready for `min-ready` since it last crashed. */
  wasStable = false;
  /** The crash that has been reported already. */
  crashId: string | undefined;
  /** The failure to start that has been reported already, and how often it has counted. */
  blocked: { sinceMs: number; counted: number } | undefined;

  readonly #context: ReadinessContext;
  #endpoints: Record<string, OwnEndpoint> | undefined;

  constructor(
    public instance: Instance,
    context: ReadinessContext,
  ) {
    this.#context = context;
    this.slot = new Slot(instance.id, instance.name);
    this.readiness = new Readiness(instance, context, this.slot);
  }

  get ready(): boolean {
    return this.readiness.state.kind === "ready";
  }

  update(instance: Instance): void {
    const before = this.instance;
    this.instance = instance;
    if (instance === before) return;
    if (instance.incarnation !== before.incarnation || instance.host !== before.host || !samePorts(instance, before)) {
      this.restart();
    }
  }

  /** Forgets what was known of its containers. */
  restart(): void {
    this.stop();
    this.readiness = new Readiness(this.instance, this.#context, this.slot);
  }

  /** Gives the slot somewhere to connect to. Endpoints last as long as the readiness that they were made under. */
  prepareSlot(ports: readonly RevisionPort[]): void {
    if (this.#endpoints) return;
    const { instance } = this;
    const { checks } = this.#context;
    this.#endpoints = {};
    for (const port of ports) {
      const number = instance.ports[port.name];
      if (number === undefined || instance.host === undefined) continue;
      const protocol = checks.protocolOf(instance, port);
      const mayAlsoSpeakH2c = port.protocol === "detect" && protocol === "http1";
      this.#endpoints[port.name] = {
        host: instance.host,
        port: number,
        protocol,
        protocolForGrpc: mayAlsoSpeakH2c ? () => checks.protocolForGrpc(instance, port) : undefined,
        retired: false,
      };
    }
    this.slot.endpoints = this.#endpoints;
  }

  retireEndpoints(): void {
    for (const endpoint of Object.values(this.#endpoints ?? {})) endpoint.retired = true;
    this.#endpoints = undefined;
  }

  stop(): void {
    this.readiness.stop();
    this.retireEndpoints();
  }

  /** Why it is not ready, when there is something to say. */
  waitingFor(): Problem | undefined {
    if (this.ready || this.instance.terminating) return undefined;
    const { detail } = this.readiness;
    const probe = detail && {
      reason: "ProbeFailed",
      message: `Instance ${this.instance.name} is not ready: ${detail}`,
    };
    return this.instance.blocked ?? (probe || undefined);
  }

  report(ports: readonly RevisionPort[]): InstanceReport {
    const { name, host, restarts } = this.instance;
    const portName = ports[0]?.name ?? "";
    const port = this.instance.ports[portName];
    return {
      name,
      address: host === undefined || !port ? "" : `${host.includes(":") ? `[${host}]` : host}:${port}`,
      state: this.#state(),
      protocol: this.#endpoints?.[portName]?.protocol ?? "unknown",
      restarts,
      inFlight: this.slot.inFlight + this.slot.elsewhere,
    };
  }

  #state(): InstanceState {
    if (this.instance.terminating) return "terminating";
    return this.drainToken === undefined ? this.readiness.state.kind : "draining";
  }
}

function samePorts(one: Instance, other: Instance): boolean {
  return JSON.stringify(one.ports) === JSON.stringify(other.ports);
}
