import type { Problem } from "../condition.ts";
import type { Probe } from "./pod.ts";
import type { Reservation, Resized } from "./resize.ts";

/** How much of a container's last output explains a crash. */
export const CRASH_OUTPUT = { lines: 20, characters: 2_000 };

/** A container's exit that nobody asked for. The reason is `ExitCode<N>`, `ExitCodeUnknown` or `OOMKilled`. */
export interface Crash extends Problem {
  /** Differs for each crash of an instance, and is stable for one crash. */
  id: string;
  atMs: number;
}

/** One pod, or one set of local processes, as its platform sees it. Immutable: a change makes a new object. */
export interface Instance {
  /** The pod's UID. Never an address: addresses get reused. */
  id: string;
  name: string;
  /** Made of the container IDs. When this changes, what was known of the old containers is forgotten. */
  incarnation: string;
  /** Changes with the pod template. */
  template: string;
  /** Absent until the platform has given it an address. */
  host?: string;
  /** A dual-stack pod's other address, when `host` is IPv6. A program that listens on 0.0.0.0 is reached only here. */
  ipv4Host?: string;
  /** The number of each of the revision's ports, by `RevisionPort.name`. One that does not resolve is absent. */
  ports: Record<string, number>;
  /** False while a container is known not to run: it has yet to start, or has exited. */
  running: boolean;
  terminating: boolean;
  /** Whether the platform, which owns the instance, calls it ready. For a pod this is its Ready condition. */
  ownerReady: boolean;
  /** The pod has readiness rules that the gateway cannot check itself, so it takes no traffic before `ownerReady`. */
  needsOwnerReady: boolean;
  /** The serving container's HTTP, TCP or gRPC readiness probe, with the port resolved to a number. */
  readinessProbe?: Probe;
  /** The pod runs more than one container, so whatever listens on its port may be a proxy. */
  hasSidecar?: boolean;
  restarts: number;
  lastCrash?: Crash;
  /**
   * What keeps the instance from starting. The reason's `patience` decides how long the platform may go on retrying.
   */
  blocked?: Problem;
  /** The platform will not try again, so there is no point in waiting for `blocked` to pass. */
  blockedForGood?: boolean;
  scheduledAtMs?: number;
  resized?: Resized;
  /** Its node has no room to give the instance its full size back. */
  cannotGrow?: Problem;
  /** What it reserves while it is `resized`. */
  reserved?: Reservation;
  /** By container name. */
  imageDigests?: Record<string, string>;
}
