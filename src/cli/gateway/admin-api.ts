import { type Address, formatAddress } from "../../model/addresses/address.ts";
import { UserError } from "../../model/util/errors.ts";
import { reachable } from "../../serve/address.ts";

const TIMEOUT_MS = 10_000;

export interface AdminRequest {
  method?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** A way to one gateway's admin API. */
export interface AdminApi {
  /** Says in a message which gateway this is. */
  readonly name: string;
  /** How long a command waits for a whole answer. */
  readonly timeoutMs: number;
  /** Throws a `UserError` if no answer comes. */
  request(path: string, request: AdminRequest): Promise<Response>;
  close(): void;
}

/** The admin API at an address that this machine can connect to. */
export class DirectAdminApi implements AdminApi {
  readonly name: string;
  readonly timeoutMs = TIMEOUT_MS;

  constructor(address: Address) {
    // Inside the gateway's pod, ROUSE_ADMIN is the address that `serve` listens on, which may be a wildcard.
    this.name = formatAddress(reachable(address));
  }

  request(path: string, request: AdminRequest): Promise<Response> {
    return this.#fetch(path, request).catch((error: Error) => {
      throw this.#unreachable(error);
    });
  }

  /** False if nothing listens there, or another program does, such as Prometheus. No token is sent to find out. */
  async isGateway(): Promise<boolean> {
    try {
      const response = await this.#fetch("/healthz", { signal: AbortSignal.timeout(TIMEOUT_MS) });
      return typeof ((await response.json()) as { leader?: unknown }).leader === "boolean";
    } catch (error) {
      // This may be a gateway that is stuck, and a cluster's answer would then be about something else.
      if ((error as Error).name === "TimeoutError") throw this.#unreachable(error as Error);
      return false;
    }
  }

  close(): void {}

  #fetch(path: string, request: AdminRequest): Promise<Response> {
    return fetch(`http://${this.name}${path}`, { ...request, redirect: "manual", proxy: false });
  }

  #unreachable({ name }: Error): UserError {
    const what = name === "TimeoutError" ? `no answer in ${TIMEOUT_MS / 1000} s from` : "cannot reach";
    return new UserError(`${what} the admin API at ${this.name}; is the gateway running, and is --admin right?`);
  }
}
