/** Of what the other revisions leave free, one may take this much. The rest is for those that have yet to ask. */
const SHARE = 0.75;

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

  /** Whether a request may keep its HTTP/1 client's connection busy. Each leaves room for its own way to an instance. */
  admitsClient(sockets: Sockets): boolean {
    return 2 * sockets.clients < this.#shareOf(sockets);
  }

  admitsDial(sockets: Sockets): boolean {
    // Requests that were admitted keep their room, even if the share has shrunk while they waited.
    if (sockets.upstream < sockets.clients) return this.used < this.limit;
    return sockets.clients + sockets.upstream < this.#shareOf(sockets);
  }

  #shareOf({ clients, upstream }: Sockets): number {
    return SHARE * (this.limit - this.used + clients + upstream);
  }
}
