import { asSent } from "../../../http/grammar.ts";
import { isRefusedEdit } from "../../../http/protected-fields.ts";
import type { Header, HeaderEdits, PathRewrite, Target } from "../../../model/routing/route.ts";
import type { Filter, HeaderModifier, NameValue, PathModifier } from "../objects.ts";
import { firstOfEach } from "./matches.ts";

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const CONTROL_CHARACTER = /(?!\t)\p{Cc}/u;

const SUPPORTED = ["RequestHeaderModifier", "ResponseHeaderModifier", "RequestRedirect", "URLRewrite", "RequestMirror"];

/** What Rouse cannot do of these filters. */
export function unsupportedIn(filters: Filter[]): string[] {
  return filters.flatMap(({ type, requestHeaderModifier, responseHeaderModifier, requestRedirect, urlRewrite }) => {
    if (type === "CORS") return ["the CORS filter on a backend, only on a rule"];
    if (!SUPPORTED.includes(type)) return [`the ${type} filter`];
    const { set = [], add = [], remove = [] } = requestHeaderModifier ?? responseHeaderModifier ?? {};
    const edits = [...set, ...add, ...remove.map((name) => ({ name, value: "" }))];
    const faults = edits.flatMap(({ name, value }) => {
      if (!HEADER_NAME.test(name) || isRefusedEdit(name)) return [`an edit of header ${name}`];
      return CONTROL_CHARACTER.test(value) ? [`a control character in header ${name}`] : [];
    });
    const path = pathRewriteOf((requestRedirect ?? urlRewrite)?.path)?.value ?? "";
    return /[?#]/.test(path) ? [...faults, "a replacement path with ? or #"] : faults;
  });
}

/** Adds filters, which must be supported, to what already happens to a target's requests. */
export function withFilters(target: Target, filters: Filter[]): Target {
  const result = { ...target };
  for (const { requestHeaderModifier, responseHeaderModifier, requestRedirect, urlRewrite } of filters) {
    if (requestHeaderModifier) result.requestHeaders = followedBy(result.requestHeaders, requestHeaderModifier);
    if (responseHeaderModifier) result.responseHeaders = followedBy(result.responseHeaders, responseHeaderModifier);
    if (urlRewrite) {
      const { host, path } = result.rewrite ?? {};
      result.rewrite = { host: urlRewrite.hostname ?? host, path: pathRewriteOf(urlRewrite.path) ?? path };
    }
    if (requestRedirect) {
      const { statusCode, scheme, hostname, port, path } = requestRedirect;
      result.redirect = { status: statusCode, scheme, host: hostname, port, path: pathRewriteOf(path) };
      result.backend = undefined;
    }
  }
  return result;
}

function pathRewriteOf(modifier: PathModifier | undefined): PathRewrite | undefined {
  if (modifier === undefined) return undefined;
  if (modifier.type === "ReplaceFullPath") return { type: "full", value: modifier.replaceFullPath ?? "" };
  return { type: "prefix", value: modifier.replacePrefixMatch ?? "" };
}

/** One set of edits with the effect of two. The proxy removes, then sets, then adds. */
function followedBy(
  earlier: HeaderEdits | undefined,
  { set = [], add = [], remove = [] }: HeaderModifier,
): HeaderEdits {
  const replaced = new Set([...set.map(({ name }) => name), ...remove].map((name) => name.toLowerCase()));
  const after = (before: Header[] = [], later: NameValue[]): Header[] => [
    ...before.filter(([name]) => !replaced.has(name.toLowerCase())),
    ...firstOfEach(later).map(({ name, value }): Header => [name, asSent(value.trim())]),
  ];
  return {
    set: after(earlier?.set, set),
    add: after(earlier?.add, add),
    remove: [...(earlier?.remove ?? []), ...remove.map((name) => name.toLowerCase())],
  };
}
