import { simulate, WAS_READY } from "./simulated-gateway.ts";

export const MINUTE_MS = 60_000;
/** With a window of a minute, a revision that has had one request is on standby after this long. */
export const SETTLE_MS = 65_000;
export const HALF_HOUR = { durationMs: 30 * MINUTE_MS, size: {} };
export const ALWAYS = { durationMs: Infinity, size: {} };

export const stateOf = ({ revision }) => revision.report().state;
export const sizesAsked = ({ resizes }) => resizes.map(({ kind }) => kind);
export const sizesOf = ({ live }) => live.map(({ resized }) => resized?.kind ?? "full");

export function update({ revision }, changes) {
  revision.update({ ...revision.spec, ...changes });
}

/** One gateway whose revision has had a request and has just gone on standby. `prepare` gets the workload first. */
export async function standingBy(spec, prepare) {
  const rig = simulate({ memory: WAS_READY, standby: HALF_HOUR, ...spec });
  prepare?.(rig.workload);
  rig.gateway.send();
  await rig.clock.advance(SETTLE_MS);
  return rig;
}
