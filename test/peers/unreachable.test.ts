import { expect, test } from "bun:test";
import { HOST, listen, refusingPort, world } from "./support.ts";

const unreachable = ({ warnings }) => warnings.filter(({ message }) => message === "a replica is unreachable");

test.each([
  ["refuses connections", refusingPort, "refused", "connection refused"],
  ["accepts them and says nothing", () => listen(() => {}), "silent", "it is silent"],
  ["closes them", () => listen((socket) => socket.resume().end()), "closed", "it closed the connection"],
  ["has a number that is no port", () => 70_000, "unreachable", "70000"],
])("a peer that %s from the start is named in the log, an Event and the metrics", async (_, open, cause, detail) => {
  const { pass, replica } = world();
  const a = await replica("a");
  const port = await open();
  a.group.setReplicas([{ name: "b", host: HOST, port, ready: true }]);
  await pass(9_000);
  expect([a.warnings, a.events]).toEqual([[], []]);

  await pass(3_000);
  expect(a.warnings).toMatchObject([{ peer: "b", port, cause, direction: "outgoing" }]);
  expect(a.events).toEqual([{ reason: "PeerUnreachable", message: expect.stringContaining(detail) }]);
  expect(a.events[0].message).toMatch(new RegExp(`replica b .* port ${port}: .* Nothing scales down meanwhile. \\w`));
  const counters = a.group.counters();
  expect(counters).toMatchObject({ peers: 1, peersHeard: 0, peersUnreachable: { peers: 1, handoff: 0 } });
  expect(counters.peerFailures[cause]).toBeGreaterThan(0);
  expect(a.faults.counts.peer).toBe(0);
});

test("when one direction is blocked, both replicas say which, until it opens", async () => {
  const { pass, replica, meet } = world();
  const [a, b] = [await replica("a"), await replica("b")];
  a.group.setReplicas([{ ...b.address, port: await refusingPort() }]);
  b.group.setReplicas([a.address]);
  await pass(12_000);
  expect(a.warnings).toMatchObject([{ peer: "b", direction: "outgoing", cause: "refused" }]);
  expect(b.warnings).toMatchObject([{ peer: "a", direction: "incoming", port: a.address.port }]);

  a.group.setReplicas([b.address]);
  await pass(2_000);
  await meet(a, b);
  for (const { group } of [a, b]) {
    expect(group.counters()).toMatchObject({ peersHeard: 1, peersUnreachable: { peers: 0 } });
  }
});

test("a blocked handoff port is found before any request needs it, and the warning repeats each minute", async () => {
  const { pass, replica, meet } = world();
  const [a, b] = [await replica("a"), await replica("b")];
  a.address.handoffPort = await listen(() => {});
  b.address.handoffPort = await refusingPort();
  await meet(a, b);
  await pass(60_000);
  expect(a.warnings).toMatchObject([{ peer: "b", port: b.address.handoffPort, cause: "refused" }]);
  expect(a.events[0].message).toContain("hard concurrency limit");
  expect(a.group.counters()).toMatchObject({ peersHeard: 1, peersUnreachable: { peers: 0, handoff: 1 } });
  await pass(15_000);
  expect([a.events, b.warnings]).toEqual([[a.events[0], a.events[0]], []]);
});

test("replicas with different keys say so, and how to mend it", async () => {
  const { pass, replica } = world();
  const [a, b] = [await replica("a"), await replica("b", { key: Buffer.from("another key") })];
  for (const { group } of [a, b]) group.setReplicas([a.address, b.address]);
  await pass(12_000);
  for (const each of [a, b]) {
    expect(unreachable(each)).toMatchObject([{ cause: "wrong-key" }]);
    expect(each.events[0].message).toContain("Restart the gateway's Deployment");
    expect(each.group.counters().peerRejections["wrong-key"]).toBeGreaterThan(0);
  }
});

test("a peer that falls silent is logged at once, and gets an Event if it stays so", async () => {
  const { pass, until, replica, speakTo } = world();
  const a = await replica("a");
  (await speakTo(a)).report({});
  await until(() => expect(a.group.counters().peersHeard).toBe(1));
  await pass(3_500);
  expect([a.warnings, a.events]).toMatchObject([[{ peer: "b", cause: "silent", port: expect.any(Number) }], []]);
  await pass(11_000);
  expect([unreachable(a), a.events]).toMatchObject([[{ cause: "silent" }], [{ reason: "PeerUnreachable" }]]);
});

test("a rolling restart gives no warning and counts no failure", async () => {
  const { pass, replica, meet } = world();
  const [a, old] = [await replica("a"), await replica("old")];
  await meet(a, old);
  const pulling = { name: "new", host: HOST, port: await refusingPort(), ready: false };
  a.group.setReplicas([old.address, { ...pulling, handoffPort: pulling.port }]);
  await pass(15_000);
  const fresh = await replica("new");
  for (const { group } of [a, old, fresh]) group.setReplicas([a.address, old.address, fresh.address]);
  await pass(1_000);

  old.group.setPhase("leaving");
  await pass(1_000);
  const closed = await refusingPort();
  a.group.setReplicas([fresh.address, { ...old.address, handoffPort: closed }]);
  await pass(15_000);
  await old.group.stop();
  for (const { group } of [a, fresh]) group.setReplicas([a.address, fresh.address, { ...old.address, port: closed }]);
  await pass(15_000);
  expect([a, old, fresh].flatMap(({ warnings, events }) => [...warnings, ...events])).toEqual([]);
  const { peers, peerFailures, peerRejections } = a.group.counters();
  expect([peers, Math.max(...Object.values({ ...peerFailures, ...peerRejections }))]).toEqual([1, 0]);
});
