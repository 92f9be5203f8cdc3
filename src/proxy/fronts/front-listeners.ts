import type { ObjectKey } from "../../model/object.ts";
import type { FrontCounters, FrontPort } from "../../model/routing/front.ts";
import type { Route } from "../../model/routing/route.ts";
import type { Transport, Wire } from "../../net/wire.ts";
import type { OpenedPorts } from "../listeners/opened-ports.ts";
import { bindTcp } from "../listeners/tcp-listener.ts";

/** Takes a front's new connection, as `Accept` does. `closed` is called when one that was accepted closes. */
export type AcceptFront = (
  transport: Transport,
  client: string,
  front: FrontPort,
  closed: () => void,
) => Wire | undefined;

/** One port of a front that this replica should serve. */
interface Served {
  front: FrontPort;
  readonly counters: FrontCounters;
}

/** Opens each port of each front, and counts its connections. */
export class FrontListeners {
  readonly #ports: OpenedPorts;
  readonly #accept: AcceptFront;
  readonly #bySource = new Map<ObjectKey, Served[]>();

  constructor(ports: OpenedPorts, accept: AcceptFront) {
    this.#ports = ports;
    this.#accept = accept;
  }

  /** Takes all routes of one object, and listens for those that belong to a front. Open connections go on. */
  replace(source: ObjectKey, routes: readonly Route[]): void {
    const before = this.#bySource.get(source) ?? [];
    const after = routes.flatMap(({ front, source: { namespace, name } }): Served | [] => {
      if (front === undefined) return [];
      const known = before.find((served) => served.front.entrance === front.entrance);
      if (known) return Object.assign(known, { front });
      return { front, counters: { namespace, service: name, port: front.port, open: 0, accepted: 0 } };
    });
    if (after.length > 0) this.#bySource.set(source, after);
    else this.#bySource.delete(source);
    for (const served of before) if (!after.includes(served)) this.#ports.close(served.front.entrance);
    for (const served of after) {
      this.#ports.open(served.front, bindTcp, (transport, client) => this.#accepted(served, transport, client));
    }
  }

  counters(): FrontCounters[] {
    return [...this.#bySource.values()].flat().map(({ counters }) => ({ ...counters }));
  }

  #accepted({ front, counters }: Served, transport: Transport, client: string): Wire | undefined {
    const wire = this.#accept(transport, client, front, () => counters.open--);
    if (wire) {
      counters.open++;
      counters.accepted++;
    }
    return wire;
  }
}
