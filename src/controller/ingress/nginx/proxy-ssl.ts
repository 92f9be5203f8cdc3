// The `proxy-ssl-*` annotations: how TLS to the backend is set up, where `backend-protocol` or the port asks for it.

import { isIP } from "node:net";
import { quote } from "../../../manifest/findings.ts";
import type { Index } from "../../../model/plan.ts";
import { offersCiphers } from "../../../model/tls/tls-client.ts";
import type { BackendTls } from "../../../model/workload/backend-tls.ts";
import type { BackendTransport, TlsSettings } from "../../backends/transport.ts";
import { type ClientSecret, clientSecret } from "../../certificates/client-secret.ts";
import { ignoredSettings } from "../../status.ts";
import { isServed } from "../class.ts";
import type { Ingress } from "../objects.ts";
import { NGINX_PREFIX, type NginxReader, nginxAnnotation } from "./reader.ts";

const SECRET = "proxy-ssl-secret";
const VERIFY = "proxy-ssl-verify";
const DEPTH = "proxy-ssl-verify-depth";
const NAME = "proxy-ssl-name";
const SERVER_NAME = "proxy-ssl-server-name";
const PROTOCOLS = "proxy-ssl-protocols";
const CIPHERS = "proxy-ssl-ciphers";

/** nginx defaults to the name of its upstream block, and some backends have had their certificates issued for that. */
const DEFAULT_NAME = "upstream_balancer";
const HOST_NAME = /^[\w-]{1,63}(\.[\w-]{1,63})*$/;
const MAX_NAME_LENGTH = 253;
const OFF = /^(off|false|no|0)$/i;

const WITH_SECRET_BY_HOST: Index<Ingress> = {
  kind: "Ingress",
  keys: (ingress) => (nginxAnnotation(ingress, SECRET) ? hostsOf(ingress) : []),
};

/** `transport` is what `backend-protocol` says, if anything. */
export function proxySsl(reader: NginxReader, transport: BackendTransport | undefined): TlsSettings | undefined {
  const origin = reader.text(SECRET);
  const verifies = !OFF.test(reader.text(VERIFY) ?? "off");
  const others = [DEPTH, NAME, SERVER_NAME, PROTOCOLS, CIPHERS].filter((name) => reader.text(name) !== undefined);
  const secret = origin === undefined ? {} : readSecret(reader, origin);
  if (secret === undefined || transport?.useTls === "never") return undefined;

  if (transport && verifies && secret.ca === undefined) {
    const advice = `name a Secret that has ca.crt in ${SECRET}, or write "off", which is what ingress-nginx did`;
    return reader.refuse(VERIFY, `there is no CA to verify the backend against; ${advice}`);
  }
  if (origin === undefined && !verifies) {
    const names = others.map((name) => NGINX_PREFIX + name);
    reader.problems.push(...ignoredSettings(names, `as in ingress-nginx, that needs ${SECRET}`));
    if (transport?.protocol === "http1") reportInherited(reader);
    return undefined;
  }
  if (transport) reportNewlyApplied(reader, transport, secret, verifies);

  const sendsName = readServerName(reader);
  const name = verifies || sendsName ? readName(reader, verifies) : undefined;
  // If only the port asks for TLS, `secret.ca` may be absent here. The public roots then decide.
  return {
    origin: origin ?? "",
    serverName: sendsName && name && isIP(name) === 0 ? name : undefined,
    verify: verifies && name ? { ca: secret.ca, names: [name], depth: reader.integer(DEPTH) || 1 } : undefined,
    client: secret.client,
    version: readVersion(reader),
    ciphers: readCiphers(reader),
  };
}

function readSecret(reader: NginxReader, origin: string): ClientSecret | undefined {
  const own = reader.source.namespace;
  const [, namespace, name] = /^([a-z0-9-]+)\/([a-z0-9][a-z0-9.-]*)$/.exec(origin) ?? [];
  if (name === undefined) return reader.refuse(SECRET, `${quote(origin)} is not valid; write ${own}/NAME`);
  if (namespace !== own) return reader.refuse(SECRET, `it names another namespace; copy the Secret to ${own}`);
  const secret = clientSecret(reader.view, own, name);
  if (!("reason" in secret)) return secret;
  reader.refusals.push(secret);
  return undefined;
}

