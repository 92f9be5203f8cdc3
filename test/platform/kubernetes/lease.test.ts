import { expect, onTestFinished, test } from "bun:test";
import { ApiClient } from "../../../src/platform/kubernetes/api/client.ts";
import { Election } from "../../../src/platform/kubernetes/election.ts";

const INT32_MAX = 2 ** 31 - 1;

/** A candidate for a Lease that starts with `spec`, on a server that keeps to the API's range for its term. */
function candidateFor(spec, changed = () => {}) {
  let lease = { metadata: { resourceVersion: "0" }, spec };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      if (request.method === "GET") return Response.json(lease);
      const { spec } = await request.json();
      if (spec.leaseTransitions > INT32_MAX) return new Response("", { status: 400 });
      lease = { metadata: { resourceVersion: `${lease.metadata.resourceVersion}0` }, spec };
      return Response.json(lease);
    },
  });
  onTestFinished(() => server.stop(true));
  const clock = { atMs: Date.now(), nowMs: () => clock.atMs, after: () => () => {} };
  const api = new ApiClient({ server: server.url, options: async () => ({}) }, clock, { warn() {} });
  const faults = [];
  const faulted = (error) => faults.push(error.message);
  const knownTerm = () => election.leaderTerm.term;
  const election = new Election(api, "a", {}, { identity: "a_1", wanted: () => true, knownTerm, changed, faulted });
  return { election, clock, faults };
}

test.each([
  ["has no fields", {}],
  ["claims to last for decades", { holderIdentity: "gone", leaseDurationSeconds: INT32_MAX }],
  ["is at the last term", { holderIdentity: "gone", leaseTransitions: INT32_MAX }],
])("a Lease that %s is taken within a minute", async (_, spec) => {
  const { election, clock, faults } = candidateFor(spec);
  await election.poll();
  clock.atMs += 60_000;
  await election.poll();
  expect([election.leading(), faults]).toEqual([true, []]);
});

test("the leader goes on renewing when its listener throws", async () => {
  const { election, clock, faults } = candidateFor({}, () => {
    throw new Error("injected");
  });
  await election.poll();
  clock.atMs += 12_000;
  await election.poll();
  expect([election.leading(), faults]).toEqual([true, ["injected", "injected"]]);
});

test("a lapse in leading shows afterwards, even if no notification fell within it", async () => {
  const { election, clock } = candidateFor({});
  const startMs = clock.atMs;
  const leadingSinceAfter = async (durationMs) => {
    clock.atMs += durationMs;
    await election.poll();
    return election.leadingSinceMs - startMs;
  };
  expect([await leadingSinceAfter(0), await leadingSinceAfter(9_999), await leadingSinceAfter(10_000)]).toEqual([
    0, 0, 19_999,
  ]);
});
