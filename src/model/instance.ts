import type { Problem } from "./condition.ts";
import type { Probe } from "./pod.ts";

/** How much of a container's last output explains a crash. */
export const CRASH_OUTPUT = { lines: 20, characters: 2_000 };

/** A container's exit that nobody asked for. The reason is `ExitCode<N>` or `OOMKilled`. */
export interface Crash extends Problem {
  /** Differs for each crash of an instance, and is stable for one crash. */
  id: string;
  atMs: number;
}

/** One pod, or one set of local processes, as its platform sees it. A value: a change makes a new one. */
export interface Instance {
  /** The pod's UID. Never an address: addresses get reused. */
  id: string;
  name: string;
  /** The container IDs. When it changes, what we knew of the old containers is forgotten. */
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
  /** The platform's own verdict: the pod's Ready condition. */
  ownerReady: boolean;
  /** Its spec asks for more than we can see, so it takes no traffic before `ownerReady`. */
  needsOwnerReady: boolean;
  /** The serving container's HTTP, TCP or gRPC readiness probe, with the port resolved to a number. */
  readinessProbe?: Probe;
  /** More than one container runs in it, so whatever listens on its port may be a proxy. */
  hasSidecar?: boolean;
  restarts: number;
  lastCrash?: Crash;
  /** What keeps it from starting. The reason decides how long the platform's own retries are waited for. */
  blocked?: Problem;
  /** The platform will not try again, so there is no point in waiting for `blocked` to pass. */
  blockedForGood?: boolean;
  scheduledAtMs?: number;
  /** By container name. */
  imageDigests?: Record<string, string>;
}
