// Two installed replicas, with no fault. The tests share them, and so run one after another.
import { afterAll, expect, test } from "bun:test";
import { once } from "node:events";
import { connect } from "node:http2";
import WebSocket from "ws";
import { eventually } from "../support/eventually.ts";
import { ASLEEP, becomes } from "../support/reports.ts";
import { request, steadyLoad, tally, times } from "../support/request.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { deploy, LIMIT_MS, peerWarnings, roles } from "./support/replicas.ts";

afterAll(cleanUp);

const namespace = await createNamespace("replicas");
const gateway = await installGateway({ namespaces: [namespace], replicas: 2 });
const exactly = (scale) => ({ "min-scale": scale, "max-scale": scale });
await Promise.all([
  deploy(gateway, namespace, "pair", { concurrency: 1, scaling: exactly(2) }),
  deploy(gateway, namespace, "single", { concurrency: 1, scaling: exactly(1), env: { PROTOCOL: "both" } }),
  deploy(gateway, namespace, "sleeper"),
  deploy(gateway, namespace, "burst", { scaling: { "max-scale": 2 } }),
  deploy(gateway, namespace, "slow", { env: { START_DELAY_MS: 8_000 }, scaling: { "max-scale": 1 } }),
]);

const statuses = (answers) => tally(answers.map(({ status }) => status));

test("from zero, 500 simultaneous requests over both replicas all get 200", async () => {
  const replicas = await gateway.replicas();
  await becomes(() => gateway.revision(namespace, "burst"), ASLEEP, LIMIT_MS);
  const answers = await times(500, (index) => replicas[index % 2].request("burst.test", "/", { method: "POST" }));
  expect(statuses(answers)).toEqual({ 200: 500 });
});

test("with a limit of 1 and two pods, two requests to either replica start at once, and both replicas show them", async () => {
  const { leader, follower } = await roles(gateway);
  for (const replica of [leader, follower]) {
    const answers = times(2, () => replica.request("pair.test", "/hold"));
    const busy = { inFlight: 2, queued: 0, instances: [{ inFlight: 1 }, { inFlight: 1 }] };
    await becomes(() => follower.revision(namespace, "pair"), busy);
    const { instances } = await becomes(() => leader.revision(namespace, "pair"), busy);
    await eventually(async () => {
      for (const { address } of instances) await request(address, "pod", "/release");
      expect((await leader.revision(namespace, "pair")).inFlight).toBe(0);
    });
    expect(statuses(await answers)).toEqual({ 200: 2 });
  }
});

test("with a limit of 1 and one pod, requests to both replicas take turns", async () => {
  const replicas = await gateway.replicas();
  const answers = await times(20, (index) => replicas[index % 2].request("single.test", "/?sleep=100"));
  expect(statuses(answers)).toEqual({ 200: 20 });
  expect(tally(answers.map(({ json }) => json.peak))).toEqual({ 1: 20 });
});

test("a request that goes by way of the leader arrives as any other, and a client's peer header does not", async () => {
  const { leader, follower } = await roles(gateway);
  const headers = {
    "X-Request-Id": "same",
    "Rouse-Peer-Handoff": "forged",
    traceparent: `00-${"1".repeat(32)}-${"2".repeat(16)}-01`,
  };
  const [direct, forwarded] = await times(2, async (index) => {
    const { json } = await [leader, follower][index].request("single.test", "/a%2fb?c", {
      method: "POST",
      body: "text",
      headers,
    });
    return [json.url, json.bodySha256, json.rawHeaders];
  });
  expect(forwarded).toEqual(direct);
  expect(direct[2].join()).not.toMatch(/rouse-peer/i);

  const handoff = { "Rouse-Peer-Handoff": `guess,${encodeURIComponent(`Deployment/${namespace.name}/single`)},http` };
  expect((await leader.request("single.test", "/", { via: "handoff", headers: handoff })).status).toBe(404);
});

test("WebSockets and gRPC streams work by way of the leader", async () => {
  const { http } = (await roles(gateway)).follower.addresses;
  const socket = new WebSocket(`ws://${http}/`, { headers: { host: "single.test" } });
  await once(socket, "open");
  socket.send("ping");
  expect(String((await once(socket, "message"))[0])).toBe("ping");
  socket.close();

  const session = connect(`http://${http}`);
  const call = session.request({
    ":method": "POST",
    ":authority": "single.test",
    ":path": "/echo.Echo/Chat",
    "content-type": "application/grpc",
    te: "trailers",
  });
  const message = Buffer.from([0, 0, 0, 0, 1, 7]);
  call.write(message);
  expect((await once(call, "data"))[0]).toEqual(message);
  expect((await once(call.end(), "trailers"))[0]["grpc-status"]).toBe("0");
  session.close();
});

test("a follower's long request keeps a workload awake, and requests that race with zero are served", async () => {
  const { leader, follower } = await roles(gateway);
  expect(await follower.request("sleeper.test", "/?sleep=12000")).toMatchObject({ status: 200, json: { requests: 1 } });
  for (const pauseMs of [5_950, 6_050]) {
    await Bun.sleep(pauseMs);
    expect((await follower.request("sleeper.test", "/?sleep=300", { method: "POST" })).status).toBe(200);
  }
  await becomes(() => leader.revision(namespace, "sleeper"), ASLEEP, LIMIT_MS);
});

test("a leader that gets SIGTERM fails readiness, hands over within the limit, and finishes its requests", async () => {
  const { leader, follower } = await roles(gateway);
  await using load = steadyLoad(() => gateway.request("single.test", "/?sleep=50", { method: "POST" }), 6);
  const held = times(5, () => leader.request("slow.test"));
  const running = leader.request("pair.test", "/hold");
  const { instances } = await becomes(() => leader.revision(namespace, "pair"), { inFlight: 1 });
  const taken = instances.find(({ inFlight }) => inFlight === 1);
  await becomes(() => leader.revision(namespace, "slow"), { queued: 5 });

  const { name } = leader.pod.metadata;
  await gateway.home.delete("Pod", name);
  await eventually(async () =>
    expect((await leader.request("localhost", "/readyz", { via: "admin" })).status).toBe(503),
  );
  await becomes(() => follower.admin("/healthz"), { leader: true });
  const beside = await times(6, () => follower.request("pair.test", "/?sleep=50"));
  expect(statuses(beside)).toEqual({ 200: 6 });
  expect(beside.map(({ json }) => json.instance)).not.toContain(taken.name);
  await request(taken.address, "pod", "/release");
  expect(statuses([...(await held), await running])).toEqual({ 200: 6 });
  await eventually(async () => expect(await gateway.home.get("Pod", name)).toBeUndefined(), LIMIT_MS);

  const answers = await load.stop();
  expect(statuses(answers)).toEqual({ 200: answers.length });
  expect(Math.max(...answers.map(({ json }) => json.peak))).toBe(1);
  expect(await peerWarnings(gateway)).toEqual([]);
});

test("replicas find each other again after their key is replaced", async () => {
  await gateway.home.delete("Secret", "rouse-peers");
  await gateway.home.delete("Pod", (await roles(gateway)).follower.pod.metadata.name);
  const { follower } = await roles(gateway);
  expect((await follower.request("single.test")).status).toBe(200);
});
