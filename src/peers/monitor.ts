import type { Clock } from "../model/clock.ts";
import type { Problem } from "../model/condition.ts";
import type { Faults } from "../model/faults.ts";
import type { Logger } from "../model/logger.ts";
import type { PeerCounters } from "../model/peers.ts";
import { adviceFor, type CloseReason, FAILURES, isRejection, REJECTIONS, socketCloseReason } from "./close-reason.ts";
import type { Peer } from "./peer.ts";
import { checkPort } from "./port-check.ts";

/** A pod that starts, stops or is killed is out of reach for a few seconds, which is no cause for a warning. */
const WARN_AFTER_MS = 10_000;
/** Events expire and logs rotate, so a warning is repeated for as long as it holds. */
const REPEAT_MS = 60_000;
/** A peer's handoff port is unused until that peer leads. Regular checks find a blocked port before it is needed. */
const HANDOFF_CHECK_MS = { passing: 15_000, failing: 2_000 };

const NEVER_CONNECTED: CloseReason = { cause: "timeout", detail: "no connection from it has arrived" };

type PortName = "peers" | "handoff";

const CONSEQUENCES: Record<PortName, string> = {
  peers: "Nothing scales down meanwhile.",
  handoff: "While it leads, this replica cannot serve revisions that have a hard concurrency limit.",
};

interface Outage extends CloseReason {
  port: number;
  /** `outgoing` if the connection that this replica opens fails, and `incoming` if only the peer's does. */
  direction: "outgoing" | "incoming";
}

interface PeerRecord {
  /** For each port that is out of reach now: when the next warning is due, and whether there has been one. */
  alerts: Map<PortName, { dueAtMs: number; warned: boolean }>;
  handoffFailure?: CloseReason;
  handoffCheckAtMs: number;
}

/** Tells the operator about replicas that stay out of reach, in the log, an Event and the metrics. */
export class PeerMonitor {
  /** Puts a Warning on this replica's pod. */
  record: (problem: Problem) => void = () => {};

  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #faults: Faults;
  readonly #records = new Map<Peer, PeerRecord>();
  readonly #failures = zeroFor(FAILURES);
  readonly #rejections = zeroFor(REJECTIONS);

  constructor({ clock, logger, faults }: { clock: Clock; logger: Logger; faults: Faults }) {
    this.#clock = clock;
    this.#logger = logger;
    this.#faults = faults;
  }

  count(reason: CloseReason): void {
    if (reason.cause === "ended") return;
    const counts = isRejection(reason) ? this.#rejections : this.#failures;
    counts[reason.cause] = (counts[reason.cause] ?? 0) + 1;
  }

  counters(): Omit<PeerCounters, "peers" | "peersHeard"> {
    const warned = (name: PortName): number =>
      [...this.#records.values()].filter(({ alerts }) => alerts.get(name)?.warned).length;
    return {
      peersUnreachable: { peers: warned("peers"), handoff: warned("handoff") },
      peerFailures: { ...this.#failures },
      peerRejections: { ...this.#rejections },
    };
  }

  /** Call at short intervals, with the peers in which a gateway may be running. */
  observe(peers: readonly Peer[]): void {
    for (const peer of this.#records.keys()) if (!peers.includes(peer)) this.#records.delete(peer);
    for (const peer of peers) {
      const record = this.#records.get(peer) ?? { alerts: new Map(), handoffCheckAtMs: 0 };
      this.#records.set(peer, record);
      this.#update(peer, record, "peers", peerPortOutage(peer));
      this.#update(peer, record, "handoff", this.#handoffOutage(peer, record));
    }
  }

  #handoffOutage({ address: { host, handoffPort: port }, takesTraffic }: Peer, record: PeerRecord): Outage | undefined {
    // A replica that is stopping closes this port before it sends its last report.
    if (port === undefined || !takesTraffic) return undefined;
    if (this.#clock.nowMs() >= record.handoffCheckAtMs) {
      this.#checkHandoff(host, port, record).catch((error) => this.#faults.report("peer", error));
    }
    return record.handoffFailure && { ...record.handoffFailure, port, direction: "outgoing" };
  }

  async #checkHandoff(host: string, port: number, record: PeerRecord): Promise<void> {
    record.handoffCheckAtMs = Number.POSITIVE_INFINITY;
    const failure = await checkPort(host, port, this.#clock).catch(socketCloseReason);
    record.handoffFailure = failure;
    record.handoffCheckAtMs = this.#clock.nowMs() + HANDOFF_CHECK_MS[failure ? "failing" : "passing"];
    if (failure) this.count(failure);
  }

  #update({ address }: Peer, { alerts }: PeerRecord, name: PortName, outage: Outage | undefined): void {
    const peer = address.name;
    if (!outage) {
      if (alerts.get(name)?.warned) this.#logger.info("a replica is within reach again", { peer, portName: name });
      alerts.delete(name);
      return;
    }
    const nowMs = this.#clock.nowMs();
    const alert = alerts.get(name) ?? { dueAtMs: nowMs + WARN_AFTER_MS, warned: false };
    alerts.set(name, alert);
    if (nowMs < alert.dueAtMs) return;
    alerts.set(name, { dueAtMs: nowMs + REPEAT_MS, warned: true });

    const { port, direction, cause, detail } = outage;
    const advice = `${CONSEQUENCES[name]} ${adviceFor(outage)}`;
    const fields = { peer, host: address.host, port, direction, cause, error: detail, advice };
    this.#logger.warn("a replica is unreachable", fields);
    const verb = direction === "outgoing" ? "reach" : "hear";
    const message = `Cannot ${verb} the replica ${peer} (${address.host}) on port ${port}: ${detail}. ${advice}`;
    this.record({ reason: "PeerUnreachable", message });
  }
}

function peerPortOutage({ address: { port }, heard, sendFailure, receiveFailure }: Peer): Outage | undefined {
  if (sendFailure) return { ...sendFailure, port, direction: "outgoing" };
  return heard ? undefined : { ...(receiveFailure ?? NEVER_CONNECTED), port, direction: "incoming" };
}

/** Every counter starts at zero, because Prometheus sees no increase in the first sample of a new series. */
function zeroFor(causes: object): Record<string, number> {
  return Object.fromEntries(Object.keys(causes).map((cause) => [cause, 0]));
}
