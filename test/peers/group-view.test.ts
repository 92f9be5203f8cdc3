import { expect, test } from "bun:test";
import { compareViews } from "../../src/peers/group-view.ts";

function view({ leading = false, sinceMs, allHeard = true, members = ["b"] }) {
  const leadership = [leading, sinceMs];
  return { leading, leadership, allHeard, role: [leadership, members, allHeard], states: [] };
}

const LEADER = { leading: true, sinceMs: 1 };

test.each([
  ["this replica begins to lead", {}, LEADER, true],
  ["it ceases to lead", LEADER, { sinceMs: 1 }, true],
  ["it leads again after a gap that nobody saw", LEADER, { ...LEADER, sinceMs: 2 }, true],
  ["the leader hears every replica again", { ...LEADER, allHeard: false }, LEADER, true],
  ["a replica falls silent", LEADER, { ...LEADER, allHeard: false }, false],
  ["a replica leaves", LEADER, { ...LEADER, members: [] }, false],
  ["a follower hears every replica again", { allHeard: false }, {}, false],
])("whether sleepers are stepped when %s", (_, before, now, concernsSleepers) => {
  expect(compareViews(view(before), view(now))).toMatchObject({ roleChanged: true, concernsSleepers });
});
