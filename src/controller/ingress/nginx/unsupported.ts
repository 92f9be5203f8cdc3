// The annotations of ingress-nginx that Rouse does not carry out, and what follows from each.

import { quote } from "../../../manifest/findings.ts";
import { type NginxReader, nginxAnnotation } from "./reader.ts";
import { beyondHeaders, isEmptySnippet } from "./snippets.ts";

/** Rouse streams bodies, bounds its own buffers and picks pods itself, so these have nothing to change. */
const NEEDLESS = [
  ...["client-body-buffer-size", "proxy-buffer-size", "proxy-buffering", "proxy-buffers-number"],
  ...["proxy-busy-buffers-size", "proxy-max-temp-file-size", "proxy-request-buffering", "enable-rewrite-log"],
];

/** These values ask for what Rouse does anyway. */
const HARMLESS: Record<string, RegExp> = {
  "proxy-http-version": /^1\.1$/,
  "proxy-redirect-from": /^off$/,
  "proxy-redirect-to": /^off$/,
  "proxy-cookie-domain": /^off$/,
  "proxy-cookie-path": /^off$/,
  "connection-proxy-header": /^(?:keep-alive|upgrade)$/i,
  "service-upstream": /^false$/,
  "http2-push-preload": /^false$/,
  "use-port-in-redirects": /^false$/,
  "enable-opentelemetry": /^false$/,
};

const ADVICE: [names: string[], how: string][] = [
  [["custom-http-errors"], "clients get the backend's own error responses; have the application send its error pages"],
  [["mirror-target"], "no request is mirrored"],
  [["load-balance"], "each request goes to the pod with the fewest open requests; remove it"],
  [["service-upstream"], "Rouse sends to the pods and not to the Service's address, which a mesh may need to allow"],
  [["proxy-redirect-from", "proxy-redirect-to"], "Location is not rewritten; give the application its public URL"],
  [["proxy-cookie-domain", "proxy-cookie-path"], "cookies are not rewritten; give the application its public URL"],
  [
    ["proxy-next-upstream", "proxy-next-upstream-timeout", "proxy-next-upstream-tries"],
    "Rouse retries only where that is safe, and never because of a status or a slow answer; let clients retry those",
  ],
  [["ssl-ciphers", "ssl-prefer-server-ciphers"], "all hosts have Rouse's own ciphers, of TLS 1.2 and 1.3"],
  [["enable-access-log"], "requests are logged for all routes or none, by --access-log"],
  [["enable-opentelemetry"], "requests are traced for all routes or none, by the gateway's own settings"],
];

interface Protection {
  name: string;
  applies(reader: NginxReader): boolean;
  why(reader: NginxReader): string;
}

function snippet(name: string): Protection {
  const directive = (reader: NginxReader): string | undefined => beyondHeaders(reader.text(name) ?? "");
  return {
    name,
    applies: (reader) => directive(reader) !== undefined,
    why: (reader) =>
      `Rouse runs no snippets, and this one's ${quote(directive(reader) ?? "")} may protect something. Say the same with annotations or in the application, then remove it`,
  };
}

/** These protect every Ingress of their host. */
export const HOST_PROTECTIONS: Protection[] = [
  snippet("server-snippet"),
  {
    name: "auth-tls-secret",
    applies: (reader) =>
      reader.text("auth-tls-secret") !== undefined && reader.text("auth-tls-verify-client") !== "off",
    why: () =>
      "Rouse cannot ask for client certificates on an Ingress. Move this host to a Gateway with tls.frontend, or keep it on another controller",
  },
  {
    name: "ssl-passthrough",
    applies: (reader) => reader.flag("ssl-passthrough") === true,
    why: () =>
      "Rouse cannot pass TLS through. Let it end TLS, with backend-protocol HTTPS, or use a LoadBalancer Service",
  },
];

const PROTECTIONS: Protection[] = [
  ...HOST_PROTECTIONS,
  ...["configuration-snippet", "stream-snippet", "auth-snippet"].map(snippet),
  ...["enable-modsecurity", "enable-owasp-core-rules", "modsecurity-snippet"].map((name) => ({
    name,
    applies: (reader: NginxReader) => asksForModSecurity(reader, name),
    why: () => "Rouse has no web application firewall. Put one in front of it, then remove the annotation",
  })),
];

function asksForModSecurity(reader: NginxReader, name: string): boolean {
  const asks = name === "modsecurity-snippet" ? reader.text(name) !== undefined : reader.flag(name) === true;
  const turnsOff = /^SecRuleEngine\s+Off$/i.test(reader.text("modsecurity-snippet") ?? "");
  return asks && !turnsOff && reader.flag("enable-modsecurity") !== false;
}

/** Call it last: it looks only at the annotations that nothing else has read. */
export function reportUnsupported(reader: NginxReader): void {
  const unread = new Set(reader.unread());
  const unreadText = (name: string): string | undefined => (unread.has(name) ? reader.text(name) : undefined);
  reader.markRead(...NEEDLESS);
  for (const { name, applies, why } of PROTECTIONS) {
    const text = unreadText(name);
    if (text === undefined) continue;
    if (applies(reader)) reader.refuse(name, why(reader));
    else if (name.endsWith("-snippet") && name !== "modsecurity-snippet" && !isEmptySnippet(text)) {
      const instead = name === "auth-snippet" ? "auth-proxy-set-headers" : "custom-headers or the application";
      reader.differs(name, `Rouse runs no snippets, so its headers are not set; use ${instead}`);
    }
  }
  for (const [name, value] of Object.entries(HARMLESS)) {
    if (value.test(nginxAnnotation(reader.ingress, name)?.trim() ?? "")) reader.markRead(name);
  }
  const rest = new Set(reader.unread());
  for (const [names, how] of ADVICE) for (const name of names) if (rest.has(name)) reader.differs(name, how);
}
