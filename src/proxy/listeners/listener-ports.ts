import type { ObjectKey } from "../../model/object.ts";
import type { ListenerPort, PortEntrance } from "../../model/routing/listener.ts";
import { OpenSet } from "../open-set.ts";
import type { Accept, Bind, ServedPort } from "./listener.ts";
import type { OpenedPorts } from "./opened-ports.ts";
import { bindTcp } from "./tcp-listener.ts";

/** Opens the ports that Gateways' listeners name. */
export class ListenerPorts {
  readonly #ports: OpenedPorts;
  readonly #bindTls: (entrance: PortEntrance) => Bind;
  readonly #acceptOn: (port: ServedPort) => Accept;
  readonly #bySource = new Map<ObjectKey, readonly ListenerPort[]>();
  /** The objects that name each port, and the port as it is served. */
  readonly #byEntrance = new Map<PortEntrance, { sources: Set<ObjectKey>; served: ServedPort }>();

  constructor(ports: OpenedPorts, bindTls: (entrance: PortEntrance) => Bind, acceptOn: (port: ServedPort) => Accept) {
    this.#ports = ports;
    this.#bindTls = bindTls;
    this.#acceptOn = acceptOn;
  }

  /** Takes all ports of one object. Where several name a shared port, the latest counts, as the others may be outdated. */
  replace(source: ObjectKey, ports: readonly ListenerPort[]): void {
    const kept = new Set(ports.map(({ entrance }) => entrance));
    for (const { entrance } of this.#bySource.get(source) ?? []) if (!kept.has(entrance)) this.#leave(source, entrance);
    if (ports.length > 0) this.#bySource.set(source, ports);
    else this.#bySource.delete(source);
    for (const port of ports) this.#open(source, port);
  }

  ports(): ListenerPort[] {
    return [...this.#bySource.values()].flat();
  }

  #open(source: ObjectKey, wanted: ListenerPort): void {
    const { entrance, port, protocol } = wanted;
    const known = this.#byEntrance.get(entrance);
    let served = known?.served;
    if (served?.protocol !== protocol) {
      if (served) this.#close(served);
      served = { entrance, port, protocol, connections: new OpenSet(), closed: false };
    }
    this.#byEntrance.set(entrance, { sources: (known?.sources ?? new Set<ObjectKey>()).add(source), served });
    this.#ports.open(wanted, protocol === "https" ? this.#bindTls(entrance) : bindTcp, this.#acceptOn(served));
  }

  #leave(source: ObjectKey, entrance: PortEntrance): void {
    const known = this.#byEntrance.get(entrance);
    if (!known?.sources.delete(source) || known.sources.size > 0) return;
    this.#byEntrance.delete(entrance);
    this.#close(known.served);
  }

  #close(served: ServedPort): void {
    served.closed = true;
    this.#ports.close(served.entrance);
    for (const { connection } of served.connections) connection?.drain();
  }
}
