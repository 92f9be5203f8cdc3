import { type OpenMember, OpenSet } from "../open-set.ts";

export interface OpenExchange extends OpenMember {
  /** Enforces its time limits. */
  sweep(nowMs: number): void;
  /** Reports an exception, and ends the exchange. */
  crashed(error: unknown): void;
}

export class OpenExchanges extends OpenSet<OpenExchange> {
  sweep(nowMs: number): void {
    for (const exchange of this) {
      try {
        exchange.sweep(nowMs);
      } catch (error) {
        exchange.crashed(error);
      }
    }
  }
}
