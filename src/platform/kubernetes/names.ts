// What the running gateway and the objects of `rouse install` must agree on.

export const PEER_PORT = 7070;
export const HANDOFF_PORT = 7071;
/** The name of both the headless Service that lists the gateway's pods and the Secret that holds their key. */
export const PEERS_NAME = "rouse-peers";
export const LEASE_NAME = "rouse";
