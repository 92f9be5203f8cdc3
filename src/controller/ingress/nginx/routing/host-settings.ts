// ingress-nginx makes one nginx server of all the Ingresses for a host, so some of their settings apply to them all.

import type { Problem } from "../../../../model/condition.ts";
import { createdAtMs } from "../../../../model/object.ts";
import type { Index, View } from "../../../../model/plan.ts";
import { isAcmePath } from "../../../routing/acme.ts";
import { hostProblem } from "../../../routing/hosts.ts";
import { isServed } from "../../class.ts";
import type { Ingress } from "../../objects.ts";
import { NGINX_PREFIX, NginxReader } from "../reader.ts";
import { HOST_PROTECTIONS } from "../unsupported.ts";

/** Each alias gets a copy of every route of its host, so this bounds the aliases times the paths. */
const MAX_ALIAS_PATHS = 10_000;

const HOST_WIDE = [
  ...["use-regex", "rewrite-target", "server-alias", "app-root", "from-to-www-redirect"],
  ...HOST_PROTECTIONS.map(({ name }) => name),
];

/**
 * A key names a host and one fact of an Ingress on it: a host-wide annotation, a path, `=` and an exact path, `tls` or
 * `rule`. A plan looks up only the facts that it needs, so it is not made again for each change to a neighbour.
 */
const BY_HOST: Index<Ingress> = {
  kind: "Ingress",
  keys: ({ metadata, spec }) =>
    (spec?.rules ?? []).flatMap(({ host = "", http }) => {
      const paths = (http?.paths ?? []).map(({ path }) => path || "/");
      // cert-manager's solver comes and goes, and must not take a host from the Ingress whose alias it is.
      const isSolver = paths.length > 0 && paths.every(isAcmePath);
      const annotations = HOST_WIDE.filter((name) => metadata.annotations?.[NGINX_PREFIX + name] !== undefined);
      const exact = (http?.paths ?? []).flatMap(({ path, pathType }) => (pathType === "Exact" ? `=${path}` : []));
      const facts = [
        ...annotations,
        ...paths,
        ...exact,
        ...(spec?.tls?.length ? ["tls"] : []),
        ...(isSolver ? [] : ["rule"]),
      ];
      return facts.map((fact) => `${host} ${fact}`);
    }),
};

/** The Ingresses that are served on `host` and have this fact, the oldest first. Their readers' reports are not used. */
function neighbours(view: View, host: string, fact: string): NginxReader[] {
  return view
    .find(BY_HOST, `${host} ${fact}`)
    .filter((other) => isServed(other, view) && !hostProblem(view, other.metadata.namespace ?? "", host))
    .sort((one, other) => createdAtMs(one) - createdAtMs(other))
    .map((other) => new NginxReader(other, view))
    .filter((reader) => !reader.flag("canary"));
}

/** Whether a path of this Ingress makes regular expressions of all the paths of its host. */
export function isExpression(reader: NginxReader, path: string): boolean {
  return reader.flag("use-regex") === true || (reader.text("rewrite-target") ?? path) !== path;
}

export function usesExpressions(own: NginxReader, host: string): boolean {
  const asks = (reader: NginxReader): boolean =>
    (reader.ingress.spec?.rules ?? [])
      .filter((rule) => (rule.host ?? "") === host)
      .some(({ http }) => http?.paths.some(({ path }) => isExpression(reader, path || "/")));
  return asks(own) || ["use-regex", "rewrite-target"].some((name) => neighbours(own.view, host, name).some(asks));
}

/** As in ingress-nginx, any `tls` section counts, even one for other hosts, and so does that of the host's wildcard. */
export function hasTls({ ingress, view }: NginxReader, host: string): boolean {
  if (host === "") return false;
  if (ingress.spec?.tls?.length) return true;
  return [host, host.replace(/^[^.]+\./, "*.")].some((name) => neighbours(view, name, "tls").length > 0);
}

export function hasPath(view: View, host: string, path: string): boolean {
  return neighbours(view, host, path).length > 0;
}

export function hasExactPath(view: View, host: string, path: string): boolean {
  return hasPath(view, host, `=${path}`);
}

/** Whether this Ingress is the one whose annotation holds for the host. */
export function isFirstWith(own: NginxReader, host: string, name: string): boolean {
  const first = neighbours(own.view, host, name).find((reader) => reader.text(name) && reader.text(name) !== "false");
  return first?.source.name === own.source.name && first.source.namespace === own.source.namespace;
}

/** The names in `server-alias` that Rouse serves, those that it cannot, and how many more there is no room for. */
export function readAliases(reader: NginxReader): { names: string[]; others: string[]; excess: number } {
  const text = reader.text("server-alias")?.toLowerCase() ?? "";
  const isName = (alias: string): boolean => /^(?:\*\.)?[a-z\d_][\w.-]{0,252}$/.test(alias);
  const all = [...new Set(text.split(/[\s,]+/).filter(Boolean))];
  const valid = all.filter(isName);
  const names = text === "" ? [] : valid.slice(0, MAX_ALIAS_PATHS / pathCount(reader.view, aliasedHost(reader)));
  return { names, others: all.filter((alias) => !isName(alias)), excess: valid.length - names.length };
}

/** The aliases of an Ingress with several hosts are for the first in the alphabet. */
function aliasedHost({ ingress }: NginxReader): string {
  return ingress.spec?.rules?.map(({ host = "" }) => host).sort()[0] ?? "";
}

function pathCount(view: View, host: string): number {
  const rules = neighbours(view, host, "rule").flatMap(({ ingress }) => ingress.spec?.rules ?? []);
  const counts = rules.filter((rule) => (rule.host ?? "") === host).map(({ http }) => http?.paths.length || 1);
  return counts.reduce((sum, count) => sum + count, 0) || 1;
}

/** The other names of a host. */
export function aliasesOf(own: NginxReader, host: string): string[] {
  const first = neighbours(own.view, host, "server-alias").find((reader) => reader.text("server-alias"));
  return first && aliasedHost(first) === host ? readAliases(first).names.filter((name) => isFree(own, name)) : [];
}

/** The name with or without `www.` that this Ingress redirects to its host, if any. */
export function wwwNameOf(own: NginxReader, host: string): string | undefined {
  if (!own.flag("from-to-www-redirect") || host === "" || host.startsWith("*")) return undefined;
  const name = host.startsWith("www.") ? host.slice(4) : `www.${host}`;
  const isAlias = aliasesOf(own, host).includes(name);
  return !isAlias && isFree(own, name) && isFirstWith(own, host, "from-to-www-redirect") ? name : undefined;
}

/** Whether no Ingress has a rule for the name, and it belongs to no other namespace. */
function isFree({ view, source }: NginxReader, name: string): boolean {
  return !hostProblem(view, source.namespace, name) && neighbours(view, name, "rule").length === 0;
}

/** A protection that another Ingress asks for on the whole host, and that Rouse cannot give. */
export function hostRefusal({ view, ingress }: NginxReader, host: string): Problem | undefined {
  for (const { name, applies } of HOST_PROTECTIONS) {
    const source = neighbours(view, host, name).find((other) => other.ingress !== ingress && applies(other))?.source;
    if (source === undefined) continue;
    return {
      reason: "UnsupportedAnnotation",
      message: `${NGINX_PREFIX}${name} of Ingress ${source.namespace}/${source.name} protects all of ${host || "any host"}, and Rouse cannot carry it out, so this Ingress's requests there get 500 too. See that Ingress's Events.`,
    };
  }
  return undefined;
}
