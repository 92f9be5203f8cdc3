import { expect, test } from "bun:test";
import { connect } from "node:net";
import { BUSY, HOST, IDLE, listen, WEB, world } from "./support.ts";

function closedAfter(port, text) {
  const socket = connect(port, HOST).on("error", () => {});
  socket.resume().write(text);
  return new Promise((resolve) => socket.on("close", resolve));
}

test("a new peer gets every share, then each change: urgent ones at once, others with the heartbeat", async () => {
  const { clock, until, replica, meet } = world();
  const [a, b] = [await replica("a"), await replica("b")];
  a.group.publish(WEB, BUSY, false);
  await meet(a, b);
  expect([b.group.count(), b.group.allHeard(), b.group.shares(WEB)]).toEqual([1, true, [BUSY]]);

  a.group.publish(WEB, { ...BUSY, queued: 5 }, true);
  await until(() => expect(b.group.shares(WEB)).toMatchObject([{ queued: 5 }]));
  a.group.publish(WEB, undefined, false);
  await clock.advance(500);
  await until(() => expect(b.group.shares(WEB)).toEqual([]));
});

test("a new peer gets the latest wake-ups, of a bounded number of revisions, and then each change", async () => {
  const { clock, until, replica, meet } = world();
  const [a, b] = [await replica("a"), await replica("b")];
  const wakeUp = { atMs: 1, cause: { kind: "dependent", name: "deployment/web" } };
  for (let count = 0; count <= 5_000; count++) a.group.publishWakeUp(`Deployment/default/${count}`, wakeUp);
  await meet(a, b);
  await clock.advance(1_500);
  await until(() => expect(b.group.wakeUps("Deployment/default/5000")).toEqual([wakeUp]));
  expect([0, 1].map((count) => b.group.wakeUps(`Deployment/default/${count}`))).toEqual([[], [wakeUp]]);

  a.group.publishWakeUp("Deployment/default/1", { atMs: 2, cause: { kind: "of a later release" } });
  a.group.publishWakeUp(WEB, wakeUp);
  await until(() => expect(b.group.wakeUps(WEB)).toEqual([wakeUp]));
  expect([b.group.allHeard(), b.group.wakeUps("Deployment/default/1")]).toEqual([true, []]);
});

test("a silent peer still counts, and holds its slots for a while, until its pod is gone", async () => {
  const { clock, until, replica, speakTo } = world();
  const a = await replica("a");
  (await speakTo(a)).report({ [WEB]: BUSY });
  await until(() => expect(a.group.shares(WEB)).toEqual([BUSY]));

  await clock.advance(3_000);
  expect([a.group.count(), a.group.allHeard()]).toEqual([1, false]);
  expect(a.group.shares(WEB)).toMatchObject([{ requests: 0, inFlight: { pod: 2 } }]);
  await clock.advance(10_000);
  expect([a.group.allHeard(), a.group.shares(WEB)]).toEqual([false, [IDLE]]);
  a.group.setReplicas([]);
  expect([a.group.count(), a.group.allHeard(), a.group.shares(WEB)]).toEqual([0, true, []]);
});

test("a pod stops counting when it says goodbye, or when it both refuses connections and is not ready", async () => {
  const { until, replica, meet } = world();
  const [a, b] = [await replica("a"), await replica("b")];
  await meet(a, b);
  await b.group.stop();
  await until(() => expect(a.group.count()).toBe(0));

  const empty = { ...b.address, name: "c" };
  a.group.setReplicas([{ ...empty, ready: false }]);
  await until(() => expect(a.group.count()).toBe(0));
  a.group.setReplicas([empty]);
  expect([a.group.count(), a.group.allHeard()]).toEqual([1, false]);
});

test("a route is served once every replica that takes traffic has the same one", async () => {
  const { until, replica, meet } = world();
  const [a, b] = [await replica("a"), await replica("b")];
  await meet(a, b);
  const to = (revision) => [
    { entrances: ["http"], host: "a.test", path: { value: "/" }, targets: [{ weight: 1, backend: { revision } }] },
  ];
  expect(a.group.servedByPeers("source", to("v1"))).toBe(false);
  b.group.routesChanged("source", to("v1"));
  await until(() => expect(a.group.servedByPeers("source", to("v1"))).toBe(true));
  expect(a.group.servedByPeers("source", to("v2"))).toBe(false);
  b.group.setPhase("leaving");
  await until(() => expect(a.group.servedByPeers("source", to("v2"))).toBe(true));
});

test("a peer serves a front's port only while it takes traffic and says that it listens for that front", async () => {
  const { until, replica, meet } = world();
  const [a, b] = [await replica("a"), await replica("b")];
  await meet(a, b);
  // A replica of a release without fronts stays like this.
  expect(a.group.peersServingPort(20_000, "db")).toEqual([]);
  b.group.portChanged(20_000, "db");
  await until(() => expect(a.group.peersServingPort(20_000, "db")).toEqual(["b"]));
  expect(a.group.peersServingPort(20_000, "another")).toEqual([]);
  expect(a.group.peersLeavingPort(20_000, "db")).toEqual([]);
  b.group.setPhase("leaving");
  await until(() => expect(a.group.peersServingPort(20_000, "db")).toEqual([]));
  expect(a.group.peersLeavingPort(20_000, "db")).toEqual(["b"]);
});

