import type { Field } from "../../http/field.ts";
import { type RequestHead, type ResponseHead, UNKNOWN_LENGTH } from "../../http/head.ts";
import type { Route } from "../../model/routing/route.ts";
import type { Cause } from "../../model/status/failure.ts";
import type { ProxyContext } from "../context.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import { outlastsRoute } from "../forwarding/backend-timer.ts";
import type { Relay } from "../forwarding/relay.ts";
import type { RequestCopies } from "../mirrors/request-copies.ts";
import type { Routed } from "../routing/destination.ts";
import type { Filter, FilteredRequest, NoWake, Refusal, Reply, Verdict, Wait, WantedCopy } from "./filter.ts";
import { FilterWait, type FilterWaitOwner } from "./filter-wait.ts";
import { type FilterList, NO_FILTERS } from "./policy.ts";

export interface ChainOwner {
  readonly arrivedAtMs: number;
  /** Every filter has let the request continue. `waitedMs` is absent if none of them made it wait. */
  filtersPassed(routed: Routed, waitedMs: number | undefined): void;
  reply(reply: Reply): void;
  refuse(refusal: Refusal): void;
  fail(cause: Cause): void;
  crashed(error: unknown): void;
}

/** The parts of a request that filters may edit. */
type SavedRequest = Pick<RequestHead, "target" | "authority" | "fields"> & Pick<FilteredRequest, "noWake">;

/** Takes one request through its filters. A request that has none has no chain. */
export class FilterChain implements FilteredRequest, FilterWaitOwner {
  noWake: NoWake | undefined;
  wantedCopies: WantedCopy[] | undefined;
  /** Present once mirrors' copies have been started. */
  copies: RequestCopies | undefined;
  readonly #owner: ChainOwner;
  readonly #context: ProxyContext;
  readonly #asArrived: SavedRequest;
  #afterRouteFilters: SavedRequest | undefined;
  #routed: Routed | undefined;
  #list = NO_FILTERS;
  #nextIndex = 0;
  #address: string | undefined;
  #bodyBytes = 0;
  #mostBodyBytes: number | undefined;
  #held: { name: string; release?: () => void }[] | undefined;
  #waiting: FilterWait | undefined;
  /** Absent if no filter of this run has made the request wait. */
  #waitedMs: number | undefined;

  constructor(
    owner: ChainOwner,
    context: ProxyContext,
    readonly head: RequestHead,
    readonly client: ClientInfo,
  ) {
    this.#owner = owner;
    this.#context = context;
    this.#asArrived = save(this);
  }

  get address(): string {
    this.#address ??= this.client.clientOf(this.head);
    return this.#address;
  }

  get sentFields(): readonly Field[] {
    return this.#asArrived.fields;
  }

  get arrivedAtMs(): number {
    return this.#owner.arrivedAtMs;
  }

  limitBody(mostBytes: number): boolean {
    const { bodyLength } = this.head;
    if (bodyLength !== UNKNOWN_LENGTH) return bodyLength <= mostBytes;
    this.#mostBodyBytes = Math.min(mostBytes, this.#mostBodyBytes ?? mostBytes);
    return this.#bodyBytes <= mostBytes;
  }

  /** Counts the next bytes of the body, and returns whether it is still within its limit. */
  admitsBody(byteCount: number): boolean {
    this.#bodyBytes += byteCount;
    return this.#mostBodyBytes === undefined || this.#bodyBytes <= this.#mostBodyBytes;
  }

