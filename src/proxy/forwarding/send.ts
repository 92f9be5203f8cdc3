import { isGrpc, type RequestHead } from "../../http/head.ts";
import { formatAddress } from "../../model/address.ts";
import type { Endpoint } from "../../model/endpoint.ts";
import type { Protocol } from "../../model/revision.ts";
import type { Pools } from "../../upstream/pools.ts";
import type { Placement } from "../routing/destination.ts";
import { withHandoff } from "../routing/handoff.ts";
import type { Relay } from "./relay.ts";

/** Sends a request to an endpoint in the protocol that suits both. */
export function send(relay: Relay, pools: Pools, placement: Placement, endpoint: Endpoint, request: RequestHead): void {
  const { sockets } = placement.queue;
  const head = request.authority === "" ? { ...request, authority: formatAddress(endpoint) } : request;
  if (endpoint.handoff !== undefined) {
    // A replica speaks both protocols, and the client's own loses nothing.
    relay.send(
      pools.get(endpoint, head.version === "2" ? "h2c" : "http1", sockets),
      withHandoff(head, endpoint.handoff, placement.route),
    );
  } else if (endpoint.protocolForGrpc === undefined || !isGrpc(head)) {
    relay.send(pools.get(endpoint, endpoint.protocol, sockets), head);
  } else if (pools.has(endpoint, "h2c")) {
    relay.send(pools.get(endpoint, "h2c", sockets), head);
  } else {
    const proceed = (protocol: Protocol): void => relay.send(pools.get(endpoint, protocol, sockets), head);
    endpoint
      .protocolForGrpc()
      .then(proceed, () => proceed(endpoint.protocol))
      .catch((error) => relay.owner.crashed(error));
  }
}
