// The Event with which the gateway answers `awake-until`. A Deployment's status has no room for what the gateway knows,
// so this is how `rouse wake` learns that a gateway is acting, and that a pod answers its probe. The command and the
// gateway may be of different releases, so keep the wording.
import type { Problem } from "../condition.ts";
import { formatAwakeUntil } from "../workload/schedule.ts";
import type { InstanceReport } from "./report.ts";

export const KEPT_AWAKE = "KeptAwake";

export interface KeptAwake {
  untilMs: number;
  /** One instance that takes requests. */
  ready?: Pick<InstanceReport, "name" | "restarts">;
  /** A dependency that is not ready or has failed. No instance is named while there is one. */
  dependency?: Problem;
}

const MESSAGE = /^Kept awake until ([^\s;]+)(?:; (\S+) is ready \(restarts: (\d+)\)|; (\w+): (.+))?/s;

export function formatKeptAwake({ untilMs, ready, dependency }: KeptAwake): string {
  const until = `Kept awake until ${formatAwakeUntil(untilMs)}`;
  if (dependency) return `${until}; ${dependency.reason}: ${dependency.message}`;
  return ready ? `${until}; ${ready.name} is ready (restarts: ${ready.restarts})` : until;
}

export function parseKeptAwake(text: string): KeptAwake | undefined {
  const [, until, name, restarts, reason, message = ""] = MESSAGE.exec(text) ?? [];
  if (until === undefined) return undefined;
  return {
    untilMs: Date.parse(until),
    ...(name && { ready: { name, restarts: Number(restarts) } }),
    ...(reason && { dependency: { reason, message } }),
  };
}
