import type { Problem } from "../../model/condition.ts";
import type { Labels } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { Repair, Write } from "../../model/platform.ts";
import type { OpenedEntrance, OpenedPort, PortServers } from "../../model/routing/opened-port.ts";
import type { CoreService, ServicePort } from "../core/objects.ts";
import {
  addressIn,
  claimOf,
  deletions,
  desiredSlice,
  freePort,
  holdsPort,
  ownSlices,
  type Slice,
  sliceRepairs,
  sliceWrites,
} from "./slices.ts";

export const NO_GATEWAY_ADDRESS: Problem = {
  reason: "NoGatewayAddress",
  message:
    "The gateway runs outside the cluster and knows no address at which pods can reach it. Install it in the cluster, or give --listen-internal such an address.",
};

/** Gives each port of a front or of a Gateway's Service a gateway port, and collects the writes and problems. */
export class SlicePlan {
  readonly problems: Problem[] = [];
  readonly repairs: Repair[] = [];
  readonly #view: View;
  readonly #service: CoreService;
  readonly #servers: PortServers;
  readonly #labels: Labels;
  readonly #slices: Slice[];
  readonly #families: string[];
  /** The families in which some pod of the gateway has an address. */
  readonly #servedFamilies: string[];
  readonly #kept = new Set<Slice>();
  readonly #allocated = new Set<number>();
  readonly #served = new Set<number>();
  readonly #writes: Write[] = [];

  constructor(view: View, service: CoreService, servers: PortServers, labels: Labels = {}) {
    const pods = servers.pods();
    this.#view = view;
    this.#service = service;
    this.#servers = servers;
    this.#labels = labels;
    this.#slices = ownSlices(view, service);
    this.#families = service.spec?.ipFamilies ?? ["IPv4"];
    this.#servedFamilies = this.#families.filter((family) => pods.some((pod) => addressIn(family, pod)));
    for (const family of this.#families) {
      if (pods.length === 0 || this.#servedFamilies.includes(family)) continue;
      const message = `The gateway has no ${family} address, so this Service's ${family} address leads nowhere.`;
      this.problems.push({ reason: "NoGatewayAddress", message });
    }
  }

  /** Call after the last `add`. Slices that no port has kept are deleted last. */
  get writes(): Write[] {
    return [...this.#writes, ...deletions(this.#slices.filter((slice) => !this.#kept.has(slice)))];
  }

  /** Whether a stored slice leads this port of the Service to a replica that listens for it. Call after its `add`. */
  isServed(port: number): boolean {
    return this.#served.has(port);
  }

  /** Plans the slices of one port, and returns its gateway port. That is absent until a stored slice holds one. */
  add(servicePort: ServicePort, entrance: OpenedEntrance): number | undefined {
    const { name = "", port } = servicePort;
    const held = this.#slices
      .filter((slice) => (slice.ports?.[0]?.name ?? "") === name && this.#families.includes(slice.addressType ?? ""))
      .flatMap((slice): OpenedPort | [] => {
        const claim = claimOf(slice);
        return claim ? { entrance, gatewayPort: claim.gatewayPort } : [];
      })
      .find((opened) => this.#mayKeep(opened));

    const gatewayPort =
      held?.gatewayPort ??
      freePort(this.#view, entrance, (free) => !this.#allocated.has(free) && !this.#servers.problem(free, entrance));
    if (gatewayPort === undefined) {
      this.problems.push({ reason: "NoFreePort", message: `The gateway has no port left for port ${port}.` });
      return undefined;
    }
    const problem = held && this.#servers.problem(gatewayPort, entrance);
    if (problem) {
      const message = `A replica of the gateway does not serve port ${port}: ${problem.message}.`;
      this.problems.push({ reason: "CannotListen", message });
    }
    this.#allocated.add(gatewayPort);
    this.#planSlices(servicePort, gatewayPort, held);
    return held?.gatewayPort;
  }

  /**
   * Whether a port may stay on the gateway port that its slice names. It must move if another of its ports or an older
   * slice has that port, or if the port is in use here and no other replica serves it there either.
   */
  #mayKeep(opened: OpenedPort): boolean {
    const { gatewayPort, entrance } = opened;
    if (this.#allocated.has(gatewayPort) || !holdsPort(this.#view, this.#service, gatewayPort)) return false;
    return !this.#servers.problem(gatewayPort, entrance)?.taken || this.#servers.serving(opened).length > 0;
  }

  #planSlices({ name: portName = "", port }: ServicePort, gatewayPort: number, held: OpenedPort | undefined): void {
    const pods = held ? this.#servers.serving(held) : [];
    const gatewayNamespace = this.#view.settings.capabilities.coreServices?.gatewayNamespace;
    for (const family of this.#families) {
      const desired = desiredSlice(
        this.#service,
        { portName, gatewayPort, family, labels: this.#labels },
        pods,
        gatewayNamespace,
      );
      const actual = this.#slices.find(({ metadata }) => metadata.name === desired.metadata.name);
      // The address type cannot be patched, so a slice that has the wrong one is deleted and then made again.
      if (actual ? actual.addressType !== family : !this.#servedFamilies.includes(family)) continue;
      if (actual) this.#kept.add(actual);
      if (actual?.endpoints?.length && desired.endpoints?.length) this.#served.add(port);
      this.#writes.push(...sliceWrites(desired, actual));
      if (actual && held && this.#servers.leaderMissing()) {
        this.repairs.push(...sliceRepairs(desired, actual, this.#servers.pods()));
      }
    }
  }
}
