// Front Services: core Services with no selector, whose endpoints are ports of the gateway's own pods.

/** One port of one front Service, as the place where requests come in: `front:NAMESPACE/NAME:PORT`. */
export type FrontEntrance = `front:${string}`;

/** What a route has if it is a port of a front Service. Such a route takes all that comes in there, and nothing else. */
export interface FrontPort {
  entrance: FrontEntrance;
  /** The Service's port, to which clients connect. */
  port: number;
  /** Where every replica listens for it. */
  gatewayPort: number;
  /** `http` stands for HTTP/1 and h2c, which are balanced by request. */
  protocol: "tcp" | "http";
}

/** The connections of one port of a front, on this replica. */
export interface FrontCounters {
  namespace: string;
  service: string;
  port: number;
  open: number;
  accepted: number;
}
