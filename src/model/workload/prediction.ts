/** When a revision with `rouse.dev/predict` is to be awake, unless a request comes first. */
export interface Forecast {
  /** What has been learnt, for a person: "requests come about every 15 min". */
  pattern: string;
  /** By the wall clock, in order and apart. Each begins early enough for the revision to start. */
  spans: readonly { beginMs: number; endMs: number }[];
}

/** What prediction is going to do. It has neither time while no request is expected. */
export interface PredictionPlan {
  pattern: string;
  /** When the revision is next woken, unless a request comes first. */
  wakeAtMs?: number;
  /** Present in place of `wakeAtMs` while prediction keeps an instance. */
  keptUntilMs?: number;
  /** The revision has failed, and prediction leaves it alone. */
  paused?: boolean;
}

export interface PredictionReport extends PredictionPlan {
  /** All the rest in one sentence, with times in UTC. */
  summary: string;
}

/** One sentence, such as "requests come about every 15 min; waking at 10:14:50". */
export function describePrediction(plan: PredictionPlan, format: (atMs: number) => string): string {
  const { pattern, wakeAtMs, keptUntilMs, paused } = plan;
  if (paused) return `${pattern}; paused until the revision recovers`;
  if (wakeAtMs !== undefined) return `${pattern}; waking at ${format(wakeAtMs)}`;
  if (keptUntilMs !== undefined) return `${pattern}; keeping an instance until ${format(keptUntilMs)}`;
  return `${pattern}; no wake-up is planned`;
}
