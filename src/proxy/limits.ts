import { readFileSync } from "node:fs";

const MIB = 1024 * 1024;
/** Heads up to this size are not counted as buffered bytes: the limits on connections and requests bound them. */
export const ORDINARY_HEAD_BYTES = 8 * 1024;

export interface Limits {
  /** Client connections, on all listeners together. */
  connections: number;
  /** Sockets that are still in a TLS handshake or before the end of a PROXY header, on all listeners together. */
  handshakes: number;
  /** File descriptors for client connections and connections to instances together. */
  descriptors: number;
  /** Requests and tunnels that are open on one revision, waiting or running. Also those that wait in one filter. */
  revisionRequests: number;
  /** Bytes held in memory: uploads that wait for an instance, what slow readers have not taken, and large heads. */
  bufferedBytes: number;
  revisionBufferedBytes: number;
  /** Request bodies that are sent, and kept in case they must be sent again. */
  replayBytes: number;
  /** Mirrors' copies that are open, in all and to one revision. */
  copies: number;
  revisionCopies: number;
  /** Body bytes that mirrors' instances have not taken yet, for all copies and for one. */
  copiesBufferedBytes: number;
  copyBufferedBytes: number;
  /** For a TLS handshake, from a connection's start to its first byte, and from a request's first byte to its head's end. */
  headMs: number;
  /** A client connection with no request. */
  idleConnectionMs: number;
  /** A client that takes none of the last bytes of a finished response. */
  stalledClientMs: number;
}

/** Whether a time limit has passed. A limit of 0 is off. */
export function isOver(limitMs: number, elapsedMs: number): boolean {
  return limitMs > 0 && elapsedMs >= limitMs;
}

/** How many files this process may have open, where the system tells. */
function descriptorLimit(): number {
  try {
    const limit = /^Max open files\s+(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1"))?.[1];
    return Number(limit ?? Number.POSITIVE_INFINITY);
  } catch {
    return Number.POSITIVE_INFINITY;
  }
}

/** Traffic must leave some descriptors for probes, local processes, manifests, peers and the admin API. */
export function descriptorsForTraffic(limit: number): number {
  return limit - Math.min(1_024, Math.ceil(limit / 8));
}

const DESCRIPTOR_LIMIT = descriptorLimit();

export const DEFAULT_LIMITS: Limits = {
  // Clients must leave descriptors for connections to instances.
  connections: Math.min(50_000, Math.floor(DESCRIPTOR_LIMIT * 0.75)),
  // A crowd that arrives at once is accepted faster than its handshakes can be made, so this must have room for one.
  handshakes: Math.min(16_384, Math.floor(DESCRIPTOR_LIMIT / 2)),
  descriptors: descriptorsForTraffic(DESCRIPTOR_LIMIT),
  revisionRequests: 25_000,
  bufferedBytes: 256 * MIB,
  revisionBufferedBytes: 128 * MIB,
  replayBytes: 64 * MIB,
  copies: 1_024,
  revisionCopies: 256,
  copiesBufferedBytes: 32 * MIB,
  copyBufferedBytes: 4 * MIB,
  headMs: 30_000,
  idleConnectionMs: 75_000,
  stalledClientMs: 60_000,
};
