// Which fields may be forwarded, edited by a route, or believed from a client. Nothing else keeps such a list.

import { type Field, Name, nameAt } from "./field.ts";

/** Whether the field describes one connection, and so is never forwarded (RFC 9110 §7.6.1). */
export function isHopByHop(id: Name): boolean {
  return id >= Name.Connection && id <= Name.Http2Settings;
}

/** Editing such a field could break the framing of a connection that other requests share. */
function framesOrRoutes(id: Name): boolean {
  return isHopByHop(id) || id === Name.ContentLength || id === Name.Host;
}

/** Whether the field may be passed on as a trailer (RFC 9110 §6.5.1). */
export function suitsTrailers({ id }: Field): boolean {
  return !framesOrRoutes(id);
}

/** Some servers merge a request's trailers into its headers, so no field that the gateway acts on may be a trailer. */
export function suitsRequestTrailers({ id }: Field): boolean {
  return id === Name.Other;
}

/** Whether only another replica of the gateway may send the field. */
export function isPeerOnly(id: Name): boolean {
  return id === Name.Peer;
}

/** Whether the field describes the client, so that only a trusted proxy may send it. */
export function isTrustedProxyOnly(id: Name): boolean {
  return id >= Name.Forwarded && id <= Name.XRealIp;
}

/** Whether the gateway writes the field anew, whatever a trusted proxy has sent. */
export function isRewrittenByGateway({ id }: Field): boolean {
  return id >= Name.Forwarded && id <= Name.XForwardedProto;
}

/** Whether a route may neither set nor remove the field. The proxy skips such an edit. */
export function isProtected(id: Name): boolean {
  return framesOrRoutes(id) || isPeerOnly(id);
}

/**
 * Whether a route that edits this field, whose name must be a token, is refused. `HTTP2-Settings` and the replicas' own
 * fields never pass from a client to a workload anyway, so a route that names them is served without that edit.
 */
export function isRefusedEdit(name: string): boolean {
  const id = nameAt(Buffer.from(name, "latin1"), 0, name.length);
  return isProtected(id) && id !== Name.Http2Settings && !isPeerOnly(id);
}
