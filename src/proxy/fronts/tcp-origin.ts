import type { RevisionQueue } from "../../activator/revision-queue.ts";
import type { FrontEntrance } from "../../model/routing/front.ts";
import type { RevisionKey } from "../../model/workload/revision.ts";
import type { WakeCause } from "../../model/workload/wake-up.ts";
import type { RouteTables } from "../routing/destination.ts";

export interface TcpBackend {
  readonly revision: RevisionKey;
  readonly port: string;
}

export interface TcpDestination extends TcpBackend {
  readonly queue: RevisionQueue;
}

/** Where a TCP connection came from, which says where it goes: a front's port, or another replica. */
export interface TcpOrigin {
  /** Asked again while the connection is held, since the front may come to lead elsewhere. */
  backend(): TcpBackend | undefined;
  wakeCause(): WakeCause | undefined;
}

export function fromFront({ router }: RouteTables, entrance: FrontEntrance, client: string): TcpOrigin {
  const route = () => {
    const found = router.match({ entrance, host: "", method: "", target: "/", header: () => undefined });
    return typeof found === "string" ? undefined : found;
  };
  return {
    backend: () => route()?.targets[0]?.backend,
    wakeCause() {
      const { source, front } = route() ?? {};
      return source && front && { kind: "connection", service: source.name, port: front.port, client };
    },
  };
}

export function fromReplica(backend: TcpBackend): TcpOrigin {
  return { backend: () => backend, wakeCause: () => undefined };
}

export function destinationOf({ queues }: RouteTables, origin: TcpOrigin): TcpDestination | undefined {
  const backend = origin.backend();
  const queue = backend && queues.get(backend.revision);
  return queue && { ...backend, queue };
}
