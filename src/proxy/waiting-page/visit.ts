import type { RevisionQueue } from "../../activator/revision-queue.ts";
import type { RequestHead } from "../../http/head.ts";
import type { Route } from "../../model/routing/route.ts";
import { isAuthCall } from "../auth-services/depth.ts";
import { outlastsRoute } from "../forwarding/backend-timer.ts";
import { isOver } from "../limits.ts";
import type { Destination } from "../routing/destination.ts";
import type { RouteQuery } from "../routing/query.ts";
import { isNavigation } from "./navigation.ts";
import { isPoll, POLL_MS } from "./poll.ts";

/** A request stays in the queue for at least this long, so that the revision's next step finds it there and wakes. */
const SHORTEST_WAIT_MS = 100;

/** A request to a revision that has a waiting page. */
export class Visit {
  /** The page sent this request, and the gateway answers it. */
  readonly isPoll: boolean;
  readonly #queue: RevisionQueue;
  readonly #head: RequestHead;
  readonly #sent: RouteQuery;
  readonly #route: Route | undefined;
  /** Worked out when it is first needed, which for a warm request is never. */
  #isNavigation: boolean | undefined;

  /**
   * A request that another replica handed over gets no page, because that replica would count it as a failed response.
   * A call to an auth service is left out too. It carries its client's headers, so it could pass for a poll, and the 2xx
   * that answers a poll would admit the client.
   */
  static of({ queue, query, route }: Destination, head: RequestHead): Visit | undefined {
    return queue.settings.waitingPageMs === undefined || query === undefined || isAuthCall(head)
      ? undefined
      : new Visit(queue, head, query, route);
  }

  private constructor(queue: RevisionQueue, head: RequestHead, sent: RouteQuery, route: Route | undefined) {
    this.isPoll = isPoll(head, sent);
    this.#queue = queue;
    this.#head = head;
    this.#sent = sent;
    this.#route = route;
  }

  /** The path and query from before any rewrite. */
  get target(): string {
    return this.#sent.target;
  }

  /** Whether a browser's tab waits for a start, and not just for a free slot. */
  get takesPage(): boolean {
    if (this.#queue.awake) return false;
    this.#isNavigation ??= isNavigation(this.#head, this.#sent);
    return this.#isNavigation;
  }

  /** Whether it is time to answer that the start is still under way. */
  hasWaitedEnough(waitedMs: number): boolean {
    const { waitingPageMs, timeouts } = this.#queue.settings;
    // A route's timeout may be much shorter than a start, and the page is a better answer than a 504.
    const outOfTime = outlastsRoute(this.#route, waitedMs);
    if (this.isPoll) return outOfTime || waitedMs >= POLL_MS || isOver(timeouts.requestMs, waitedMs);
    if (waitingPageMs === undefined) return false;
    return (outOfTime || waitedMs >= Math.max(waitingPageMs, SHORTEST_WAIT_MS)) && this.takesPage;
  }
}
