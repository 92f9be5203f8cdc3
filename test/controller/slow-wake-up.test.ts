import { expect, test } from "bun:test";
import { World } from "./knative/support.ts";
import { deployment, plan } from "./routes/support.ts";

const startupProbe = { tcpSocket: { port: 8080 }, timeoutSeconds: 240, periodSeconds: 240, failureThreshold: 1 };
const spec = { containers: [{ image: "app:1", startupProbe }] };

test("a Knative Service with Cloud Run's startup probe gets an Event with the fix", async () => {
  const world = await World.start();
  await world.apply("KnativeService", "hello", { template: { spec } });
  expect(
    world.notices.filter(({ about, type }) => about.kind === "KnativeService" && type === "Warning"),
  ).toMatchObject([{ reason: "SlowWakeUp", message: expect.stringContaining("write periodSeconds: 1") }]);
});

test("so does a Deployment that opted in", () => {
  const workload = deployment("web", { "rouse.dev/scale": "true" });
  workload.spec.template.spec = spec;
  expect(plan(workload, [], { revisionStatus: () => ({}) }).reasons).toEqual(["SlowWakeUp"]);
});
