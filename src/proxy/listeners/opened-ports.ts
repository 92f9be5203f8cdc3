import type { Cancel } from "../../model/clock.ts";
import { guard } from "../../model/faults.ts";
import type { OpenedEntrance, OpenedPort, PortProblem } from "../../model/routing/opened-port.ts";
import { messageOf } from "../../model/util/errors.ts";
import type { ProxyContext } from "../context.ts";
import type { Accept, Bind, Listener } from "./listener.ts";

/** A node may go on sending a Service's connections to its old port for a while, so no other gets the port so soon. */
const REUSE_DELAY_MS = 120_000;
const RETRY_MS = 5_000;

export interface OpenedPortsOptions {
  host: string;
  /** What `listensFor` or `problem` answers for this port may have changed. */
  changed(gatewayPort: number): void;
}

/** A port that this replica should serve. It has no listener while the gateway port cannot be had. */
interface Wanted extends OpenedPort {
  readonly bind: Bind;
  readonly accept: Accept;
  listener?: Listener;
}

/** Keeps a listener open on each port that an object asks for: those of front Services, and of Gateways' listeners. */
export class OpenedPorts {
  readonly #context: ProxyContext;
  readonly #options: OpenedPortsOptions;
  readonly #wanted = new Map<OpenedEntrance, Wanted>();
  // These are by gateway port, so the number of ports bounds them.
  readonly #listening = new Map<number, OpenedEntrance>();
  readonly #released = new Map<number, { entrance: OpenedEntrance; untilMs: number }>();
  readonly #failures = new Map<number, { problem: PortProblem; untilMs: number }>();
  #cancelRetry: Cancel | undefined;
  #stopped = false;

  constructor(context: ProxyContext, options: OpenedPortsOptions) {
    this.#context = context;
    this.#options = options;
  }

  /** Listens for the entrance on this gateway port, and on no other. A port that cannot be had is tried again. */
  open({ entrance, gatewayPort }: OpenedPort, bind: Bind, accept: Accept): void {
    if (this.#wanted.get(entrance)?.gatewayPort !== gatewayPort) this.close(entrance);
    this.#listen(this.#wanted.getOrInsert(entrance, { entrance, gatewayPort, bind, accept }));
  }

  /** Stops accepting for the entrance. Open connections go on. */
  close(entrance: OpenedEntrance): void {
    const { listener, gatewayPort } = this.#wanted.get(entrance) ?? {};
    this.#wanted.delete(entrance);
    if (listener === undefined || gatewayPort === undefined) return;
    listener.stop();
    this.#context.descriptors.used--;
    this.#listening.delete(gatewayPort);
    // The operator chooses the gateway ports of Service `rouse`, and may give one to another of its ports at once.
    if (entrance.startsWith("shared:")) this.#released.delete(gatewayPort);
    else this.#released.set(gatewayPort, { entrance, untilMs: this.#context.clock.nowMs() + REUSE_DELAY_MS });
    this.#options.changed(gatewayPort);
  }

  gatewayPorts(): number[] {
    return [...this.#listening.keys()];
  }

  listensFor(gatewayPort: number): OpenedEntrance | undefined {
    return this.#listening.get(gatewayPort);
  }

  /** What is known to keep this replica from serving the entrance on this port. */
  problem(gatewayPort: number, entrance: OpenedEntrance): PortProblem | undefined {
    const failure = this.#failures.get(gatewayPort);
    const recent = failure && failure.untilMs > this.#context.clock.nowMs() ? failure.problem : undefined;
    return this.#heldByAnother(gatewayPort, entrance) ?? recent;
  }

  /** Stops accepting for good. */
  stop(): void {
    this.#stopped = true;
    this.#cancelRetry?.();
    for (const entrance of this.#wanted.keys()) this.close(entrance);
  }

  #heldByAnother(gatewayPort: number, entrance: OpenedEntrance): PortProblem | undefined {
    const released = this.#released.get(gatewayPort);
    const recent = released && released.untilMs > this.#context.clock.nowMs() ? released.entrance : undefined;
    if ((this.#listening.get(gatewayPort) ?? recent ?? entrance) === entrance) return undefined;
    return { message: `its port ${gatewayPort} is or has just been another Service port's`, taken: true };
  }

  #listen(wanted: Wanted): void {
    if (wanted.listener || this.#stopped) return;
    const { gatewayPort, entrance } = wanted;
    const problem = this.#heldByAnother(gatewayPort, entrance) ?? this.#bind(wanted);
    if (problem) {
      this.#context.warn(`cannot serve ${entrance}: ${problem.message}`);
      this.#cancelRetry ??= this.#context.clock.after(RETRY_MS, () => this.#retry());
    }
    this.#options.changed(gatewayPort);
  }

  #bind(wanted: Wanted): PortProblem | undefined {
    const { gatewayPort: port, entrance } = wanted;
    // A front's clients are inside the cluster, and its bytes may be of any protocol.
    const proxyProtocol = entrance.startsWith("front:") ? undefined : this.#context.proxyProtocol;
    try {
      wanted.listener = wanted.bind({ host: this.#options.host, port }, wanted.accept, this.#context, proxyProtocol);
    } catch (error) {
      const taken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
      const problem = { message: `listening on ${port} failed: ${taken ? "it is in use" : messageOf(error)}`, taken };
      this.#failures.set(port, { problem, untilMs: this.#context.clock.nowMs() + REUSE_DELAY_MS });
      return problem;
    }
    this.#context.descriptors.used++;
    this.#listening.set(port, entrance);
    this.#failures.delete(port);
    return undefined;
  }

  #retry(): void {
    this.#cancelRetry = undefined;
    const onFault = (error: unknown): void => this.#context.faults.report("connection", error);
    for (const wanted of this.#wanted.values()) guard(() => this.#listen(wanted), onFault);
  }
}
