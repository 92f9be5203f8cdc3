import { Controller } from "../../src/controller/controller.ts";
import { Faults } from "../../src/model/faults.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

export const ref = (name, kind = "Ingress") => ({ kind, namespace: "ns", name });
export const mark = (name) => ({ op: "patch", ref: ref(name), patch: {} });
export const warning = (reason) => ({ about: ref("a"), type: "Warning", reason, message: "m" });
export const revision = (port) => ({ ref: ref("app", "Deployment"), uid: "u", routed: true, ports: [{ name: port }] });

/** A controller of Ingresses whose planners are the test's own, with everything that it does written down. */
export function setUp(plans, { write = () => {}, leader = true } = {}) {
  const clock = new SimulatedClock();
  const seen = { planned: [], calls: [], notices: [], errors: [], secrets: new Set(), revisions: new Map() };
  const world = { status: undefined, conflicts: [], peersServe: false, failures: {} };
  const logger = { debug() {}, info() {}, warn() {}, error: (message) => seen.errors.push(message) };
  const faults = new Faults(clock, logger);
  faults.record = (notice) => seen.notices.push(notice.reason);
  /** Throws as often as `world.failures` says for this effect. */
  const mayFail = (effect) => {
    if (world.failures[effect]-- > 0) throw new Error(`${effect} broke`);
  };
  const controller = new Controller({
    clock,
    settings: {},
    logger,
    faults,
    planners: [plans].flat().map((plan) => ({
      kind: "Ingress",
      plan(object, view) {
        seen.planned.push(object.metadata.name);
        return plan(object, view);
      },
    })),
    platform: {
      async write(change) {
        seen.calls.push(`write ${change.ref.name}`);
        await write(change);
      },
      record: (notice) => seen.notices.push(notice.reason),
      follow({ name }) {
        mayFail("secret");
        seen.secrets.add(name);
        return () => seen.secrets.delete(name);
      },
    },
    effects: {
      setRoutes(source, routes) {
        mayFail("routes");
        seen.calls.push(`routes ${routes.join()}`);
        return world.conflicts.length > 0 ? [source] : [];
      },
      setPorts: (_, ports) => seen.calls.push(`ports ${ports.join()}`),
      setCertificates: () => mayFail("certificates"),
      setRevision(key, spec) {
        mayFail("revision");
        seen.calls.push(spec ? "revision" : "no revision");
        seen.revisions.set(key, spec);
      },
      serviceChanged() {},
      revisionStatus: () => world.status,
      conflicts: () => world.conflicts,
      servedByPeers: () => world.peersServe,
    },
    leading: () => leader,
  });
  const setLeader = (leading) => {
    leader = leading;
    controller.roleChanged();
  };
  const put = (name, spec = {}, kind = "Ingress") =>
    controller.changed(kind, { metadata: { namespace: "ns", name }, spec });
  /** Lets `durationMs` pass, and returns the names that were planned meanwhile. */
  const run = async (durationMs = 0) => {
    seen.planned.length = 0;
    await clock.advance(durationMs);
    return [...seen.planned];
  };
  const writes = () => seen.calls.filter((call) => call.startsWith("write")).length;
  return { controller, clock, faults, seen, world, put, run, writes, setLeader };
}
