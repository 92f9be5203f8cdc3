/** What an instance reserves on its node. */
export interface Reservation {
  cpuCores: number;
  memoryBytes: number;
}

/** The resolved `standby` annotations. The sizes are those of the whole instance, however many containers it has. */
export interface StandbySettings {
  /** Infinity for `always`. */
  durationMs: number;
  /** Absent if a size is not valid. The instance then keeps its full size on standby. */
  size?: StandbySize;
}

export interface StandbySize {
  /** Absent for the default, which a smaller instance is not raised to. */
  cpuCores?: number;
  /** Absent if memory stays as it is. */
  memoryBytes?: number;
}

export const DEFAULT_STANDBY_CPU_CORES = 0.01;

/** The reason with which a platform turns down a boost that would change nothing. It is no fault. */
export const BOOST_NOT_NEEDED = "BoostNotNeeded";

/** A size that an instance can be given while it runs. `full` is the one in its template. */
export type InstanceSize =
  { kind: "full" } | { kind: "standby"; size: StandbySize | undefined } | { kind: "boost"; cpuCores: number };

/** Rouse has given the instance another size than its template's, or has begun to. It is stored with the instance. */
export interface Resized {
  kind: "standby" | "boost";
  /** By the wall clock. */
  sinceMs: number;
}
