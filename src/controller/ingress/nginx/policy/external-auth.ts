import { readAuthUrl, readHeaderNames, readSignIn } from "../../../../manifest/external-auth.ts";
import { readVariables } from "../../../../manifest/nginx-variables.ts";
import type { ExternalAuth } from "../../../../model/routing/external-auth.ts";
import type { Template } from "../../../../model/routing/template.ts";
import { addressFault, authorityOf, CALL_HEADERS, headersFault } from "../../../policy/auth-call.ts";
import type { PolicyPart } from "../../../policy/reading.ts";
import type { NginxReader } from "../reader.ts";
import { headersInConfigMap } from "./config-map-headers.ts";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"];

/** Rouse always keeps its connections to an auth service open, so these have nothing to change. */
const KEEP_ALIVE = ["auth-keepalive", "auth-keepalive-requests", "auth-keepalive-timeout", "auth-keepalive-share-vars"];

/** In ingress-nginx too, these have no effect without `auth-url`. */
const WITH_URL = [
  "auth-method",
  "auth-signin",
  "auth-signin-redirect-param",
  "auth-response-headers",
  "auth-request-redirect",
  "auth-always-set-cookie",
  "auth-proxy-set-headers",
  "auth-cache-key",
  "auth-cache-duration",
];

export function nginxExternalAuth(reader: NginxReader): PolicyPart {
  reader.markRead(...KEEP_ALIVE, ...WITH_URL);
  const text = reader.text("auth-url");
  if (reader.flag("enable-global-auth") && text === undefined) {
    reader.refuse("enable-global-auth", "Rouse does not read the controller's global-auth-url; copy it to auth-url");
  }
  if (text === undefined) return {};
  if (reader.text("auth-cache-key") !== undefined) {
    reader.differs("auth-cache-key", "Rouse caches no verdict, so the auth service must bear a call for each request");
  }
  const url = readAuthUrl(text);
  const method = reader.text("auth-method") ?? "GET";
  const responseHeaders = readHeaderNames(reader.text("auth-response-headers") ?? "");
  const urlFault = typeof url === "string" ? url : addressFault(url, reader.view.settings);
  const namesFault = typeof responseHeaders === "string" ? responseHeaders : headersFault(responseHeaders);
  if (urlFault) reader.refuse("auth-url", urlFault);
  if (!METHODS.includes(method)) reader.refuse("auth-method", `write one of ${METHODS.join(", ")}`);
  if (namesFault) reader.refuse("auth-response-headers", namesFault);
  if (typeof url === "string" || typeof responseHeaders === "string") return {};
  const externalAuth: ExternalAuth = {
    url,
    method,
    authority: authorityOf(url, undefined),
    requestHeaders: requestHeadersOf(reader),
    verify: false,
    signIn: signInOf(reader),
    responseHeaders,
    alwaysSetCookie: reader.flag("auth-always-set-cookie") ?? false,
  };
  return { guards: { externalAuth } };
}

function requestHeadersOf(reader: NginxReader): ExternalAuth["requestHeaders"] {
  const headers: ExternalAuth["requestHeaders"] = [
    ...CALL_HEADERS,
    ["X-Sent-From", ["nginx-ingress-controller"]],
    // ingress-nginx does not send it, and with it oauth2-proxy would begin to let its --skip-auth-route paths through.
    ["X-Forwarded-Uri", []],
  ];
  const redirect = reader.text("auth-request-redirect");
  if (redirect !== undefined && /\p{Cc}/u.test(redirect)) reader.invalid("auth-request-redirect", "a URL");
  else if (redirect !== undefined) {
    headers.push(["X-Auth-Request-Redirect", known(reader, "auth-request-redirect", readVariables(redirect))]);
  }
  headers.push(...configuredHeaders(reader));
  return [...new Map(headers.map((header) => [header[0].toLowerCase(), header])).values()];
}

/** The service may decide by these, as by a required group, so the Ingress is not served unless all can be sent. */
function configuredHeaders(reader: NginxReader): ExternalAuth["requestHeaders"] {
  const annotation = "auth-proxy-set-headers";
  const headers = headersInConfigMap(reader, annotation) ?? [];
  const fault = headersFault(headers.map(([name]) => name));
  if (fault) reader.refuse(annotation, fault);
  return headers.map(([name, bytes]) => {
    const { template, unknown } = readVariables(Buffer.from(bytes, "latin1").toString());
    if (unknown.length > 0)
      reader.refuse(annotation, `Rouse does not have ${unknown.join(", ")}; take it out of ${name}`);
    return [name, template];
  });
}

function signInOf(reader: NginxReader): Template | undefined {
  const text = reader.text("auth-signin");
  if (text === undefined) return undefined;
  let parameter = reader.text("auth-signin-redirect-param");
  if (!/^[\w.~-]*$/.test(parameter ?? ""))
    parameter = reader.invalid("auth-signin-redirect-param", "a name such as rd");
  const signIn = readSignIn(text, parameter);
  return typeof signIn === "string" ? reader.invalid("auth-signin", "a URL") : known(reader, "auth-signin", signIn);
}

function known(reader: NginxReader, name: string, { template, unknown }: ReturnType<typeof readVariables>): Template {
  if (unknown.length > 0) reader.differs(name, `Rouse leaves ${unknown.join(", ")} empty; check that nothing needs it`);
  return template;
}
