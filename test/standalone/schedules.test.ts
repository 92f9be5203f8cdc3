import { expect, test } from "bun:test";
import { ASLEEP, becomes } from "../support/reports.ts";
import { serve } from "../support/standalone.ts";
import { localApp, sleeper } from "../support/workload.ts";

const annotated = (name, annotations) => sleeper(name, localApp(), { metadata: { annotations } });

test("a Service's own schedule and awake-until start processes with no request, and make no revision", async () => {
  await using gateway = await serve([
    annotated("office", { "rouse.dev/schedule": "Mon-Sun 00:00-24:00 Europe/Berlin =2" }),
    // This is further off than the longest timer.
    annotated("held", { "rouse.dev/awake-until": "2999-01-01T00:00:00Z" }),
  ]);
  await becomes(() => gateway.revision("office-00001"), { scale: { desired: 2, ready: 2 } });
  await becomes(() => gateway.revision("held-00001"), { scale: { desired: 1, ready: 1 } });
  gateway.apply(annotated("held", { "rouse.dev/awake-until": "2001-01-01T00:00:00Z" }));
  await becomes(() => gateway.revision("held-00001"), ASLEEP);
  expect(await gateway.service("held")).toMatchObject({ latestCreatedRevisionName: "held-00001" });
});
