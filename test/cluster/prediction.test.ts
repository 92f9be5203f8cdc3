import { afterAll, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { deploy, LIMIT_MS, roles } from "./support/replicas.ts";

afterAll(cleanUp);

/** A replica that stalls sees longer or further gaps than there were, so any gap will do. */
const KNOWS_A_GAP = { prediction: { pattern: expect.stringMatching(/one gap of|about every|no regular time/) } };

test("the leader learns from a follower's requests, and replicas that saw none of them know as much", async () => {
  const namespace = await createNamespace("prediction");
  const gateway = await installGateway({ namespaces: [namespace], replicas: 2 });
  await deploy(gateway, namespace, "job", { annotations: { "rouse.dev/predict": "true" } });
  const { leader, follower } = await roles(gateway);
  const report = (replica) => () => replica.revision(namespace, "job");
  expect((await follower.request("job.test")).status).toBe(200);
  await eventually(async () => {
    // Only a pause longer than the window is a gap, and the leader sees each request for a second or two.
    await Bun.sleep(9_000);
    expect((await follower.request("job.test")).status).toBe(200);
    await becomes(report(leader), KNOWS_A_GAP, 5_000);
  }, LIMIT_MS);

  for (const { pod } of [leader, follower]) {
    await gateway.home.delete("Pod", pod.metadata.name);
    await eventually(async () => expect(await gateway.home.get("Pod", pod.metadata.name)).toBeUndefined(), LIMIT_MS);
    for (const replica of Object.values(await roles(gateway))) await becomes(report(replica), KNOWS_A_GAP);
  }
});
