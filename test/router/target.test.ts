import { expect, test } from "bun:test";
import { chooseTarget } from "../../src/router/target.ts";

test("targets are chosen in proportion to their weights", () => {
  const targets = [0, 70, 0, 29.5, 0.5].map((weight) => ({ weight }));
  const counts = targets.map(() => 0);
  for (let step = 0; step < 1_000; step++) {
    counts[targets.indexOf(chooseTarget({ targets }, () => (step + 0.5) / 1_000))]++;
  }
  expect(counts).toEqual([0, 700, 0, 295, 5]);
});

test.each([[[]], [[0]], [[0, 0]]])("weights %j give no target", (weights) => {
  expect(chooseTarget({ targets: weights.map((weight) => ({ weight })) })).toBeUndefined();
});
