// Works out a Gateway's effective listeners: its own and its ListenerSets', with their conflicts.
import type { Problem } from "../../../model/condition.ts";
import { keyOf, type ObjectRef, refOf } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import { covers } from "../../../model/routing/hostname.ts";
import type { ListenerScope } from "../../../model/routing/listener.ts";
import { hostProblem } from "../../routing/hosts.ts";
import { type Listener, type ListenerSet, type ParentKind, servedProtocol } from "../objects.ts";
import type { ServedGateway } from "../served-gateway.ts";
import { unavailablePort } from "../service/shared-ports.ts";
import { clientValidations, type ListenerValidation } from "./client-validation.ts";
import { listenerSetsAffecting } from "./listener-sets.ts";

export interface EffectiveListener extends Listener {
  hostname: string;
  /** The Gateway or ListenerSet that lists it. Its namespace and its ReferenceGrants are the ones that count. */
  owner: ObjectRef<ParentKind>;
  /** Its routes serve only the requests that pick it, by its port and by the most specific hostname. */
  isolated: boolean;
  conflict?: Problem;
  /** Present if its Gateway asks for clients' certificates on this port. */
  frontendTls?: ListenerValidation;
  /** Why it is not accepted. Its own certificates do not count: routes stay attached while one is being issued. */
  refusal?: Problem;
}

/** A listener with what follows from the others on its port. Only an accepted one has these fields. */
export interface ScopedListener extends EffectiveListener {
  /** Present if it is isolated, or if an isolated one takes some of its hosts. */
  scope?: ListenerScope;
  /** Some host matches both its hostname and another's. */
  overlaps?: boolean;
}

/** The Gateway's own listeners and then those of `sets`, which are in order of precedence. */
export function effectiveListeners(
  served: ServedGateway,
  sets: readonly ListenerSet[],
  view: View,
): EffectiveListener[] {
  const owners = [
    { owner: refOf("Gateway", served.gateway), listeners: served.gateway.spec?.listeners },
    ...sets.map((set) => ({ owner: refOf("ListenerSet", set), listeners: set.spec?.listeners })),
  ];
  const claims = new Claims();
  const validationOf = clientValidations(served.gateway, view);
  return owners.flatMap(({ owner, listeners = [] }) => {
    const own = listeners.map((listener): EffectiveListener => {
      const refusal = unservable(listener, served, view) ?? reservedHostname(listener, owner, served, view);
      return {
        ...listener,
        hostname: listener.hostname ?? "",
        owner,
        isolated: isIsolated(listener, owner, served),
        refusal,
      };
    });
    // A listener that could never be served causes no conflict for the others.
    const servable = own.filter(({ refusal }) => refusal === undefined);
    for (const listener of own)
      listener.conflict = claims.conflictOf(listener, servedProtocol(listener) ? servable : []);
    for (const listener of servable) if (!listener.conflict) claims.add(listener);
    for (const listener of own) {
      listener.frontendTls = validationOf(listener);
      const unusable = unsupportedOptions(listener) ?? listener.frontendTls?.refusal;
      listener.refusal = served.problem ?? listener.conflict ?? listener.refusal ?? unusable;
    }
    return own;
  });
}

/** The effective listeners of one Gateway or ListenerSet, which lists `listed`. None if the Gateway does not allow it. */
export function listenersOf(
  owner: ObjectRef<ParentKind>,
  listed: readonly Listener[],
  served: ServedGateway,
  view: View,
): ScopedListener[] {
  const all = effectiveListeners(served, listenerSetsAffecting(listed, served.gateway, view), view);
  const names = new Set(listed.map(({ name }) => name));
  const own = all.filter((listener) => names.has(listener.name) && keyOf(listener.owner) === keyOf(owner));
  return withScopes(own, all);
}

/** `own` are some of `all`, which must hold every listener that may share hosts with one of them. */
export function withScopes(own: EffectiveListener[], all: EffectiveListener[]): ScopedListener[] {
  return own.map((it) => {
    if (it.refusal) return it;
    const others = all.filter((other) => other !== it && !other.refusal && other.port === it.port);
    const overlaps = others.some(({ hostname }) => covers(hostname, it.hostname) || covers(it.hostname, hostname));
    return { ...it, scope: scopeOf(it, others), overlaps };
  });
}

function isIsolated({ protocol }: Listener, owner: ObjectRef, { gateway, isolated }: ServedGateway): boolean {
  return (
    isolated || owner.kind === "ListenerSet" || (protocol === "HTTPS" && gateway.spec?.tls?.frontend !== undefined)
  );
}

function scopeOf({ hostname, isolated }: EffectiveListener, others: EffectiveListener[]): ListenerScope | undefined {
  const narrower = others.filter((other) => (isolated || other.isolated) && covers(hostname, other.hostname));
  const except = narrower.map((other) => other.hostname).sort();
  if (isolated) return { hostname, except };
  // With no hostname in the scope, a request may still come with the SNI of any listener that is not isolated.
  return except.length > 0 ? { hostname: "", except } : undefined;
}

/** Whether requests for a host that the listener covers go to a more specific listener. */
export function isHidden({ scope }: ScopedListener, host: string): boolean {
  return scope?.except.some((other) => covers(other, host)) ?? false;
}

/** The ports and hostnames that listeners of a higher precedence have taken. */
class Claims {
  readonly #ports = new Map<number, EffectiveListener>();
  readonly #hostnames = new Map<string, EffectiveListener>();

  add(listener: EffectiveListener): void {
    this.#ports.getOrInsert(listener.port, listener);
    this.#hostnames.set(`${listener.port} ${listener.hostname}`, listener);
  }

  /**
   * `siblings` are in the listener's own object, so none of them comes first: two protocols on one port both lose. The
   * API server refuses siblings that have the same port, protocol and hostname.
   */
  conflictOf({ port, protocol, hostname }: EffectiveListener, siblings: EffectiveListener[]): Problem | undefined {
    if (protocol === "UDP") return undefined;
    const holder =
      this.#ports.get(port) ?? siblings.find((other) => other.port === port && other.protocol !== protocol);
    if (holder && holder.protocol !== protocol) {
      return {
        reason: "ProtocolConflict",
        message: `${listenerTitle(holder)} has port ${port} for ${holder.protocol}.`,
      };
    }
    const first = this.#hostnames.get(`${port} ${hostname}`);
    if (first === undefined) return undefined;
    const message = `${listenerTitle(first)} comes first for ${hostname || "any host"} on port ${port}.`;
    return { reason: "HostnameConflict", message };
  }
}

export function listenerTitle({ name, owner }: EffectiveListener): string {
  return `Listener ${name} of ${owner.kind} ${owner.namespace}/${owner.name}`;
}

function unservable(listener: Listener, { ownService }: ServedGateway, view: View): Problem | undefined {
  if (servedProtocol(listener) === undefined) {
    return { reason: "UnsupportedProtocol", message: `Rouse serves HTTP and HTTPS, not ${listener.protocol}.` };
  }
  return ownService ? undefined : unavailablePort(listener, view);
}

/** A tenant's listener would take such a host from the namespace that owns it. The Gateway's own namespace may. */
function reservedHostname(
  { hostname = "" }: Listener,
  { namespace }: ObjectRef,
  { gateway }: ServedGateway,
  view: View,
): Problem | undefined {
  return namespace === gateway.metadata.namespace ? undefined : hostProblem(view, namespace, hostname);
}

function unsupportedOptions(listener: Listener): Problem | undefined {
  if (Object.keys(listener.tls?.options ?? {}).length === 0) return undefined;
  return { reason: "UnsupportedValue", message: "Rouse takes no tls.options." };
}
