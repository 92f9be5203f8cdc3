export interface OpenExchange {
  /** Its position among the open exchanges, or -1 once it has ended. */
  openIndex: number;
  /** Enforces its time limits. */
  sweep(nowMs: number): void;
  /** Reports an exception, and ends the exchange. */
  crashed(error: unknown): void;
}

/** A set whose members remember their own position, which is cheaper than hashing each request twice. */
export class OpenExchanges {
  readonly #members: OpenExchange[] = [];

  get size(): number {
    return this.#members.length;
  }

  add(exchange: OpenExchange): void {
    exchange.openIndex = this.#members.push(exchange) - 1;
  }

  remove(exchange: OpenExchange): void {
    const last = this.#members.pop() as OpenExchange;
    if (last !== exchange) {
      this.#members[exchange.openIndex] = last;
      last.openIndex = exchange.openIndex;
    }
    exchange.openIndex = -1;
  }

  sweep(nowMs: number): void {
    for (const exchange of this.#members.slice()) {
      try {
        if (exchange.openIndex >= 0) exchange.sweep(nowMs);
      } catch (error) {
        exchange.crashed(error);
      }
    }
  }
}
