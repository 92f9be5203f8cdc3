import { expect, test } from "bun:test";
import { once } from "node:events";
import { BUSY, HOST, WEB, world } from "./support.ts";

const STATE = { identity: "b", phase: "serving", reign: { term: 0, holder: "b" }, released: false };

test.each([
  ["a share that is a list", { shares: { [WEB]: [] } }],
  ["no standing", { standing: null }],
  ["a term that no Lease can hold", { standing: { ...STATE, reign: { term: 1e300, holder: "b" } } }],
  ["a handoff port of 70000", { standing: { ...STATE, admits: { port: 70_000, token: "t" } } }],
])("a report with %s ends its connection, and nothing of it is believed", async (_, fields) => {
  const { replica, speakTo } = world();
  const a = await replica("a");
  const { socket, report } = await speakTo(a);
  report({ [WEB]: BUSY }, fields);
  await once(socket, "close");
  expect([a.group.shares(WEB), a.group.leaderTerm.term]).toEqual([[], -1]);
  expect([a.group.counters().peerRejections.malformed, a.faults.counts.peer]).toEqual([1, 0]);
});

test("a share says nothing of an instance whose ID is `constructor`", async () => {
  const { until, replica, speakTo } = world();
  const a = await replica("a");
  (await speakTo(a)).report({ [WEB]: { ...BUSY, draining: {} } });
  await until(() => expect(a.group.shares(WEB)).toHaveLength(1));
  const [{ inFlight, draining }] = a.group.shares(WEB);
  expect([inFlight.constructor, draining.constructor]).toEqual([undefined, undefined]);
});

test("a pod with an invalid port keeps no other from being met", async () => {
  const { until, replica } = world();
  const [a, b] = [await replica("a"), await replica("b")];
  a.group.setReplicas([{ name: "odd", host: HOST, port: -1, ready: true }, b.address]);
  b.group.setReplicas([a.address]);
  await until(() => expect(b.group.allConnected()).toBe(true));
  expect(a.group.counters()).toMatchObject({ peers: 2, peersHeard: 1 });
});

test.each(["roleChanged", "shared", "peerRoutesChanged", "peerStatesChanged"])(
  "an observer whose %s throws is told again, and the peers stay connected",
  async (method) => {
    const { clock, until, replica, meet } = world();
    const [a, b] = [await replica("a"), await replica("b")];
    await meet(a, b);
    a.observer[method] = () => {
      throw new Error("injected");
    };
    b.group.publish(WEB, BUSY, true);
    b.elect(0);
    await until(() => expect([a.group.admission().kind, a.faults.counts.peer > 0]).toEqual(["forward", true]));
    let told = 0;
    a.observer[method] = () => told++;
    await clock.advance(100);
    expect([told > 0, a.group.allConnected(), a.group.shares(WEB)]).toEqual([true, true, [BUSY]]);
  },
);

test("an exception while a connection is read ends that connection, and it is made again", async () => {
  const { pass, replica } = world();
  const [a, b] = [await replica("a", { key: null }), await replica("b")];
  for (const { group } of [a, b]) group.setReplicas([a.address, b.address]);
  await pass(1_000);
  const before = a.faults.counts.peer;
  await pass(1_000);
  expect([before > 0, a.faults.counts.peer > before, a.group.allHeard()]).toEqual([true, true, false]);
});
