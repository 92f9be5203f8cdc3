import type { Slot } from "../../activator/slot.ts";
import { type Cause, type Failure, failureOf } from "../../model/status/failure.ts";
import type { Endpoint } from "../../model/workload/endpoint.ts";
import type { Wire } from "../../net/wire.ts";
import type { Dialer } from "../../upstream/dial.ts";
import { ADMITTED, handoffLine, REFUSED } from "./tcp-handoff.ts";

export interface TcpAttemptOwner {
  /** The owner becomes the wire's reader. `first` is what the instance has sent already. */
  connected(wire: Wire, first?: Buffer): void;
  attemptFailed(failure: Failure): void;
}

/** One try at connecting a client to an instance, directly or through the leader. The owner hears one outcome. */
export class TcpAttempt implements Dialer {
  #owner: TcpAttemptOwner | undefined;
  #wire: Wire | undefined;

  constructor(
    owner: TcpAttemptOwner,
    readonly slot: Slot,
    readonly endpoint: Endpoint,
  ) {
    this.#owner = owner;
  }

  /** Also resets the connection, if there is one by now. */
  cancel(): void {
    this.#owner = undefined;
    this.#wire?.reset();
  }

  connected(wire: Wire): void {
    const { handoff } = this.endpoint;
    this.#wire = wire;
    if (this.#owner === undefined) wire.reset();
    else if (handoff === undefined) this.#succeed(wire);
    else {
      const line = handoffLine(handoff);
      wire.write(line, 0, line.length);
    }
  }

  connectFailed(reason: "unreachable" | "exhausted", cause: Cause | "closed"): void {
    const toLeader = reason === "unreachable" && this.endpoint.handoff !== undefined;
    this.#fail(
      toLeader || cause === "closed" ? failureOf("handoff-failed", "unsent", cause) : failureOf(cause, "unsent"),
    );
  }

  /** Only the leader's answer is read here. A leader of a release that has no fronts answers in HTTP. */
  received(bytes: Buffer): void {
    if (bytes[0] === ADMITTED) this.#succeed(this.#wire as Wire, bytes.subarray(1));
    else if (bytes[0] === REFUSED) this.#fail(failureOf("handoff-failed", "sent", "the leader refused the connection"));
    else this.#fail(failureOf("handoff-failed", "unsent", "the leader takes no TCP connections"));
  }

  ended(): void {
    this.closed();
  }

  drained(): void {}

  closed(): void {
    this.#fail(failureOf("handoff-failed", "unsent", "closed"));
  }

  #succeed(wire: Wire, first?: Buffer): void {
    const owner = this.#owner;
    this.#owner = undefined;
    owner?.connected(wire, first);
  }

  #fail(failure: Failure): void {
    const owner = this.#owner;
    this.cancel();
    owner?.attemptFailed(failure);
  }
}
