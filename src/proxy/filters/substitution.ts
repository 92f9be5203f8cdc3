import { Field } from "../../http/field.ts";
import { type Captures, PathExpression } from "../../model/routing/path-expression.ts";
import type { CaptureTemplate, Route, Substitution, Target } from "../../model/routing/route.ts";
import { escapeByte, isPlain, MAX_AMBIGUOUS_LENGTH, readingsOf } from "../../router/path.ts";
import { pathOf, queryOf } from "../../router/request.ts";
import { decodedPath, escapeParameter, escapePath } from "../../router/tidy.ts";
import type { Filter, FilteredRequest, Refusal, Reply } from "./filter.ts";
import { compileTemplate } from "./template.ts";

type Fill = (request: FilteredRequest, captures: Captures) => string;

const NO_CAPTURES: Captures = [];
const AMBIGUOUS: Refusal = { kind: "refuse", cause: "ambiguous-path" };
const asItIs = (text: string): string => text;
const printable = (text: string): string => text.replace(/[^!-~]/g, escapeByte);

/** Rewrites or redirects a request with what its route's expression has captured, as nginx does. */
export function substitution({ substitution, redirect }: Target, route: Route): Filter | undefined {
  if (substitution === undefined) return undefined;
  const capture = capturer(route);
  const target = targetFiller(substitution, redirect !== undefined);
  const host = substitution.host && filler(substitution.host, escapePath);
  const prefix = substitution.forwardedPrefix && filler(substitution.forwardedPrefix, escapePath);
  return {
    onRequest(request): Reply | Refusal | undefined {
      const { head } = request;
      const captures = capture(head.target);
      if (captures === null) return AMBIGUOUS;
      const next = target?.(request, captures);
      if (redirect !== undefined) {
        return { kind: "reply", status: redirect.status, headers: [["Location", printable(next ?? "")]], text: "" };
      }
      if (prefix !== undefined) {
        const field = Field.of("X-Forwarded-Prefix", prefix(request, captures));
        head.fields = head.fields.filter((other) => !other.hasName("x-forwarded-prefix"));
        head.fields.push(field);
      }
      if (host !== undefined) head.authority = host(request, captures) || head.authority;
      if (next === undefined || head.target === "*") return undefined;
      head.target = next.startsWith("/") ? next : `/${next}`;
      return mayClimb(pathOf(head.target)) ? AMBIGUOUS : undefined;
    },
  };
}

function capturer({ path }: Route): (target: string) => Captures | null {
  if (path.type !== "regex") return () => NO_CAPTURES;
  const expression = PathExpression.of(path);
  return (target) => expression.captures(decodedPath(pathOf(target)));
}

function targetFiller({ path, query, keepsQuery }: Substitution, redirects: boolean): Fill | undefined {
  if (path === undefined) return undefined;
  // A redirect's text is a URL, which has its escapes already.
  const fillPath = filler(path, redirects ? escapePath : asItIs);
  const escapeWhole = redirects ? asItIs : escapePath;
  const fillQuery = query && filler(query, escapeParameter);
  return (request, captures) => {
    const start = escapeWhole(fillPath(request, captures));
    const sent = keepsQuery ? queryOf(request.head.target) : "";
    const own = fillQuery ? printable(fillQuery(request, captures)) : "";
    if (own === "") return sent.length > 1 ? start + sent : start;
    return sent.length > 1 ? `${start}?${own}&${sent.slice(1)}` : `${start}?${own}`;
  };
}

/** `escapeDecoded` is applied to what comes from the decoded path, which may hold any byte. */
function filler(template: CaptureTemplate, escapeDecoded: (text: string) => string): Fill {
  const parts = template.map((part): Fill => {
    if (typeof part === "string") return () => part;
    if (typeof part === "number") return (_, captures) => escapeDecoded(captures[part] ?? "");
    if (part.variable === "path") return ({ head }) => escapeDecoded(decodedPath(pathOf(head.target)));
    return compileTemplate([part]);
  });
  return (request, captures) => {
    let text = "";
    for (const fill of parts) text += fill(request, captures);
    return text;
  };
}

/**
 * Whether some application would find a `..` segment in a rewritten path. Rewriting `/app(.*)` to `/tenant/$1` makes one
 * of `/app../other`, which has none itself.
 */
function mayClimb(path: string): boolean {
  if (isPlain(path)) return false;
  const readings = path.length > MAX_AMBIGUOUS_LENGTH ? undefined : readingsOf(path);
  return readings === undefined || readings.paths.values().some((reading) => /\/\.\.(?:\/|$)/.test(reading));
}
