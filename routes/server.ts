import { messageOf, UserError } from "../src/model/util/errors.ts";
import { type AdminOptions, createApp } from "./app.ts";

/** Longer than the event stream's heartbeat, which is what keeps a quiet stream open. */
const IDLE_TIMEOUT_SECONDS = 60;

export interface AdminServer {
  /** The address that was bound, with the real port in place of 0. */
  address: AdminOptions["address"];
  /** Also ends open event streams. */
  stop(): Promise<void>;
}

/** Serves the admin API and the dashboard. Throws a `UserError` if the address cannot be bound. */
export function startAdmin(options: AdminOptions): AdminServer {
  return listen(options.address, createApp(options).fetch, "the admin API", "--admin");
}

/** `what` and `flag` go into the message for an address that cannot be bound. */
export function listen(
  { host, port }: AdminOptions["address"],
  fetch: (request: Request) => Response | Promise<Response>,
  what: string,
  flag: string,
): AdminServer {
  try {
    const server = Bun.serve({
      hostname: host || undefined,
      port,
      // With `reusePort`, two gateways could share the port, and each would answer some of the requests.
      reusePort: false,
      development: false,
      idleTimeout: IDLE_TIMEOUT_SECONDS,
      fetch,
    });
    return { address: { host, port: server.port ?? port }, stop: () => server.stop(true) };
  } catch (error) {
    const busy = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    const cause = busy ? "the address is already in use" : messageOf(error);
    throw new UserError(`cannot listen on ${host}:${port} for ${what}: ${cause}; choose another with ${flag}`);
  }
}
