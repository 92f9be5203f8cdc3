import { expect, test } from "bun:test";
import { template, World } from "./support.ts";

test("a revision predicts only while it has a share of the traffic", async () => {
  const world = await World.start();
  const metadata = { annotations: { "rouse.dev/predict": "true" } };
  const predicting = async (image, traffic) => {
    await world.apply("KnativeService", "hello", { template: template(image, { metadata }), traffic });
    await world.observe(world.service.status.latestCreatedRevisionName, {
      wasReady: true,
      ready: 1,
      activity: "active",
    });
    return world.names("Revision").filter((name) => world.spec(name).predict);
  };
  const split = (percent) => [
    { revisionName: "hello-00001", percent, tag: "old" },
    { latestRevision: true, percent: 100 - percent },
  ];
  expect(await predicting("app:1")).toEqual(["hello-00001"]);
  expect(await predicting("app:2", split(10))).toEqual(["hello-00001", "hello-00002"]);
  expect(await predicting("app:2", split(0))).toEqual(["hello-00002"]);
});
