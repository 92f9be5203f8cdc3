// Reads the values that Rouse's and ingress-nginx's annotations for external auth have in common. A reader here returns
// a string to say what is wrong.

import type { AuthUrl, ExternalAuth } from "../model/routing/external-auth.ts";
import type { Template } from "../model/routing/template.ts";
import type { AnnotationReader } from "./annotation-reader.ts";
import { quote } from "./findings.ts";
import { POLICY_ANNOTATIONS } from "./names.ts";
import { readVariables } from "./nginx-variables.ts";

const { authUrl, authSignin, authResponseHeaders } = POLICY_ANNOTATIONS;

/** The scheme, the host, the port and the rest. */
const URL_PARTS =
  /^(https?|\$scheme|\$\{scheme\}):\/\/(\[[\da-f:.]+\]|[^/?#:@[\]\\]+?)(?::(\d{1,5}))?((?:[/?]|\$\{?request_uri)[^#]*)?$/i;
const OWN_HOST = /^\$\{?(host|http_host|best_http_host|server_name)\}?$/;
const SIGN_IN = /^(https?:\/\/|\$\{?(pass_access_)?scheme\}?:\/\/|\/)/i;
const MAX_URL_LENGTH = 4_096;
const MAX_HEADERS = 64;

export type AuthSettings = Pick<ExternalAuth, "url" | "signIn" | "responseHeaders">;

/** Reports well-formed values that a gateway would still refuse, such as an address that it may not call. */
export type AuthCheck = (settings: AuthSettings, reader: AnnotationReader) => void;

/** Rouse's own annotations. A blank URL is an error, because a template that lacks its value must not open the route. */
export function authSettings(reader: AnnotationReader, check: AuthCheck | undefined): AuthSettings | undefined {
  const read = <T extends object>(name: string, parse: (text: string) => T | string): T | undefined => {
    const text = reader.text(name)?.trim();
    const value = text || (text === "" && name === authUrl) ? parse(text) : undefined;
    if (typeof value !== "string") return value;
    reader.field(name).error(value);
    return undefined;
  };
  if (reader.text(authUrl) === undefined) {
    // Whoever wrote one of these takes the route to be guarded.
    for (const name of [authSignin, authResponseHeaders])
      read(name, () => `needs ${authUrl}; add that, or remove this`);
    return undefined;
  }
  const url = read(authUrl, readAuthUrl);
  const signIn = read(authSignin, strictSignIn);
  const responseHeaders = read(authResponseHeaders, readHeaderNames) ?? [];
  if (url === undefined) return undefined;
  const settings = { url, signIn, responseHeaders };
  check?.(settings, reader);
  return settings;
}

export function readAuthUrl(text: string): AuthUrl | string {
  const [, scheme, name, digits, rest = ""] = (fitsInUrl(text) && URL_PARTS.exec(text)) || [];
  const port = digits === undefined ? undefined : Number(digits);
  const shown = quote(text.replace(/\/\/[^/]*@/, "//...@"));
  const invalid = `${shown} is not valid; write a URL such as http://sso.auth.svc/verify, with no user or password`;
  if (scheme === undefined || name === undefined || port === 0 || (port ?? 0) > 65_535) return invalid;
  const { template: target, unknown } = readVariables(/^[/$]/.test(rest) ? rest : `/${rest}`);
  if (unknown.length > 0) return lacking(unknown);
  const url: AuthUrl = { port, target };
  if (!scheme.startsWith("$")) url.scheme = scheme.toLowerCase() as "http" | "https";
  if (OWN_HOST.test(name)) return url;
  if (name.includes("$")) {
    return "a client could choose the server through the variable in its host; write a name, or $host alone";
  }
  // This turns every way of writing an IP address, such as 0x7f.1, into the usual one.
  url.host = URL.parse(`http://${name}`)?.hostname.replace(/^\[|\]$|\.$/g, "");
  return url.host ? url : invalid;
}

/** Adds the request's URL as the query parameter `parameter`, unless the sign-in URL gives that a value itself. */
export function readSignIn(text: string, parameter = "rd"): ReturnType<typeof readVariables> | string {
  if (!fitsInUrl(text) || !SIGN_IN.test(text)) {
    return `${quote(text)} is not valid; write a URL such as https://sso.example.com/start, or a path`;
  }
  const [, url = "", query = "", fragment = ""] = /^([^?#]*(?:\?([^#]*))?)(.*)$/s.exec(text) ?? [];
  if (new URLSearchParams(query).get(parameter)) return readVariables(text);
  const separator = query !== "" ? "&" : url.endsWith("?") ? "" : "?";
  return readVariables(`${url}${separator}${parameter}=$scheme://$http_host$escaped_request_uri${fragment}`);
}

export function readHeaderNames(text: string): string[] | string {
  const names = text.split(",").flatMap((name) => name.trim() || []);
  const bad = names.find((name) => !/^[\w-]+$/.test(name));
  if (bad !== undefined) return `${quote(bad)} is not valid; write the names of headers, with commas between`;
  if (names.length > MAX_HEADERS) return `has more than ${MAX_HEADERS} names; remove some`;
  return [...new Map(names.map((name) => [name.toLowerCase(), name])).values()];
}

function strictSignIn(text: string): Template | string {
  const signIn = readSignIn(text);
  if (typeof signIn === "string") return signIn;
  return signIn.unknown.length > 0 ? lacking(signIn.unknown) : signIn.template;
}

function lacking(variables: string[]): string {
  return `Rouse does not have ${variables.join(", ")}; take it out of the URL`;
}

function fitsInUrl(text: string): boolean {
  return text.length <= MAX_URL_LENGTH && !/[\p{Cc} ]/u.test(text);
}
