// The expected figures are those of Knative Serving v1.23's own autoscaler, on the same input.
import { describe, expect, test } from "bun:test";
import { decideOnLoad, NO_MEMORY } from "../../src/autoscaler/load-decision.ts";
import { LoadWindow } from "../../src/autoscaler/load-window.ts";
import { LoadWindows } from "../../src/autoscaler/load-windows.ts";
import { policyWith } from "../support/policy.ts";
import { decideAt } from "./support.ts";

/** Each step is [second, ready, stable load, panic load]. */
function decisions(policy, steps) {
  let memory = NO_MEMORY;
  return steps.map(([second, ready, stable, panic = stable]) => {
    const decision = decideOnLoad({ stable, panic, ready, routed: true }, memory, policy, second * 1000);
    memory = decision.memory;
    return decision.desired;
  });
}

/** One sample a second and a decision at even seconds, with instances ready by the next. Returns each change. */
function changesOver(seconds, policy, ready, loadAt) {
  const windows = new LoadWindows();
  const changes = {};
  let memory = {};
  let lastActive = 0;
  for (let second = 0, last; second <= seconds; second++) {
    windows.sample(loadAt(second), policy);
    if (loadAt(second) > 0) lastActive = second;
    if (second % 2) continue;
    const now = { nowMs: second * 1000, idleMs: (second - lastActive) * 1000, scaling: policy, ready };
    const outcome = decideAt({ ...now, load: windows.averages }, memory);
    memory = outcome.memory;
    ready = outcome.target.desired;
    if (ready !== last) changes[second] = ready;
    last = ready;
  }
  return changes;
}

describe("windows", () => {
  const filled = () => {
    const window = new LoadWindow(5, "linear");
    for (let second = 0; second < 5; second++) window.record(second, second + 1);
    return window;
  };

  test("a partly filled window divides by the time seen so far", () => {
    const window = new LoadWindow(5, "linear");
    window.record(0, 1);
    expect(window.average(0)).toBe(1);
  });

  test("silence after the last write is left out, until it fills the window", () => {
    expect([4, 6, 10].map((second) => filled().average(second))).toEqual([3, 4, 0]);
  });

  test("a hole between writes counts as zero", () => {
    const window = filled();
    window.record(6, 91);
    expect(window.average(6)).toBe(20.6);
  });

  test("a write after a whole window of silence starts afresh", () => {
    const window = filled();
    window.record(20, 7);
    expect(window.average(20)).toBe(7);
  });

  test.each([
    [60, [20, 36, 48.8, 59.04, 67.232]],
    [6, [78.4557, 95.3584, 99]],
  ])("weighted exponential over %d seconds reads low at first", (seconds, expected) => {
    const window = new LoadWindow(seconds, "weighted-exponential");
    expected.forEach((value, second) => {
      window.record(second, 100);
      expect(window.average(second)).toBeCloseTo(value, 3);
    });
  });
});

describe("decisions", () => {
  const rates = { maxScaleUpRate: 10, maxScaleDownRate: 10 };
  // biome-ignore format: a table
  test.each([
    ["the up rate limits growth", { target: 10, ...rates }, [[0, 1, 1000, 1001], [2, 10, 1000, 1001]], [10, 100]],
    ["the down rate limits shrinking", { target: 10, ...rates }, [[0, 100, 1], [2, 10, 1]], [10, 1]],
    ["panic ends a window after it was last refreshed", { target: 1, ...rates }, [[0, 10, 11, 25], [30, 40, 30, 41], [62, 55, 50, 56]], [25, 41, 50]],
    ["panic holds its peak", { target: 10, ...rates }, [[0, 1, 100], [0, 10, 100, 1000], [30, 10, 1], [61, 10, 1]], [10, 100, 100, 1]],
    ["the delay holds the largest recent result", { target: 10, scaleDownDelayMs: 300_000, panicThreshold: 100 }, [[540, 0, 40], [600, 0, 30], [660, 0, 0], [840, 0, 0], [900, 0, 0]], [4, 4, 4, 3, 0]],
    ["the default down rate halves", {}, [[0, 20, 1], [2, 10, 1], [4, 5, 1], [6, 2, 1], [8, 1, 1]], [10, 5, 2, 1, 1]],
    ["one request at a concurrency limit of 1 asks for two", { target: 0.7 }, [[0, 0, 1]], [2]],
    ["activation scale holds while there is traffic", { activationScale: 3 }, [[0, 0, 1], [2, 3, 0], [4, 1, 0]], [3, 1, 0]],
    ["an exact multiple of the target is not rounded up", { target: 0.7, panicThreshold: 10 }, [[0, 3, 2.1]], [3]],
  ])("%s", (_, policy, steps, expected) => expect(decisions(policyWith(policy), steps)).toEqual(expected));

  test("a spike panics, holds, and steps down to zero", () => {
    const load = (second) => (second < 60 ? 5 : second < 90 ? 100 : 0);
    const expected = {
      0: 1,
      60: 3,
      62: 8,
      64: 13,
      66: 15,
      124: 7,
      126: 6,
      128: 5,
      134: 4,
      138: 3,
      142: 2,
      146: 1,
      150: 0,
    };
    expect(changesOver(160, policyWith({ target: 7 }), 1, load)).toEqual(expected);
  });

  test("a rise below the panic threshold follows the stable window", () => {
    const changes = changesOver(120, policyWith({ target: 10 }), 10, (second) => (second < 60 ? 100 : 150));
    expect(changes).toEqual({ 0: 10, 60: 11, 72: 12, 84: 13, 96: 14, 108: 15 });
  });

  test("a single request keeps one instance for one window", () => {
    expect(changesOver(70, policyWith(), 0, (second) => (second === 0 ? 1 : 0))).toEqual({ 0: 1, 60: 0 });
  });

  test("the reason gives the arithmetic", () => {
    const seen = { stable: 20, panic: 100, ready: 2, routed: true };
    expect(decideOnLoad(seen, NO_MEMORY, policyWith({ target: 7 }), 0).reason).toBe(
      "panic: concurrency 100 over 6s / target 7 needs 15",
    );
  });
});
