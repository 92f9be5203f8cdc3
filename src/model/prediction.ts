/** When a revision with `rouse.dev/predict` is to be awake, unless a request comes first. */
export interface Forecast {
  /** What has been learnt, for a person: "requests come about every 15 min". */
  pattern: string;
  /** By the wall clock, in order and apart. Each begins early enough for the revision to start. */
  spans: readonly { beginMs: number; endMs: number }[];
}