  /** Some servers merge a request's trailers into its headers. */
  allowedTrailers(trailers: Field[]): Field[] {
    return trailers.filter((field) => !this.#list.filters.some((filter) => filter.ownsField?.(field)));
  }

  hold(name: string, release?: () => void): undefined {
    this.#held ??= [];
    this.#held.push({ name, release });
  }

  holds(name: string): boolean {
    return this.#held?.some((held) => held.name === name) === true;
  }

  /** Runs the filters for where the request is going. It is called again when a held request moves. */
  run(routed: Routed, list: FilterList): void {
    const before = this.#routed;
    this.#routed = routed;
    this.wantedCopies = undefined;
    // If the request is routed again, it must be matched as the client sent it.
    if (routed.query !== undefined) routed.query.fields = this.#asArrived.fields;
    // A request that moves loses the old target's edits. It keeps the route's, unless its route is another one now.
    if (this.#afterRouteFilters !== undefined && differOnlyInTargets(before?.route, routed.route)) {
      restore(this, this.#afterRouteFilters);
      this.#list = withRouteFiltersOf(this.#list, list);
      this.#nextIndex = this.#list.routeFilterCount;
    } else {
      if (before !== undefined) restore(this, this.#asArrived);
      this.#afterRouteFilters = undefined;
      this.#list = list;
      this.#nextIndex = 0;
    }
    this.#waitedMs = undefined;
    this.#proceed(before === undefined ? this.arrivedAtMs : this.#context.clock.nowMs());
  }

  /** The request is about to go to an instance. However often it does, it is copied only once. */
  startCopies(relay: Relay): void {
    if (this.wantedCopies === undefined || this.copies !== undefined) return;
    this.copies = this.#context.mirrors.start(this.wantedCopies);
    relay.copyTo(this.copies);
  }

  editResponse(response: ResponseHead): void {
    const list = this.#list;
    // If a filter throws, the list stays empty, so that the same filter cannot spoil the error response too.
    this.#list = NO_FILTERS;
    for (let index = list.filters.length - 1; index >= 0; index--) list.filters[index]?.onResponse?.(response, this);
    this.#list = list;
  }

  /** Refuses the request if it has waited past its filter's deadline, or its route's. */
  sweep(nowMs: number): void {
    if (this.#waiting === undefined) return;
    const { wait, sinceMs } = this.#waiting;
    if (nowMs - sinceMs >= wait.timeoutMs) this.#owner.fail(wait.timeoutCause);
    else if (outlastsRoute(this.#routed?.route, nowMs - this.arrivedAtMs)) this.#owner.fail("rule-timeout");
  }

  /** The request has ended. A filter that is still at work is told so, and its verdict will be ignored. */
  cancel(): void {
    if (this.#held !== undefined) for (const { release } of this.#held) release?.();
    this.copies?.realRequestEnded(this.#context.clock.nowMs());
    this.#waiting?.cancel();
  }

  waitEnded({ sinceMs }: FilterWait, verdict: Verdict | undefined): void {
    const nowMs = this.#context.clock.nowMs();
    this.#waiting = undefined;
    this.#waitedMs = (this.#waitedMs ?? 0) + nowMs - sinceMs;
    if (verdict === undefined) this.#proceed(nowMs);
    else this.#end(verdict);
  }

  crashed(error: unknown): void {
    this.#owner.crashed(error);
  }

  #proceed(nowMs: number): void {
    const { filters, routeFilterCount } = this.#list;
    for (;;) {
      if (routeFilterCount > 0 && this.#nextIndex === routeFilterCount) this.#afterRouteFilters = save(this);
      const filter = filters[this.#nextIndex++];
      if (filter === undefined) break;
      const result = filter.onRequest?.(this);
      if (result === undefined) continue;
      if (result.kind === "wait") this.#startWaiting(filter, result, nowMs);
      else this.#end(result);
      return;
    }
    this.#owner.filtersPassed(this.#routed as Routed, this.#waitedMs);
  }

  #end(verdict: Verdict): void {
    if (verdict.kind === "reply") this.#owner.reply(verdict);
    else this.#owner.refuse(verdict);
  }

  #startWaiting(filter: Filter, wait: Wait, nowMs: number): void {
    const waiting = new FilterWait(this, filter, wait, nowMs);
    this.#waiting = waiting;
    if (waiting.requests > this.#context.limits.revisionRequests) this.#owner.fail("request-limit");
    else wait.start(waiting);
  }
}

function save({ head, noWake }: FilteredRequest): SavedRequest {
  return { target: head.target, authority: head.authority, fields: head.fields.slice(), noWake };
}

function restore(request: FilteredRequest, { target, authority, fields, noWake }: SavedRequest): void {
  request.head.target = target;
  request.head.authority = authority;
  request.head.fields = fields.slice();
  request.noWake = noWake;
}

/** A changed route gets new filters, but the response must pass through the same ones that saw the request. */
function withRouteFiltersOf({ filters, routeFilterCount }: FilterList, next: FilterList): FilterList {
  const kept = filters.slice(0, routeFilterCount);
  return { filters: kept.concat(next.filters.slice(next.routeFilterCount)), routeFilterCount };
}

/** Routes that differ only in their targets compile to the same route filters. */
function differOnlyInTargets(one: Route | undefined, other: Route | undefined): boolean {
  return Bun.deepEquals({ ...one, targets: [] }, { ...other, targets: [] });
}
