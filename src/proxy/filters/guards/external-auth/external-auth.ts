import { Field, findNamed } from "../../../../http/field.ts";
import { isGrpc, type RequestHead, type ResponseHead } from "../../../../http/head.ts";
import { NameSet } from "../../../../http/name-set.ts";
import { DEFAULT_PORTS } from "../../../../model/defaults.ts";
import type { ExternalAuth } from "../../../../model/routing/external-auth.ts";
import type { Guards } from "../../../../model/routing/guards.ts";
import type { Header, Route } from "../../../../model/routing/route.ts";
import { tlsTo } from "../../../../model/tls/tls-client.ts";
import type { AuthServer } from "../../../auth-services/servers.ts";
import type { Filter, FilteredRequest, Refusal, Verdict, Wait } from "../../filter.ts";
import type { FilterContext } from "../../filter-context.ts";
import { compileUrl } from "../../template.ts";
import { AuthCall, type CallOwner } from "./call.ts";
import { compileCallHead } from "./call-head.ts";
import { compileFinder, type RoutedService, schemeOf } from "./routed-service.ts";

/** The responses to which nginx's `add_header` adds a field, unless it is told to do so always. */
const TAKE_COOKIES = [200, 201, 204, 206, 301, 302, 303, 304, 307, 308];

const isSetCookie = (field: Field): boolean => field.hasName("set-cookie");

/** Asks an auth service about each request, and carries out its answer. */
export function externalAuth(
  guards: Guards,
  context: FilterContext,
  route: Omit<Route, "targets">,
): Filter | undefined {
  if (guards.externalAuth === undefined) return undefined;
  const guard = new ExternalAuthGuard(guards.externalAuth, guards.source.namespace, route, context);
  return {
    onRequest: (request) => guard.ask(request),
    onSkipped: (request) => guard.removeOwnedFields(request),
    onResponse: (response, request) => guard.onResponse(response, request),
    ownsField: guard.owns,
  };
}

class ExternalAuthGuard implements CallOwner {
  readonly #auth: ExternalAuth;
  readonly #context: FilterContext;
  readonly #headFor: ReturnType<typeof compileCallHead>;
  readonly #find: ReturnType<typeof compileFinder>;
  readonly #signIn: ReturnType<typeof compileUrl> | undefined;
  readonly #passed: NameSet;
  readonly #passedNames: string[];
  readonly #servers: { http?: AuthServer; https?: AuthServer } = {};
  /** The service's `Set-Cookie` fields, until the response that takes them to the client. */
  readonly #cookies = new WeakMap<FilteredRequest, Field[]>();

  /** `namespace` is that of the object that asked for the guard. */
  constructor(auth: ExternalAuth, namespace: string, route: Omit<Route, "targets">, context: FilterContext) {
    this.#auth = auth;
    this.#context = context;
    this.#headFor = compileCallHead(auth);
    this.#find = compileFinder(auth, namespace, route, context);
    this.#signIn = auth.signIn && compileUrl(auth.signIn);
    this.#passed = new NameSet(auth.responseHeaders);
    this.#passedNames = auth.responseHeaders.map((name) => name.toLowerCase());
  }

  /** If the verdict admits the request, its head has the service's fields in place of the client's by then. */
  ask(request: FilteredRequest): Wait | Refusal {
    const head = this.#headFor(request);
    if (head === undefined) return { kind: "refuse", cause: "auth-loop" };
    const service = this.#find(head, request);
    if (typeof service === "string") return { kind: "refuse", cause: "auth-unrouted", detail: service };
    return new AuthCall(this, request, head, service);
  }

  send(call: AuthCall): void {
    const { request, callHead, service } = call;
    if (service?.isTrusted) this.#sendInside(call, service);
    else
      this.#serverFor(callHead).send(
        call,
        callHead,
        request.arrivedAtMs,
        service && (() => this.#sendInside(call, service)),
      );
  }

  readonly owns = (field: Field): boolean => this.#passed.has(field);

  removeOwnedFields({ head }: FilteredRequest): undefined {
    head.fields = this.#passed.without(head.fields);
  }

  onResponse(response: ResponseHead, request: FilteredRequest): void {
    const cookies = this.#cookies.get(request);
    if (cookies && (this.#auth.alwaysSetCookie || TAKE_COOKIES.includes(response.status))) {
      response.fields.push(...cookies);
    }
  }

  #sendInside(call: AuthCall, { routed }: RoutedService): void {
    const exchange = this.#context.ownExchange(call.request.client, call);
    call.send(exchange, () => exchange.head(call.callHead, routed));
  }

  #serverFor(head: RequestHead): AuthServer {
    const scheme = schemeOf(head);
    const { url, verify } = this.#auth;
    // A URL with the request's own host always leads to a route.
    const host = url.host as string;
    this.#servers[scheme] ??= this.#context.authServers.get({
      host,
      port: url.port ?? DEFAULT_PORTS[scheme],
      tls: head.secure ? tlsTo(host, verify) : undefined,
    });
    return this.#servers[scheme];
  }

  judge({ status, fields }: ResponseHead, request: FilteredRequest): Verdict | undefined {
    if (findNamed(fields, "set-cookie")) this.#cookies.set(request, fields.filter(isSetCookie));
    if (status >= 300 && status !== 401 && status !== 403) {
      const error = findNamed(fields, "rouse-error")?.value;
      return { kind: "refuse", cause: "auth-failed", detail: `status ${status}${error ? ` (${error})` : ""}` };
    }
    if (status === 403) return { kind: "refuse", cause: "auth-forbidden" };
    if (status === 401) return this.#unauthorized(fields, request);
    this.removeOwnedFields(request);
    for (const field of fields) {
      const index = this.#passed.indexOf(field);
      if (index < 0 || field.valueEnd === field.valueStart) continue;
      const isSpeltRight = field.hasName(this.#passedNames[index] as string);
      request.head.fields.push(
        isSpeltRight ? field : Field.of(this.#auth.responseHeaders[index] as string, field.value),
      );
    }
    return undefined;
  }

  #unauthorized(fields: Field[], request: FilteredRequest): Verdict {
    const headers = fields
      .filter((field) => field.hasName("www-authenticate"))
      .map(({ value }): Header => ["WWW-Authenticate", value]);
    // A gRPC client cannot follow a redirect.
    if (this.#signIn === undefined || isGrpc(request.head))
      return { kind: "refuse", cause: "auth-unauthorized", headers };
    return { kind: "reply", status: 302, headers: [["Location", this.#signIn(request)], ...headers], text: "" };
  }
}
