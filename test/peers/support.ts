import { expect, onTestFinished } from "bun:test";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Faults } from "../../src/model/faults.ts";
import { NO_TERM } from "../../src/model/replica.ts";
import { Channel } from "../../src/peers/channel.ts";
import { PeerGroup } from "../../src/peers/peer-group.ts";
import { HEARTBEAT_MS } from "../../src/peers/protocol.ts";
import { eventually } from "../support/eventually.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

export const KEY = Buffer.from("the key that replicas share");
export const WEB = "Deployment/default/web";
export const HOST = "127.0.0.1";
export const IDLE = { concurrency: 0, requests: 0, active: 0, queued: 0, forwarding: false, inFlight: {} };
export const BUSY = { ...IDLE, concurrency: 2, requests: 9, active: 2, inFlight: { pod: 2 } };

/** Real sockets, and a clock that stands still: nothing falls silent because the machine is busy. */
export function world() {
  const clock = new SimulatedClock();
  const until = (check) =>
    eventually(async () => {
      await clock.advance(0);
      return check();
    });

  async function replica(name, { key = KEY, port = 0, onRole } = {}) {
    const election = { leaderTerm: NO_TERM, released: false, leading: () => election.leaderTerm.holder === name };
    const [warnings, events] = [[], []];
    const logger = { info() {}, warn: (message, fields) => warnings.push({ message, ...fields }), error() {} };
    const faults = new Faults(clock, logger);
    const group = new PeerGroup({ name, identity: name, clock, logger, faults, election, key: () => key });
    group.monitor.record = (problem) => events.push(problem);
    const rejections = [];
    const observer = {
      shared() {},
      roleChanged: () => onRole?.(group),
      peerRoutesChanged() {},
      peerStatesChanged() {},
      rejected: (_, detail) => rejections.push(detail),
    };
    const address = { name, host: HOST, port: await group.start({ host: HOST, port }, 7071, observer), ready: true };
    group.setPhase("serving");
    onTestFinished(() => void group.stop());
    const elect = (term) => {
      election.leaderTerm = { term, holder: name };
      group.updateRoles();
    };
    return { group, election, address, rejections, elect, observer, warnings, events, faults };
  }

  async function meet(...replicas) {
    for (const { group } of replicas) group.setReplicas(replicas.map(({ address }) => address));
    await until(() => expect(replicas.map(({ group }) => group.allConnected())).not.toContain(false));
  }

  /** Speaks to `target` as the replica "b", with the key. */
  async function speakTo(target) {
    target.group.setReplicas([{ name: "b", host: HOST, port: await listen(() => {}), ready: true }]);
    const socket = connect(target.address.port, HOST);
    const sent = [];
    const write = socket.write.bind(socket);
    socket.write = (text) => sent.push(text) && write(text);
    const opened = Promise.withResolvers();
    const self = { name: "b", clock, key: () => KEY };
    const channel = new Channel(socket, self, true, { opened: opened.resolve, received() {}, closed() {} });
    await opened.promise;
    const standing = { identity: "b", phase: "serving", reign: NO_TERM, released: false };
    const report = (shares, more) => channel.send(JSON.stringify({ standing, shares, routes: {}, ...more }));
    return { socket, sent, report };
  }

  /** Lets time pass a heartbeat at a time, with a round trip over loopback after each for the sockets to catch up. */
  async function pass(durationMs) {
    const port = await listen((socket) => socket.end());
    for (let passedMs = 0; passedMs < durationMs; passedMs += HEARTBEAT_MS) {
      await clock.advance(HEARTBEAT_MS);
      await once(connect(port, HOST).resume(), "close");
    }
  }
  return { clock, until, pass, replica, meet, speakTo };
}

export async function listen(onSocket) {
  const server = createServer((socket) => onSocket(socket.on("error", () => {})));
  await once(server.listen(0, HOST), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** A port that refuses connections. A client socket holds it, so that nobody else can listen there. */
export async function refusingPort() {
  const socket = connect({ host: HOST, port: await listen(() => {}), localAddress: HOST });
  await once(socket, "connect");
  onTestFinished(() => void socket.destroy());
  return socket.localPort;
}
