// A handshake is made for one host, and a request may name another. So each route checks for itself that the
// connection was verified against its own CA.

import { NameSet } from "../../../http/name-set.ts";
import { trustsAllOf } from "../../../model/routing/client-validation.ts";
import type { Guards } from "../../../model/routing/guards.ts";
import { CLIENT_CERT_HEADER } from "../../listeners/tls-client-identity.ts";
import type { Filter, Refusal } from "../filter.ts";

const HEADER = new NameSet([CLIENT_CERT_HEADER]);
const UNVERIFIED: Refusal = { kind: "refuse", cause: "client-certificate" };
/** The handshake was for a host with another CA or with none, so the client should connect again. */
const NOT_ASKED: Refusal = { kind: "refuse", cause: "misdirected" };

export function clientCertificate({ clientValidation: wanted }: Guards): Filter | undefined {
  if (wanted === undefined) return undefined;
  return {
    onRequest({ head, client: { tls } }) {
      // A trusted proxy may send the header, but on this route it describes only the gateway's own handshake.
      head.fields = HEADER.without(head.fields);
      if (tls?.identity !== undefined && trustsAllOf(wanted, tls.validation)) head.fields.push(tls.identity);
      else if (!wanted.optional) {
        return tls === undefined || tls.validation?.caDigest === wanted.caDigest ? UNVERIFIED : NOT_ASKED;
      }
      return undefined;
    },
    ownsField: (field) => HEADER.has(field),
  };
}
