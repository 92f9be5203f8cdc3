import { describe, expect, test } from "bun:test";
import { ReadinessChecks } from "../../src/probe/readiness/checks.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

describe("with a gRPC readiness probe", () => {
  const instance = { host: "pod", template: "t", ports: { http: 8080 }, readinessProbe: { grpc: { port: 8080 } } };

  async function probeTwice(protocol, greetingAnsweredIn) {
    let greetings = 0;
    const greet = async () => {
      greetings++;
      return { ok: true, protocol: greetingAnsweredIn };
    };
    const prober = { declared: async () => ({ ok: true, protocol: "h2c" }), strategies: { auto: greet, http2: greet } };
    const checks = new ReadinessChecks(prober, new SimulatedClock(), () => "auto");
    const port = { name: "http", target: 8080, protocol };
    for (let round = 0; round < 2; round++) await checks.answer(instance, port, new AbortController().signal);
    return { protocol: checks.protocolOf(instance, port), greetings };
  }

  test("a workload that speaks both protocols gets HTTP/1.1, which WebSocket needs", async () => {
    expect((await probeTwice("detect", "http1")).protocol).toBe("http1");
  });

  test("one that speaks only h2c is asked about HTTP/1.1 once", async () => {
    expect(await probeTwice("detect", "h2c")).toEqual({ protocol: "h2c", greetings: 1 });
  });

  test("a port named h2c is asked nothing else", async () => {
    expect(await probeTwice("h2c", "h2c")).toEqual({ protocol: "h2c", greetings: 0 });
  });
});

test("only the latest template's verdict is kept, and only for the ports that remain", async () => {
  const prober = { strategies: { auto: async () => ({ ok: true, protocol: "h2c" }) } };
  const checks = new ReadinessChecks(prober, new SimulatedClock(), () => "auto");
  const port = { name: "http", protocol: "detect" };
  const instances = ["a", "b", "c"].map((template) => ({ template, ports: { http: 8080 } }));
  const remembered = () => instances.filter((instance) => checks.protocolOf(instance, port) === "h2c");
  for (const instance of instances) await checks.answer(instance, port, new AbortController().signal);
  expect(remembered()).toEqual(instances.slice(-1));
  checks.keepOnly([]);
  expect(remembered()).toEqual([]);
});

test.each([
  [true, { denied: true }, true],
  [false, { denied: true }, false],
  [true, {}, false],
])("a failed probe of the serving port, with Ready %p and %j, passes: %p", async (ownerReady, how, passes) => {
  const declared = async () => ({ ok: false, detail: "GET /healthz failed", ...how });
  const prober = { declared, strategies: { auto: async () => ({ ok: true, protocol: "http1" }) } };
  const checks = new ReadinessChecks(prober, new SimulatedClock(), () => "auto");
  const instance = { ownerReady, ports: { http: 8080 }, readinessProbe: { httpGet: { port: 8080 } } };
  const result = await checks.answer(instance, { name: "http", protocol: "detect" }, new AbortController().signal);
  expect(result.ok).toBe(passes);
});

describe("a tcp port", () => {
  const port = { name: "db", protocol: "tcp" };

  async function ask(instance, strategy) {
    const asked = [];
    const note = (name, ok) => async () => {
      asked.push(name);
      return { ok, detail: "no" };
    };
    const strategies = Object.fromEntries(["auto", "tcp", "http1", "grpc"].map((name) => [name, note(name, true)]));
    const checks = new ReadinessChecks(
      { strategies, declared: note("declared", false) },
      new SimulatedClock(),
      () => strategy,
    );
    const { ok } = await checks.answer({ ports: { db: 3306 }, ...instance }, port, new AbortController().signal);
    return { ok, asked };
  }

  test.each(["auto", "tcp", "http1", "grpc"])("is asked nothing more once it is open, with probe %s", async (name) => {
    expect(await ask({}, name)).toEqual({ ok: true, asked: [] });
    expect(await ask({ readinessProbe: { tcpSocket: { port: 3306 } } }, name)).toEqual({ ok: true, asked: [] });
  });

  test("must pass the pod's probe of another port, until the kubelet says that it has", async () => {
    const readinessProbe = { httpGet: { port: 8008 } };
    expect(await ask({ readinessProbe }, "auto")).toEqual({ ok: false, asked: ["declared"] });
    expect(await ask({ readinessProbe, ownerReady: true }, "auto")).toEqual({ ok: true, asked: [] });
  });
});
