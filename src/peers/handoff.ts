import { randomBytes } from "node:crypto";
import type { Admission } from "../model/peers.ts";
import type { LeaderTerm } from "../model/replica.ts";
import type { RevisionKey } from "../model/workload/revision.ts";
import { sameSecret } from "./channel.ts";
import type { Peer } from "./peer.ts";

const HERE: Admission = { kind: "here" };
const WAIT: Admission = { kind: "wait" };

/**
 * Only one replica may give out the slots of a revision with a hard concurrency limit, so the others hand such requests
 * to it. This decides which replica that is, and recognises the requests that peers hand to this one.
 */
export class Handoff {
  admission: Admission = WAIT;
  /** A request that is handed to us must carry this secret. Peers learn it from our reports. */
  readonly token = randomBytes(24).toString("hex");
  /** Our own term, or the leader's token. While this stays the same, so does the `admission` object. */
  #admissionKey: number | string | undefined;

  decide(identity: string, { term, holder }: LeaderTerm, heard: readonly Peer[]): void {
    if (holder === identity) {
      // A peer that reports this term has stopped admitting, and the same report says what it still has in flight.
      const agreed = heard.every(({ state }) => state?.reign.term === term);
      if (agreed) this.#set(term, () => HERE);
      // Once this replica admits in a term, a peer that joins later does not make it wait again.
      else if (this.#admissionKey !== term) this.#set(undefined, () => WAIT);
      return;
    }
    const leader = heard.find(({ state }) => state?.identity === holder);
    const admits = leader?.state?.admits;
    if (leader && admits)
      this.#set(admits.token, () => this.#forwardTo(leader.address.host, admits.port, admits.token));
    else this.#set(undefined, () => WAIT);
  }

  /** Reads the `Endpoint.handoff` of a request that a peer sent. Absent if it does not carry our token. */
  decode(handoff: string): { revision: RevisionKey; port: string } | undefined {
    const [token = "", revision = "", port = ""] = handoff.split(",");
    if (!sameSecret(token, this.token)) return undefined;
    return { revision: decodeURIComponent(revision), port: decodeURIComponent(port) };
  }

  #set(key: number | string | undefined, make: () => Admission): void {
    if (key === this.#admissionKey) return;
    this.#admissionKey = key;
    this.admission = make();
  }

  #forwardTo(host: string, port: number, token: string): Admission {
    const retired = (): boolean => this.admission !== admission;
    const admission: Admission = {
      kind: "forward",
      endpoint: (revision, portName) => ({
        host,
        port,
        protocol: "http1",
        handoff: [token, encodeURIComponent(revision), encodeURIComponent(portName)].join(),
        get retired(): boolean {
          return retired();
        },
      }),
    };
    return admission;
  }
}
