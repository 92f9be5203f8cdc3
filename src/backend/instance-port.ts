import type { Endpoint } from "../model/workload/endpoint.ts";
import type { Instance } from "../model/workload/instance.ts";
import type { RevisionPort } from "../model/workload/revision.ts";
import type { InstanceContext } from "../probe/readiness/context.ts";
import { grpcProtocolOf } from "../probe/readiness/grpc-protocol.ts";
import type { Readiness } from "../probe/readiness/readiness.ts";

/** One port of one run of an instance. Each port is ready on its own, so that a route to a wrong one harms no other. */
export class InstancePort {
  #endpoint: (Endpoint & { retired: boolean }) | undefined;
  #onStandby = false;

  constructor(
    public port: RevisionPort,
    readonly readiness: Readiness,
  ) {}

  /** Where requests go, while the port is ready. */
  get endpoint(): Endpoint | undefined {
    return this.#endpoint;
  }

  /** Takes the port's latest certificates. No new request uses a connection that was made with the old ones. */
  renew(port: RevisionPort): void {
    const changed = port.tls !== this.port.tls && !Bun.deepEquals(port.tls, this.port.tls);
    this.port = port;
    if (!changed) return;
    this.readiness.renew(port);
    this.#retireEndpoint();
  }

  /** An endpoint lasts only as long as the readiness that it was made under, because connections are pooled by it. */
  refreshEndpoint(instance: Instance, context: InstanceContext): void {
    const { state, protocol, host = "" } = this.readiness;
    // The port may have been lost and probed again since the last step, and have answered in another protocol.
    if (state.kind !== "ready" || this.#endpoint?.protocol !== protocol) this.#retireEndpoint();
    // A stopped program's idle timers all fire when it is continued, and would close a connection under the first request.
    const onStandby = instance.resized?.kind === "standby";
    if (onStandby && !this.#onStandby) this.#retireEndpoint();
    this.#onStandby = onStandby;
    if (state.kind !== "ready" || this.#endpoint) return;
    const port = instance.ports[this.port.name] ?? 0;
    const { tls } = this.port;
    const mayAlsoSpeakH2c = this.port.protocol === "detect" && protocol === "http1";
    const protocolForGrpc = mayAlsoSpeakH2c ? grpcProtocolOf({ host, port, tls }, context) : undefined;
    this.#endpoint = { host, port, protocol, tls, protocolForGrpc, retired: false };
  }

  /** A request could not connect to the port. */
  unreachable(): void {
    this.readiness.unreachable();
    this.#retireEndpoint();
  }

  stop(): void {
    this.readiness.stop();
    this.#retireEndpoint();
  }

  #retireEndpoint(): void {
    if (this.#endpoint) this.#endpoint.retired = true;
    this.#endpoint = undefined;
  }
}
