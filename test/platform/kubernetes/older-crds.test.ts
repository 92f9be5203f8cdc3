import { expect, test } from "bun:test";
import { ApiError } from "../../../src/platform/kubernetes/api/client.ts";
import { ClusterState } from "../../../src/platform/kubernetes/state/cluster-state.ts";
import { Writer } from "../../../src/platform/kubernetes/state/writer.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

test.each(["v1", "v1alpha3"])("a policy's status is written at %s if the cluster serves that", async (version) => {
  const group = `/apis/gateway.networking.k8s.io/${version}`;
  const patched = [];
  const api = {
    clock: new SimulatedClock(),
    lines: () => new Promise(() => {}),
    async json({ method, path }) {
      if (path.includes("backendtlspolicies") && !path.startsWith(`${group}/`)) throw new ApiError(404, "not found");
      if (method === "PATCH") patched.push(path);
      return { metadata: { resourceVersion: "1" } };
    },
  };
  const cluster = new ClusterState(api, { knative: false, ownNamespace: "rouse-system", faults: {} });
  await cluster.start({ changed() {}, removed() {} });
  const ref = { kind: "BackendTLSPolicy", namespace: "team", name: "tls" };
  await new Writer(api, cluster).write({ op: "status", ref, status: { ancestors: [] } });
  cluster.stop();
  expect(patched).toEqual([`${group}/namespaces/team/backendtlspolicies/tls/status`]);
});
