// With three replicas, a handover has a bystander, and two can stop at once.
import { afterAll, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { steadyLoad, tally, times } from "../support/request.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { deploy, LIMIT_MS, roles } from "./support/replicas.ts";

afterAll(cleanUp);

const namespace = await createNamespace("three");
const gateway = await installGateway({ namespaces: [namespace], replicas: 3 });
await Promise.all([
  deploy(gateway, namespace, "single", { concurrency: 1, scaling: { "min-scale": 1, "max-scale": 1 } }),
  deploy(gateway, namespace, "slow", { concurrency: 1, env: { START_DELAY_MS: 8_000 }, scaling: { "max-scale": 1 } }),
]);

const post = (replica, name) => replica.request(`${name}.test`, "/?sleep=20", { method: "POST" });
const stop = (replicas) => Promise.all(replicas.map(({ pod }) => gateway.home.delete("Pod", pod.metadata.name)));

function expectServedInTurn(answers) {
  expect(tally(answers.map(({ status, json }) => `${status}, peak ${json?.peak}`))).toEqual({
    "200, peak 1": answers.length,
  });
}

test("the limit holds and nothing fails when the Lease is deleted, and when the leader stops with a follower", async () => {
  await using load = steadyLoad(() => post(gateway, "single"), 6);
  await roles(gateway, 3);
  await gateway.home.delete("Lease", "rouse");
  await eventually(async () => expect(await gateway.home.get("Lease", "rouse")).toBeDefined(), LIMIT_MS);

  const { leader, follower } = await roles(gateway, 3);
  await stop([leader, follower]);
  await eventually(async () => {
    for (const { pod } of [leader, follower]) expect(await gateway.home.get("Pod", pod.metadata.name)).toBeUndefined();
  }, LIMIT_MS);
  const before = load.answers.length;
  await eventually(() => expect(load.answers.length).toBeGreaterThan(before + 20), LIMIT_MS);
  expectServedInTurn(await load.stop());
});

test("when all stop at once, each finishes the requests that it holds for a cold start", async () => {
  const { leader } = await roles(gateway, 3);
  const replicas = await gateway.replicas();
  const held = times(9, (index) => post(replicas[index % 3], "slow"));
  await becomes(() => leader.revision(namespace, "slow"), { queued: 9 });
  await stop(replicas);
  expectServedInTurn(await held);
});
