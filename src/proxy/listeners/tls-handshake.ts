import type { Socket } from "bun";
import { Field } from "../../http/field.ts";
import type { ClientValidation } from "../../model/routing/client-validation.ts";
import type { Entrance } from "../../model/routing/route.ts";
import type { Router } from "../../router/router.ts";
import type { Handshake } from "./listener.ts";
import { CLIENT_CERT_HEADER, identityOf } from "./tls-client-identity.ts";

export type ValidationTable = Pick<Router, "clientValidation" | "version">;

/** What the gateway chose for a handshake, from the name that the client asked for. */
export interface Offer {
  serverName: string;
  validation: ClientValidation | undefined;
}

export class FinishedHandshake implements Handshake {
  readonly serverName: string;
  readonly alpn: string | undefined;
  readonly validation: ClientValidation | undefined;
  readonly identity: Field | undefined;
  readonly #table: ValidationTable;
  readonly #entrance: Entrance;
  #checkedVersion = -1;

  constructor(socket: Socket<unknown>, offer: Offer, table: ValidationTable, entrance: Entrance, wallMs: number) {
    this.serverName = offer.serverName;
    this.alpn = socket.alpnProtocol || undefined;
    this.validation = offer.validation;
    this.identity = offer.validation && verifiedIdentity(socket, wallMs);
    this.#table = table;
    this.#entrance = entrance;
  }

  isOutdated(): boolean {
    if (this.#checkedVersion === this.#table.version) return false;
    const wanted = this.#table.clientValidation(this.#entrance, this.serverName);
    if (wanted !== undefined && wanted.caDigest !== this.validation?.caDigest) return true;
    if (wanted?.optional === false && this.identity === undefined) return true;
    this.#checkedVersion = this.#table.version;
    return false;
  }
}

function verifiedIdentity(socket: Socket<unknown>, wallMs: number): Field | undefined {
  if (!socket.authorized) return undefined;
  const certificate = socket.getPeerX509Certificate();
  // A resumed session keeps the verdict of its first handshake, and the certificate may have expired since.
  if (socket.isSessionReused() && certificate.validToDate.getTime() < wallMs) return undefined;
  return Field.of(CLIENT_CERT_HEADER, identityOf(certificate));
}
