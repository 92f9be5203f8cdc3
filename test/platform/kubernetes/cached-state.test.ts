import { expect, test } from "bun:test";
import { ApiError } from "../../../src/platform/kubernetes/api/client.ts";
import { ClusterState } from "../../../src/platform/kubernetes/state/cluster-state.ts";
import { CachedState } from "../../../src/platform/kubernetes/workload/cached-state.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

test("a watch that drops and returns concerns only the workloads that have a scale or instances", async () => {
  const clock = new SimulatedClock();
  const watches = new Map();
  const api = {
    clock,
    json: async () => ({ metadata: { resourceVersion: "1" } }),
    lines: ({ path }, opened) => new Promise((_, drop) => watches.set(path, { opened, drop })),
  };
  const cluster = new ClusterState(api, { knative: false, ownNamespace: "rouse-system", faults: {} });
  await cluster.start({ changed() {}, removed() {} });
  const seen = {
    sleeper: { replicas: 0, instances: [] },
    starting: { replicas: 1, instances: [] },
    stopping: { replicas: 0, instances: [{}] },
  };
  const told = [];
  const [sleeper, , stopping] = Object.keys(seen).map((name) => {
    const onChange = () => told.push(`${name} is ${state.get().stale ? "stale" : "fresh"}`);
    const state = new CachedState(cluster, { kind: "Deployment", namespace: "team", name }, () => seen[name], onChange);
    state.get();
    return state;
  });

  watches.get("/api/v1/pods").drop(new ApiError(0, "cut"));
  await clock.advance(1_000);
  expect(told.splice(0)).toEqual(["starting is stale", "stopping is stale"]);

  seen.sleeper.replicas = 1;
  seen.stopping.instances = [];
  for (const state of [sleeper, stopping]) state.changed();
  await clock.advance(0);
  expect(told.splice(0)).toEqual(["sleeper is stale", "stopping is fresh"]);

  watches.get("/api/v1/pods").opened();
  await clock.advance(1_000);
  expect(told).toEqual(["starting is fresh", "sleeper is fresh"]);
  cluster.stop();
});
