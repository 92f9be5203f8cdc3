// The annotations that make a new path, host or URL out of a request's own.

import { quote } from "../../../../manifest/findings.ts";
import { readVariables } from "../../../../manifest/nginx-variables.ts";
import type { CaptureTemplate, Substitution, Target } from "../../../../model/routing/route.ts";
import type { IngressBackend } from "../../objects.ts";
import type { NginxReader } from "../reader.ts";

const URL_START = /^(?:https?:\/\/|\$scheme|\$\{scheme\})/i;
/** Nothing that could end a header's value, or a word of nginx's configuration. */
const ONE_WORD = /^[^\s\p{Cc}]+$/u;
const HOST = /^[\w.:[\]${}-]+$/;

/** What the annotations say, checked. Each text may have variables. */
export interface Rewrites {
  target?: string;
  forwardedPrefix?: string;
  host?: string;
  redirect?: { status: number; url: string };
}

export function readRewrites(reader: NginxReader): Rewrites {
  const target = readText(reader, "rewrite-target", ONE_WORD, "a path with no spaces");
  const forwardedPrefix = readText(reader, "x-forwarded-prefix", ONE_WORD, "a path with no spaces");
  const host = readText(reader, "upstream-vhost", HOST, "a host name");
  const temporal = readRedirect(reader, "temporal-redirect", 302, 307);
  const permanent = readRedirect(reader, "permanent-redirect", 301, 308);
  return { target, forwardedPrefix, host, redirect: temporal ?? permanent };
}

/** Without the rewrite, requests would reach paths or hosts that it keeps them from, so a bad one is refused. */
function readText(reader: NginxReader, name: string, form: RegExp, expected: string): string | undefined {
  const text = reader.text(name);
  if (text === undefined) return undefined;
  if (!form.test(text)) return reader.refuse(name, `${quote(text)} is not valid; write ${expected}`);
  const { unknown } = templateOf(withNames(text, reader, undefined));
  return unknown.length === 0
    ? text
    : reader.refuse(name, `Rouse has no variable ${unknown.join(", ")}; do without it`);
}

function readRedirect(reader: NginxReader, name: string, usual: number, highest: number): Rewrites["redirect"] {
  let status = reader.integer(`${name}-code`) ?? usual;
  if (status < 300 || status > highest) status = reader.invalid(`${name}-code`, `300 to ${highest}`) ?? usual;
  const text = reader.text(name);
  if (text !== undefined && !URL_START.test(text)) return reader.invalid(name, "a URL that begins with http or https");
  const url = readText(reader, name, ONE_WORD, "a URL with no spaces");
  return url === undefined ? undefined : { status, url };
}

/** The target that answers every request for this path with a redirect, if the annotations ask for one. */
export function redirectTarget(reader: NginxReader, rewrites: Rewrites, path: WrittenPath): Target | undefined {
  const { redirect, target } = rewrites;
  const read = (text: string): CaptureTemplate => templateOf(withNames(text, reader, path.backend)).template;
  if (redirect) {
    return { weight: 1, redirect: { status: redirect.status }, substitution: splitUrl(redirect.url, read) };
  }
  if (target === undefined || !URL_START.test(target)) return undefined;
  return { weight: 1, redirect: { status: 302 }, substitution: rewriteTo(target, read) };
}

export function substitutionFor(reader: NginxReader, rewrites: Rewrites, path: WrittenPath): Substitution | undefined {
  const { target, forwardedPrefix, host } = rewrites;
  const read = (text: string): CaptureTemplate => templateOf(withNames(text, reader, path.backend)).template;
  const rewritesPath = target !== undefined && target !== path.value;
  if (!rewritesPath && host === undefined) return undefined;
  return {
    ...(rewritesPath && rewriteTo(target, read)),
    ...(rewritesPath && forwardedPrefix && { forwardedPrefix: read(forwardedPrefix) }),
    ...(host && { host: read(host) }),
  };
}

/** A path as it is written, and its backend. */
interface WrittenPath {
  value: string;
  backend: IngressBackend | undefined;
}

/** In nginx a final `?` drops the client's query. */
function rewriteTo(target: string, read: (text: string) => CaptureTemplate): Substitution {
  return { ...splitUrl(target.replace(/\?$/, ""), read), keepsQuery: !target.endsWith("?") };
}

function splitUrl(url: string, read: (text: string) => CaptureTemplate): Substitution {
  const mark = url.indexOf("?");
  return mark < 0 ? { path: read(url) } : { path: read(url.slice(0, mark)), query: read(url.slice(mark + 1)) };
}

/** Fills in the variables that ingress-nginx sets for each path. Service meshes use them in `upstream-vhost`. */
function withNames(text: string, { source }: NginxReader, backend: IngressBackend | undefined): string {
  const { name = "", port } = backend?.service ?? {};
  const values = new Map([
    ["namespace", source.namespace],
    ["ingress_name", source.name],
    ["service_name", name],
    ["service_port", String(port?.name || port?.number || "")],
  ]);
  return text.replace(/\$(\w+)|\$\{(\w+)\}/g, (all, plain, braced) => values.get(plain ?? braced) ?? all);
}

function templateOf(text: string): { template: CaptureTemplate; unknown: string[] } {
  const template: CaptureTemplate = [];
  const unknown: string[] = [];
  // Splitting by an expression with a group gives text and group numbers in turn. A number is one digit.
  for (const [index, part] of text.split(/\$([1-9])/).entries()) {
    const read = index % 2 === 1 ? { template: [Number(part)], unknown: [] } : readVariables(part);
    template.push(...read.template);
    unknown.push(...read.unknown);
  }
  return { template, unknown };
}
