import { Field, findField, findNamed, Name } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import { NameSet } from "../../http/name-set.ts";
import type { Header, Route, Target } from "../../model/routing/route.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import type { Filter, FilteredRequest } from "./filter.ts";

const HSTS = Field.of("Strict-Transport-Security", "max-age=31536000; includeSubDomains");

/** Removed from every request, even a trusted proxy's. A CGI program would take `Proxy` for its `HTTP_PROXY`. */
const REPLACED = new NameSet([
  "Proxy",
  "X-Real-IP",
  "X-Scheme",
  "X-Original-Forwarded-For",
  "X-Original-Forwarded-Host",
]);

/**
 * What is added for a client that is no trusted proxy, which is the same for each request on its connection. A call to
 * an auth service has the same client, but may have the other scheme.
 */
const httpFields = new WeakMap<ClientInfo, Field[]>();
const httpsFields = new WeakMap<ClientInfo, Field[]>();

const NGINX_HEADERS: Filter = {
  onRequest(request): undefined {
    const { head, client } = request;
    const added = client.trusted ? proxiedFields(request) : directFields(request);
    const claimed = client.trusted ? claimedByProxy(head) : client.removedFields(head);
    head.fields = REPLACED.without(client.trusted ? head.fields.filter((it) => !isReplacedForProxy(it)) : head.fields);
    for (let index = 0; index < added.length; index++) head.fields.push(added[index] as Field);
    if (claimed !== undefined) head.fields.push(...originalFields(claimed));
  },
};

const STRICT_TRANSPORT: Filter = {
  onResponse(response, { head }) {
    if (!head.secure) return;
    response.fields = response.fields.filter((field) => !field.hasName("strict-transport-security"));
    response.fields.push(HSTS);
  },
};

/** Gives the workload the headers that ingress-nginx would have. */
export function nginxHeaders({ backend }: Target, route: Route): Filter | undefined {
  return route.likeNginx && backend !== undefined ? NGINX_HEADERS : undefined;
}

export function strictTransport(_: Target, route: Route): Filter | undefined {
  return route.hsts ? STRICT_TRANSPORT : undefined;
}

function directFields({ head, client }: FilteredRequest): Field[] {
  const fieldsByClient = head.secure ? httpsFields : httpFields;
  let fields = fieldsByClient.get(client);
  if (fields === undefined) {
    fields = Field.list(clientHeaders(client.address, head.secure ? "https" : "http", undefined));
    fieldsByClient.set(client, fields);
  }
  return fields;
}

/** Applications behind ingress-nginx believe the first address of the list, so they get only the one that is known. */
function proxiedFields({ head, address }: FilteredRequest): Field[] {
  const scheme = findField(head.fields, Name.XForwardedProto)?.value.split(",")[0] ?? "http";
  const port = findNamed(head.fields, "x-forwarded-port")?.value;
  return Field.list([["X-Forwarded-For", address], ...clientHeaders(address, scheme, port)]);
}

function clientHeaders(address: string, scheme: string, port: string | undefined): Header[] {
  return [
    ["X-Real-IP", address],
    ["X-Forwarded-Port", port ?? (scheme === "https" ? "443" : "80")],
    ["X-Forwarded-Scheme", scheme],
    ["X-Scheme", scheme],
  ];
}

/** What a trusted proxy sent, which is now followed by the proxy's own address. */
function claimedByProxy({ fields }: RequestHead): Field[] | undefined {
  const list = findField(fields, Name.XForwardedFor)?.value ?? "";
  const end = list.lastIndexOf(",");
  if (end < 0) return undefined;
  return [Field.of("X-Forwarded-For", list.slice(0, end)), ...fields.filter(({ id }) => id === Name.XForwardedHost)];
}

function originalFields(claimed: readonly Field[]): Field[] {
  const original = (id: Name, name: string): Field[] => {
    const values = claimed.filter((field) => field.id === id).map(({ value }) => value);
    return values.length > 0 ? [Field.of(name, values.join(", "))] : [];
  };
  return [
    ...original(Name.XForwardedFor, "X-Original-Forwarded-For"),
    ...original(Name.XForwardedHost, "X-Original-Forwarded-Host"),
  ];
}

function isReplacedForProxy(field: Field): boolean {
  const { id } = field;
  if (id === Name.XForwardedOther) return field.hasName("x-forwarded-port") || field.hasName("x-forwarded-scheme");
  return id === Name.XForwardedFor || id === Name.Forwarded;
}
