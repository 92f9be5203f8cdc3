/** Of the descriptors that the others leave free, a revision must leave a margin: a quarter, but at most this many. */
const MAX_MARGIN = 1_024;
/** Clients that wait for a connection, or take an idle one, may use this much of that margin. */
const WAITING_PART = 0.75;
/** Clients' connections may fill this much of a revision's share. The rest is kept for connections to its instances. */
const CLIENT_PART = 0.75;

/** The connections that count against one revision. */
export interface Sockets {
  /** HTTP/1 client connections on which a request for the revision is open. */
  clients: number;
  /** Connections to the revision's instances, or to the leader for its requests. Those being opened count too. */
  upstream: number;
}

/** Shares out the file descriptors that traffic may use, so that one revision cannot take them all. */
export class DescriptorBudget {
  /** The descriptors of all client connections and all connections to instances. */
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
    // Admitted requests may still connect to an instance, even if the share has shrunk while they waited.
    if (clients > CLIENT_PART * (clients + upstream)) return this.used < this.limit;
    const free = this.#freeFor(sockets);
    return clients + upstream < free - marginOf(free);
  }

  /** The descriptors that the other revisions and the idle clients leave for this revision. */
  #freeFor({ clients, upstream }: Sockets): number {
    return this.limit - this.used + clients + upstream;
  }
}

function marginOf(free: number): number {
  return Math.min(free / 4, MAX_MARGIN);
}