/** Reports the settings that ingress-nginx passes over without a word, and that now take effect. */
function reportNewlyApplied(
  reader: NginxReader,
  { protocol }: BackendTransport,
  { ca }: ClientSecret,
  verifies: boolean,
): void {
  if (protocol === "h2c") {
    reader.differs(
      SECRET,
      "ingress-nginx ignores proxy-ssl-* with GRPCS, and Rouse applies them; check that they are right",
    );
  } else if (ca === undefined) {
    reader.differs(
      SECRET,
      "ingress-nginx presents no certificate from a Secret without ca.crt, and Rouse does; check that the backend accepts it",
    );
  } else if (verifies && reader.text(VERIFY) !== "on") {
    reader.differs(
      VERIFY,
      'ingress-nginx verifies only if this is "on", and Rouse unless it is "off"; write one of those',
    );
  }
}

/** ingress-nginx lends one Ingress's Secret to all others of its host, even those in other namespaces. */
function reportInherited(reader: NginxReader): void {
  const { ingress, view } = reader;
  const lenders = hostsOf(ingress).flatMap((host) => view.find(WITH_SECRET_BY_HOST, host));
  const lender = lenders.find((other) => isServed(other, view))?.metadata;
  if (lender === undefined) return;
  const from = `Ingress ${lender.namespace}/${lender.name}`;
  reader.differs(
    SECRET,
    `ingress-nginx applied the proxy-ssl-* of ${from} to the whole host, and Rouse does not; copy them here`,
  );
}

function readServerName(reader: NginxReader): boolean {
  const text = reader.text(SERVER_NAME) ?? "off";
  if (text !== "on" && !OFF.test(text)) reader.invalid(SERVER_NAME, '"on" or "off"');
  return text === "on";
}

function readName(reader: NginxReader, verifies: boolean): string | undefined {
  const text = reader.text(NAME) ?? DEFAULT_NAME;
  if (isIP(text) !== 0) return text;
  // nginx drops a port too.
  const name = text.replace(/\.?(:\d{1,5})?$/, "");
  if (name.length <= MAX_NAME_LENGTH && HOST_NAME.test(name)) return name;
  const expected = "a host name, without variables";
  return verifies
    ? reader.refuse(NAME, `${quote(text)} cannot be verified; write ${expected}`)
    : reader.invalid(NAME, expected);
}

function readVersion(reader: NginxReader): BackendTls["version"] {
  const versions = new Set(reader.text(PROTOCOLS)?.split(/\s+/));
  const known = (["TLSv1.2", "TLSv1.3"] as const).filter((version) => versions.has(version));
  if (known.length < versions.size) return reader.invalid(PROTOCOLS, "TLSv1.2, TLSv1.3 or both, with a space between");
  return known.length === 1 ? known[0] : undefined;
}

function readCiphers(reader: NginxReader): string | undefined {
  const text = reader.text(CIPHERS) ?? "DEFAULT";
  if (!/^[\w+:!-]{1,4096}$/.test(text)) return reader.invalid(CIPHERS, "OpenSSL's names with colons between");
  // The suites of TLS 1.3 cannot be chosen, in nginx either.
  const ciphers = text
    .split(":")
    .filter((name) => !name.startsWith("TLS_"))
    .join(":");
  if (ciphers === "DEFAULT" || ciphers === "") return undefined;
  if (offersCiphers(ciphers)) return ciphers;
  return reader.refuse(CIPHERS, "Rouse has none of these ciphers; add one with ECDHE and AES-GCM or ChaCha20");
}

function hostsOf({ spec }: Ingress): string[] {
  return [...new Set(spec?.rules?.map(({ host = "" }) => host))];
}
