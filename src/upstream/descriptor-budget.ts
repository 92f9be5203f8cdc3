/** Of what the other revisions leave free, one must leave a quarter for those that have yet to ask, up to this many. */
const MOST_LEFT_FREE = 1_024;
/** Clients that wait for a connection, or take an idle one, may use this much of that margin. */
const WAITING_PART = 0.75;
/** Held requests may fill this much of a share with their clients' connections. The rest is their way to an instance. */
const CLIENT_PART = 0.75;

/** The connections that exist for one revision's sake. */
export interface Sockets {
  /** HTTP/1 client connections that have one of its requests open. */
  clients: number;
  /** Connections to its instances or, for its requests, to the leader. Those being made count too. */
  upstream: number;
}

/** Shares out the file descriptors that traffic may use, so that one revision cannot take them all. */
export class DescriptorBudget {
  /** By all client connections and all connections to instances. */
  used = 0;

  constructor(readonly limit: number) {}

  /** Whether another request may keep its HTTP/1 client's connection busy. */
  admitsClient(sockets: Sockets): boolean {
    const { clients, upstream } = sockets;
    const free = this.#freeFor(sockets);
    const share = free - marginOf(free);
    return clients < CLIENT_PART * share && clients + upstream < share + WAITING_PART * marginOf(free);
  }

  admitsDial(sockets: Sockets): boolean {
    const { clients, upstream } = sockets;
    // Requests that were admitted keep their way to an instance, even if the share has shrunk while they waited.
    if (clients > CLIENT_PART * (clients + upstream)) return this.used < this.limit;
    const free = this.#freeFor(sockets);
    return clients + upstream < free - marginOf(free);
  }

  /** What the other revisions and the idle clients leave. */
  #freeFor({ clients, upstream }: Sockets): number {
    return this.limit - this.used + clients + upstream;
  }
}

function marginOf(free: number): number {
  return Math.min(free / 4, MOST_LEFT_FREE);
}
