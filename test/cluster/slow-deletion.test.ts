import { afterAll, describe, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { canServeWebhooks, reviewPodDeletions } from "./support/webhook.ts";
import { scaledApp } from "./support/workloads.ts";

afterAll(cleanUp);
if (!canServeWebhooks) console.warn("skipped the slow deletion tests: the API server cannot reach a webhook here");

describe.skipIf(!canServeWebhooks)(
  "a request that arrives while its workload's last pod is being deleted (needs cluster.sh)",
  async () => {
    if (!canServeWebhooks) return;
    const namespace = await createNamespace("deletion");
    const reviewers = {};
    await reviewPodDeletions(namespace, (pod) => reviewers[pod.metadata.labels.app]?.() ?? true);
    const replicas = await (await installGateway({ namespaces: [namespace], replicas: 2 })).replicas();

    /** Wakes a workload, and sends an upload through each replica once the deletion of its pod has begun. */
    async function uploadDuringDeletion(name, kind, allow) {
      const deleting = Promise.withResolvers();
      reviewers[name] = () => {
        deleting.resolve();
        return allow();
      };
      // A gateway that finds no evidence holds requests for 60 s, so with this timeout they would fail.
      const annotations = { "autoscaling.knative.dev/max-scale": "1", "rouse.dev/timeout": "50s" };
      await namespace.apply(await scaledApp(name, { kind, annotations }));
      for (const replica of replicas) await replica.routes(`${name}.test`);
      expect((await replicas[0].request(`${name}.test`, "/")).status).toBe(200);
      const [before] = await namespace.pods(`app=${name}`);
      await deleting.promise;
      const upload = (replica) => replica.request(`${name}.test`, "/?sleep=4000", { method: "POST", body: "upload" });
      const statuses = (await Promise.all(replicas.map(upload))).map(({ status }) => status);
      delete reviewers[name];
      const [after] = await namespace.pods(`app=${name}`);
      return { statuses, samePod: after.metadata.uid === before.metadata.uid };
    }

    const KINDS = ["Deployment", "StatefulSet"];

    test.concurrent.each(KINDS)("is served by a new pod if the deletion is slow (%s)", async (kind) => {
      const name = `slow-${kind.toLowerCase()}`;
      const slowly = async () => {
        await eventually(async () => expect(await namespace.replicas(name, kind)).toBe(1));
        await Bun.sleep(2_500);
        return true;
      };
      expect(await uploadDuringDeletion(name, kind, slowly)).toEqual({ statuses: [200, 200], samePod: false });
    });

    test.concurrent.each(KINDS)("is served by that pod if the deletion is denied (%s)", async (kind) => {
      const name = `denied-${kind.toLowerCase()}`;
      const outcome = await uploadDuringDeletion(name, kind, () => false);
      expect(outcome).toEqual({ statuses: [200, 200], samePod: true });
    });
  },
);
