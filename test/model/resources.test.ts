import { expect, test } from "bun:test";
import { formatCpu, formatMemory, parseQuantity, reservationOf } from "../../src/model/workload/resources.ts";

test.each([
  ["500m", 0.5],
  ["2", 2],
  [0.25, 0.25],
  [".5", 0.5],
  ["1.5Gi", 1.5 * 2 ** 30],
  ["129M", 129e6],
  ["129e6", 129e6],
  ["1E", 1e18],
  ["1E3", 1e3],
  ["1Ei", 2 ** 60],
  ["96MB", undefined],
  ["-1", undefined],
  ["1e999", undefined],
  ["", undefined],
  [undefined, undefined],
])("the quantity %j is %p", (text, amount) => {
  expect(parseQuantity(text)).toBe(amount);
});

test("amounts are written as Kubernetes writes them", () => {
  expect([0.01, 1.5, 2].map(formatCpu)).toEqual(["10m", "1500m", "2"]);
  expect([96 * 2 ** 20, 2 ** 31, 96e6, 1_001].map(formatMemory)).toEqual(["96Mi", "2Gi", "96M", "1001"]);
});

test("a pod reserves its containers' and sidecars' requests, and a limit stands for a missing request", () => {
  const cpu = (amount) => ({ resources: { requests: { cpu: amount } } });
  const spec = {
    containers: [cpu("250m"), { resources: { limits: { cpu: 1, memory: "64Mi" } } }, {}],
    initContainers: [cpu("1"), { ...cpu("500m"), restartPolicy: "Always" }],
  };
  expect(reservationOf(spec)).toEqual({ cpuCores: 1.75, memoryBytes: 2 ** 26 });
});

test("an init container that needs more sets the reservation, and a pod-level request replaces it", () => {
  const cpu = (amount) => ({ resources: { requests: { cpu: amount } } });
  const sidecar = { ...cpu("500m"), restartPolicy: "Always" };
  const spec = { containers: [cpu("250m")], initContainers: [sidecar, cpu("2"), sidecar] };
  expect(reservationOf(spec).cpuCores).toBe(2.5);
  expect(reservationOf({ ...spec, ...cpu("3") }).cpuCores).toBe(3);
});
