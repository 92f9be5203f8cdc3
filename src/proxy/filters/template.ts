import { cookiesOf } from "../../http/cookies.ts";
import { Name } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import type { RequestFact, Template, Variable } from "../../model/routing/template.ts";
import { escapeByte } from "../../router/path.ts";
import { pathOf, queryOf, splitHost } from "../../router/request.ts";
import type { ClientInfo } from "../downstream/client-info.ts";

interface Request {
  readonly head: RequestHead;
  readonly client: ClientInfo;
  readonly address: string;
}

type Read = (request: Request) => string;

const FACTS: Record<RequestFact, Read> = {
  method: ({ head }) => head.method,
  scheme: ({ head, client }) => (client.usedTls(head) ? "https" : "http"),
  host: ({ head }) => splitHost(head.authority).name.toLowerCase().replace(/\.$/, ""),
  authority: ({ head }) => head.authority,
  target: ({ head }) => head.target,
  "escaped-target": ({ head }) => head.target.replace(/[^\w.~-]/g, escapeByte),
  path: ({ head }) => pathOf(head.target),
  query: ({ head }) => queryOf(head.target).slice(1),
  "query-mark": ({ head }) => (queryOf(head.target).length > 1 ? "?" : ""),
  "client-address": ({ address }) => address,
};

/** The result reads the head as it is at that moment, edits included. What a request lacks is read as "". */
export function compileTemplate(template: Template): Read {
  const parts = template.map((part): Read => (typeof part === "string" ? () => part : readerOf(part)));
  if (parts.length === 1) return parts[0] as Read;
  return (request) => {
    let text = "";
    for (const read of parts) text += read(request);
    return text;
  };
}

/** Like `compileTemplate`, but escapes what a header's or cookie's value may have and a URL may not. */
export function compileUrl(template: Template): Read {
  const read = compileTemplate(template);
  if (!template.some((part) => typeof part !== "string" && "name" in part)) return read;
  return (request) => read(request).replace(/[\t ]/g, escapeByte);
}

function readerOf(part: Variable): Read {
  if (!("name" in part)) return FACTS[part.variable];
  const { variable, name } = part;
  if (variable === "cookie") return ({ head }) => cookiesOf(head.fields, name)[0] ?? "";
  return variable === "header" ? ({ head }) => headerOf(head, name) : ({ head }) => parameterOf(head, name);
}

function headerOf({ fields }: RequestHead, name: string): string {
  const found = fields.filter((field) => field.hasName(name));
  return found.map((field) => field.value).join(found[0]?.id === Name.Cookie ? "; " : ", ");
}

/** As in nginx, the name matches in any case, and the value keeps its escapes. */
function parameterOf({ target }: RequestHead, name: string): string {
  const pairs = queryOf(target).slice(1).split("&");
  return pairs.find((pair) => pair.toLowerCase().startsWith(`${name}=`))?.slice(name.length + 1) ?? "";
}
