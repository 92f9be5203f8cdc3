import { expect, test } from "bun:test";
import { ObjectCache } from "../../../src/platform/kubernetes/api/object-cache.ts";

const at = (version, uid = "one") => ({ metadata: { name: "a", uid, resourceVersion: String(version) } });
const reported = (version, uid) => (cache) => cache.reported(at(version, uid), at(version, uid));
const gone = (version) => (cache) => cache.reported(at(version), undefined);
const watchedTo = (version) => (cache) => Object.assign(cache, { resourceVersion: String(version) });
const wrote = (version, uid) => (cache) => cache.wrote(at(version, uid));
const deleted = (cache) => cache.deleted(at(1));
const listing = (cache) => cache.listStarted();
const listed = (version) => (cache) => cache.listEnded(String(version));

test.each([
  ["older news does not undo a write", [wrote(10), reported(9), reported(11)], [10, 11]],
  ["a late answer does not undo newer news", [reported(6), wrote(5)], [6]],
  ["a late answer does not bring back what is gone", [gone(6), watchedTo(6), wrote(5)], ["removed"]],
  ["older news does not undo a deletion", [deleted, reported(2), gone(3), reported(4, "two")], ["removed", 4]],
  ["the old object's end does not remove its successor", [deleted, wrote(4, "two"), gone(3)], ["removed", 4]],
  ["a list is silent about what has not changed", [listing, reported(1), listed(5)], []],
  ["a list removes what it lacks", [listing, listed(5)], ["removed"]],
  ["a list keeps what was written after its snapshot", [listing, wrote(6), listed(5)], [6]],
  ["a list removes what was written and deleted before its snapshot", [listing, wrote(4), listed(5)], [4, "removed"]],
  ["a list is believed after a restore from backup", [wrote(900), listing, reported(7), listed(7)], [900, 7]],
])("%s", (_, steps, expected) => {
  const heard = [];
  const cache = new ObjectCache({
    changed: ({ metadata }) => heard.push(Number(metadata.resourceVersion)),
    removed: () => heard.push("removed"),
  });
  for (const step of [reported(1), ...steps]) step(cache);
  expect(heard.slice(1)).toEqual(expected);
});
