import type { IncomingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";

/** One attempt at a call. */
export interface Attempt {
  url: URL;
  options: RequestOptions;
  body: string | undefined;
  /** Aborted when the attempt is given up, also while its answer is being read. */
  signal: AbortSignal;
  /** Call just before the request is sent. If it throws, nothing may be sent. */
  beforeSend(): void;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  /** Reading it throws if the answer is cut short. */
  body: AsyncIterable<Buffer>;
}

/** Carries calls to the API server in one version of HTTP. */
export interface Transport {
  send(attempt: Attempt): Promise<Answer>;
  /** Makes later calls use new connections. Calls that are under way go on. */
  renewConnections(): void;
  close(): void;
}

/** The server refused the call unread, or closed a kept connection just as it was sent. It can be sent again at once. */
export class StaleConnection extends Error {}
