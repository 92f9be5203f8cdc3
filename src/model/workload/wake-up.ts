/** What woke a revision. Its texts may come from a client, so escape them wherever they are shown. */
export type WakeCause =
  /** The path has no query, which may hold a secret. */
  | { kind: "request"; host: string; path: string; client: string; agent: string }
  /** A TCP connection to a front Service. */
  | { kind: "connection"; service: string; port: number; client: string }
  | { kind: "schedule"; entry: string }
  /** `rouse wake`, or anything else that sets `awake-until`. */
  | { kind: "command"; until: string }
  | { kind: "dependent"; name: string }
  | { kind: "prediction"; pattern: string }
  /** Any other reason for the scale, such as `min-scale` or another tool's write. */
  | { kind: "other"; reason: string };

/** A request or a connection. */
export interface Waker {
  /** What to record if this wakes the revision. Asked only if no instance serves. */
  wakeCause?(): WakeCause | undefined;
}

/** How far a revision's start has come, as far as a visitor may know. */
export interface StartProgress {
  /** When the start that is under way began. Absent until the revision's first step after it was asked to wake. */
  beganAtMs?: number;
  /** How long its recent starts took, until requests were released. Absent before the first. */
  usualMs?: number;
}

/** One time that a revision's scale left zero. */
export interface WakeUp {
  atMs: number;
  /** Absent if no replica of the gateway knows one: a person or another tool set the scale. */
  cause?: WakeCause;
  /** How long it took until the revision and its dependencies were ready. Absent until then, and if it failed. */
  readyAfterMs?: number;
}