test("a new leader admits only once it knows what the old one still has in flight", async () => {
  const { until, replica, meet } = world();
  const knownOnAdmitting = [];
  const a = await replica("a", {
    onRole: (group) => group.leaderTerm.term === 1 && group.publish(WEB, BUSY, true),
  });
  const b = await replica("b", {
    onRole: (group) => group.admission().kind === "here" && knownOnAdmitting.push(group.shares(WEB)),
  });
  const kinds = () => [a, b].map(({ group }) => group.admission().kind);
  await meet(a, b);
  expect(kinds()).toEqual(["wait", "wait"]);
  a.elect(0);
  await until(() => expect(kinds()).toEqual(["here", "forward"]));
  const endpoint = b.group.admission().endpoint(WEB, "a, b");
  expect(a.group.handoff.decode(endpoint.handoff)).toEqual({ revision: WEB, port: "a, b" });
  expect(b.group.handoff.decode(endpoint.handoff)).toBeUndefined();

  b.elect(1);
  expect([kinds(), endpoint.retired]).toEqual([["here", "wait"], true]);
  await until(() => expect(kinds()).toEqual(["forward", "here"]));
  expect(knownOnAdmitting).toEqual([[BUSY]]);
});

test("the observer hears once when this replica starts to lead, and again if it resumes after a lapse", async () => {
  const heard = [];
  const a = await world().replica("a", { onRole: (group) => heard.push(group.leading()) });
  a.elect(0);
  a.group.updateRoles();
  expect(heard).toEqual([true]);
  a.election.leadingSinceMs = 20_000;
  a.group.updateRoles();
  expect(heard).toEqual([true, true]);
});

test("requests wait while the leader is silent, and its successor does not wait for it", async () => {
  const { clock, until, replica, speakTo } = world();
  const a = await replica("a");
  const reign = { term: 4, holder: "b" };
  const standing = { identity: "b", phase: "serving", reign, released: false, admits: { port: 1, token: "t" } };
  (await speakTo(a)).report({}, { standing });
  await until(() => expect(a.group.admission().kind).toBe("forward"));
  await clock.advance(3_000);
  expect(a.group.admission().kind).toBe("wait");
  a.elect(5);
  expect(a.group.admission().kind).toBe("here");
});

test("a replica with another key is told nothing and believed in nothing", async () => {
  const { until, replica } = world();
  const [a, b] = [await replica("a"), await replica("b", { key: Buffer.from("another key") })];
  for (const { group } of [a, b]) {
    group.publish(WEB, BUSY, true);
    group.setReplicas([a.address, b.address]);
  }
  await until(() => expect([...a.rejections, ...b.rejections]).toContain("it does not have the shared key"));
  expect([a, b].map(({ group }) => [group.allHeard(), group.shares(WEB)])).toEqual(Array(2).fill([false, []]));
});

test("a report cannot be repeated, on its own connection or another", async () => {
  const { until, replica, speakTo } = world();
  const a = await replica("a");
  const { socket, sent, report } = await speakTo(a);
  report({ [WEB]: BUSY });
  const recording = [...sent];
  report({ [WEB]: null });
  await until(() => expect([a.group.allHeard(), a.group.shares(WEB)]).toEqual([true, []]));
  await closedAfter(a.address.port, recording.join(""));
  socket.write(recording.at(-1));
  await until(() => expect(a.group.allHeard()).toBe(false));
  expect(a.group.shares(WEB)).toEqual([]);
});

test.each([
  ["an HTTP request", "POST / HTTP/1.1\r\nHost: a\r\n\r\n"],
  ["an endless line", "x".repeat(2_000)],
  ["an unsigned report", `{"versions":[1],"name":"b","dials":true,"nonce":""}\n{"shares":{}}\n`],
])("%s ends its connection and disturbs no peer", async (_, text) => {
  const { replica, meet } = world();
  const [a, b] = [await replica("a"), await replica("b")];
  await meet(a, b);
  await closedAfter(a.address.port, text);
  expect(a.group.allConnected()).toBe(true);
});

test("fields that a later release adds are ignored, and a release with no version in common is named", async () => {
  const { until, replica, speakTo } = world();
  const a = await replica("a");
  (await speakTo(a)).report({ [WEB]: { ...BUSY, added: 1 } }, { added: 2 });
  await until(() => expect(a.group.shares(WEB)).toEqual([BUSY]));

  const port = await listen((socket) => socket.write(`{"versions":[7,8],"name":"c","dials":false,"nonce":""}\n`));
  a.group.setReplicas([{ name: "c", host: HOST, port, ready: true }]);
  await until(() => expect(a.rejections).toEqual(["it speaks versions 7,8 of the peer protocol, and this replica 1"]));
});
