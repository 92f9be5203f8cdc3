import { expect, test } from "bun:test";
import { applyBounds } from "../../src/autoscaler/bounds.ts";
import { policyWith } from "../support/policy.ts";

const quiet = { knowledge: { kind: "measured" }, routed: true, idleMs: 3_600_000, starting: false };
const recovering = { kind: "recovering", replicas: 4, why: "restarted" };

test.each([
  ["an idle revision goes to zero", 0, {}, {}, 0],
  ["one instance stays through the window", 0, { idleMs: 59_999 }, {}, 1],
  ["zero comes when the window ends, whatever the down rate says", 4, { idleMs: 60_000 }, {}, 0],
  [
    "delay and retention add to the window",
    0,
    { idleMs: 89_999 },
    { scaleDownDelayMs: 10_000, retentionMs: 20_000 },
    1,
  ],
  ["an open request keeps an instance at 0 rps", 0, { idleMs: 0 }, { metric: "rps" }, 1],
  ["min-scale holds", 0, {}, { minScale: 2 }, 2],
  ["max-scale caps", 9, { idleMs: 0 }, { maxScale: 3 }, 3],
  ["an unrouted revision ignores min-scale", 0, { routed: false }, { minScale: 2 }, 0],
  ["an unrouted revision ignores retention", 0, { routed: false, idleMs: 60_000 }, { retentionMs: 20_000 }, 0],
  ["a new revision gets its initial scale", 0, { knowledge: { kind: "new" } }, { initialScale: 5 }, 5],
  ["max-scale caps the initial scale", 0, { knowledge: { kind: "new" } }, { initialScale: 5, maxScale: 2 }, 2],
  ["the initial scale does not apply again", 1, { idleMs: 0 }, { initialScale: 5 }, 1],
  ["a restarted gateway keeps what runs", 0, { knowledge: recovering }, {}, 4],
  ["a restarted gateway may still grow", 6, { knowledge: recovering, idleMs: 0 }, {}, 6],
  ["a start in progress is not abandoned", 0, { starting: true }, {}, 1],
])("%s", (_, byLoad, circumstances, policy, expected) => {
  const decision = applyBounds({ desired: byLoad, reason: "load" }, { ...quiet, ...circumstances }, policyWith(policy));
  expect(decision.desired).toBe(expected);
  expect(decision.reason).not.toBeEmpty();
});
