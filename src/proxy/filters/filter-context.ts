import type { RequestSink, ResponseSink } from "../../http/exchange.ts";
import type { RequestHead } from "../../http/head.ts";
import type { Clock } from "../../model/clock.ts";
import type { AuthServers } from "../auth-services/servers.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import type { PasswordChecker } from "../passwords/password-checker.ts";
import type { Routed, RouteTables } from "../routing/destination.ts";
import type { ClientCounts } from "./guards/client-counts.ts";

export interface OwnExchange extends RequestSink {
  head(head: RequestHead, routed?: Routed): void;
}

/** What the filters of one proxy share. It outlives them, so it is the place for what they must remember. */
export interface FilterContext extends RouteTables {
  readonly clock: Clock;
  readonly clientCounts: ClientCounts;
  readonly authServers: AuthServers;
  /** The ports of the listeners, except those of front Services. */
  readonly listeningPorts: ReadonlySet<number>;
  /** Opens an exchange for a request that the gateway makes itself on behalf of this client. It is not recorded. */
  ownExchange(client: ClientInfo, response: ResponseSink): OwnExchange;
  readonly passwords: PasswordChecker;
}
