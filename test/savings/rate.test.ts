import { expect, test } from "bun:test";
import { rateOf, usageOf } from "../../src/savings/rate.ts";

const size = (cpuCores, memoryBytes) => ({ cpuCores, memoryBytes });
const FULL = size(0.3, 1_000);
const SMALL = { resized: { kind: "standby" }, reserved: size(0.01, 400) };
const saves = (state, cpuCores, memoryBytes) => ({ state, cpuCores, memoryBytes });

function revision({
  instances = [],
  replicas = instances.length,
  fullSize = FULL,
  routed = true,
  failed = false,
} = {}) {
  return usageOf({ replicas, instances, fullSize }, routed, failed);
}

test.each([
  ["a sleeper saves one instance", [{}], saves("asleep", 0.3, 1_000)],
  ["with no requests set, it saves only time", [{ fullSize: size(0, 0) }], saves("asleep", 0, 0)],
  ["standby saves what the instance gave up", [{ instances: [SMALL] }], saves("standby", 0.29, 600)],
  ["standing by whole saves nothing", [{ instances: [{ resized: SMALL.resized }] }], saves("standby", 0, 0)],
  [
    "an instance of a larger, earlier template saves no negative amount",
    [{ instances: [{ ...SMALL, reserved: size(0.01, 5_000) }] }],
    saves("standby", 0.29, 0),
  ],
  ["a running instance saves nothing", [{ instances: [{}] }], undefined],
  ["nor does a boosted one", [{ instances: [{ resized: { kind: "boost" } }] }], undefined],
  ["nor one that is yet to be made", [{ replicas: 1 }], undefined],
  ["a terminating instance still reserves", [{ replicas: 0, instances: [{ terminating: true }] }], undefined],
  [
    "so does one that terminates from standby",
    [{ replicas: 0, instances: [{ ...SMALL, terminating: true }] }],
    saves("standby", 0.29, 600),
  ],
  ["a full instance beside one on standby ends the saving", [{ instances: [SMALL, {}] }], undefined],
  ["a failed workload saves nothing", [{ failed: true }], undefined],
  ["nor does one that no route leads to", [{ routed: false }], undefined],
  ["old revisions at zero save nothing while another runs", [{ routed: false }, { instances: [{}] }], undefined],
  ["an old revision that still runs ends the saving", [{ routed: false, instances: [{}] }, {}], undefined],
  ["old revisions add nothing", [{ routed: false, fullSize: size(0.1, 1) }, {}], saves("asleep", 0.3, 1_000)],
  ["a failed revision does not undo a sound one's sleep", [{ failed: true }, {}], saves("asleep", 0.3, 1_000)],
  ["a split saves its smallest instance, once", [{ fullSize: size(0.2, 2_000) }, {}], saves("asleep", 0.2, 1_000)],
  ["two on standby both reserve", [{ instances: [SMALL] }, { instances: [SMALL] }], saves("standby", 0.28, 200)],
])("%s", (_, revisions, expected) => {
  expect(rateOf(revisions.map((each) => revision(each)))).toEqual(expected);
});

test("a revision whose Deployment does not exist saves nothing", () => {
  expect(rateOf([usageOf(undefined, true, false)])).toBeUndefined();
});
