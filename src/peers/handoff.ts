import { randomBytes } from "node:crypto";
import type { Admission } from "../model/peers.ts";
import type { LeaderTerm } from "../model/replica.ts";
import type { RevisionKey } from "../model/revision.ts";
import { sameSecret } from "./channel.ts";
import type { Peer } from "./peer.ts";

const HERE: Admission = { kind: "here" };
const WAIT: Admission = { kind: "wait" };

/** Decides who admits requests for revisions with a hard limit, and recognises those that peers hand to us. */
export class Handoff {
  admission: Admission = WAIT;
  /** Peers learn it from our reports, and it is of no use once this process has ended. */
  readonly token = randomBytes(24).toString("hex");
  /** What `admission` was made for: our own term, or the admitter's token. */
  #basis: number | string | undefined;

  decide(identity: string, reign: LeaderTerm, heard: readonly Peer[]): void {
    if (reign.holder === identity) {
      // A peer that reports this term has stopped admitting, and the same report says what it still has in flight.
      const agreed = heard.every(({ standing }) => standing?.reign.term === reign.term);
      if (agreed) this.#set(reign.term, () => HERE);
      else if (this.#basis !== reign.term) this.#set(undefined, () => WAIT);
      return;
    }
    const leader = heard.find(({ standing }) => standing?.identity === reign.holder);
    const admits = leader?.standing?.admits;
    if (leader && admits)
      this.#set(admits.token, () => this.#forwardTo(leader.address.host, admits.port, admits.token));
    else this.#set(undefined, () => WAIT);
  }

  /** Reads an `Endpoint.handoff` that a peer sent. */
  open(handoff: string): { revision: RevisionKey; port: string } | undefined {
    const [token = "", revision = "", port = ""] = handoff.split(",");
    if (!sameSecret(token, this.token)) return undefined;
    return { revision: decodeURIComponent(revision), port: decodeURIComponent(port) };
  }

  #set(basis: number | string | undefined, make: () => Admission): void {
    if (basis === this.#basis) return;
    this.#basis = basis;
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
