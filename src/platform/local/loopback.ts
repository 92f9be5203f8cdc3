import { randomInt } from "node:crypto";
import { type Clock, sleep } from "../../model/clock.ts";
import { probeTcp } from "../../probe/strategies/tcp.ts";

export const LOOPBACK = "127.0.0.1";
export const IPV6_LOOPBACK = "::1";

const CONNECT_TIMEOUT_MS = 1_000;
const SHORTEST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1_000;

/** Finds the loopback address on which an instance's programs listen, which may be IPv4, IPv6 or `$HOSTNAME`. */
export class Loopback {
  /**
   * The instance's `$HOSTNAME`. Programs use that to tell instances apart, and some listen on it. A made-up name would
   * not resolve, but on Linux every address in 127.0.0.0/8 belongs to this machine.
   */
  readonly own =
    process.platform === "linux" ? `127.${randomInt(1, 255)}.${randomInt(256)}.${randomInt(1, 255)}` : LOOPBACK;

  readonly #clock: Clock;
  /** The address on which each port was found. */
  readonly #found = new Map<number, string>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** 127.0.0.1, unless the port has been found on another address. */
  hostOf(port: number): string {
    return this.#found.get(port) ?? LOOPBACK;
  }

  forget(port: number): void {
    this.#found.delete(port);
  }

  /** Looks for the port once, unless it has been found before. */
  async find(port: number, signal: AbortSignal): Promise<void> {
    const accepts = async (host: string): Promise<boolean> =>
      (await probeTcp({ host, port, clock: this.#clock, timeoutMs: CONNECT_TIMEOUT_MS, signal })).ok;
    for (const host of new Set([LOOPBACK, this.own, IPV6_LOOPBACK])) {
      if (this.#found.has(port) || !(await accepts(host))) continue;
      // Try 127.0.0.1 again, and prefer it: the program may have just begun to listen on all addresses.
      this.#found.set(port, host === LOOPBACK || (await accepts(LOOPBACK)) ? LOOPBACK : host);
    }
  }

  /** Resolves once the port has been found, or the signal has aborted. */
  async waitFor(port: number, signal: AbortSignal): Promise<void> {
    const sinceMs = this.#clock.nowMs();
    while (!this.#found.has(port) && !signal.aborted) {
      const pauseMs = Math.max(SHORTEST_PAUSE_MS, (this.#clock.nowMs() - sinceMs) / 20);
      await sleep(this.#clock, Math.min(pauseMs, LONGEST_PAUSE_MS));
      await this.find(port, signal);
    }
  }
}
