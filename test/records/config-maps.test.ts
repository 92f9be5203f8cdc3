import { expect, test } from "bun:test";
import { ApiError } from "../../src/platform/kubernetes/api/client.ts";
import { RecordConfigMaps } from "../../src/platform/kubernetes/record-config-maps.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";
import { replica } from "./support.ts";

const HOUR_MS = 3_600_000;

test("a Role that forbids the ConfigMaps causes one warning, and too few API errors to set off an alert", async () => {
  const clock = new SimulatedClock();
  let refusals = 0;
  const json = async () => {
    refusals++;
    throw new ApiError(403, "forbidden");
  };
  const { records, logs } = replica(clock, (logger) => new RecordConfigMaps({ clock, logger, json }, "rouse-system"));
  const loading = records.load();
  await clock.advance(HOUR_MS);
  await loading;
  refusals = 0;
  await clock.advance(HOUR_MS);
  expect(refusals).toBeWithin(11, 26);
  expect(logs).toMatchObject([{ message: expect.stringContaining("apply this release's Role") }]);
});
