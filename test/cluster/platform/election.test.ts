import { afterAll, expect, test } from "bun:test";
import { ApiClient } from "../../../src/platform/kubernetes/api/client.ts";
import { Credentials } from "../../../src/platform/kubernetes/api/credentials.ts";
import { Election } from "../../../src/platform/kubernetes/election.ts";
import { loadPeerKey } from "../../../src/platform/kubernetes/membership.ts";
import { cleanUp } from "../support/clean-up.ts";
import { api, createNamespace, quietLogger } from "../support/cluster.ts";
import { startRelay } from "../support/relay.ts";

afterAll(cleanUp);

/** The real Lease, with time and each look at it in the test's hands. "a" has it. */
async function elected() {
  const [namespace, relay] = await Promise.all([createNamespace("lease"), startRelay()]);
  const clock = { atMs: Date.now(), nowMs: () => clock.atMs, after: () => () => {} };
  const client = new ApiClient(new Credentials(relay.kubeconfig), clock, quietLogger);
  const candidate = (identity) => {
    const knownTerm = () => election.leaderTerm.term;
    const election = new Election(
      client,
      namespace.name,
      {},
      { identity, wanted: () => true, knownTerm, changed() {} },
    );
    return election;
  };
  const [a, b] = [candidate("a_1"), candidate("b_1")];
  const after = async (durationMs, ...polling) => {
    clock.atMs += durationMs;
    for (const election of polling) await election.poll();
    return [a.leading(), b.leading()];
  };
  expect(await after(0, a, b)).toEqual([true, false]);
  return { namespace, relay, a, b, candidate, after };
}

test.concurrent("a leader that does not renew stops writing well before another starts", async () => {
  const { a, b, after } = await elected();
  expect(await after(9_000, a, b)).toEqual([true, false]);
  expect(await after(9_999, b)).toEqual([true, false]);
  expect(await after(1, b)).toEqual([false, false]);
  expect(await after(4_999, b)).toEqual([false, false]);
  expect(await after(1, b, a)).toEqual([false, true]);
  expect([a.leaderTerm, b.leaderTerm]).toEqual(Array(2).fill({ term: 1, holder: "b_1" }));
});

test.concurrent("of several that find the Lease free, one gets it", async () => {
  const { a, candidate } = await elected();
  await a.stop();
  const rivals = ["c_1", "d_1", "e_1"].map(candidate);
  await Promise.all(rivals.map((rival) => rival.poll()));
  expect([a.released, a.leading(), rivals.filter((rival) => rival.leading()).length]).toEqual([true, false, 1]);
});

test.concurrent("a restarted container takes its own pod's Lease back at once", async () => {
  const again = (await elected()).candidate("a_2");
  await again.poll();
  expect([again.leading(), again.leaderTerm.term]).toEqual([true, 1]);
});

test.concurrent("the leader is the same after the API server has been away", async () => {
  const { relay, a, b, after } = await elected();
  relay.cut();
  expect(await after(60_000, a, b)).toEqual([false, false]);
  relay.restore();
  expect(await after(2_000, b, a)).toEqual([true, false]);
});

test.concurrent("deleting the Lease makes no second leader", async () => {
  const { namespace, a, b, after } = await elected();
  await namespace.delete("Lease", "rouse");
  expect(await after(2_000, b)).toEqual([true, false]);
  expect(await after(0, a, a, b)).toEqual([true, false]);
  expect(b.leaderTerm).toEqual({ term: 1, holder: "a_1" });
});

test.concurrent("replicas that start together agree on one key", async () => {
  const { name } = await createNamespace("key");
  const keys = await Promise.all([1, 2, 3].map(() => loadPeerKey(api, name, {})));
  expect(keys).toEqual(Array(3).fill(keys[0]));
});
