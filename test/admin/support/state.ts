import { startAdmin } from "../../../routes/server.ts";
import { Faults } from "../../../src/model/faults.ts";
import { keyOf } from "../../../src/model/object.ts";
import { RevisionStats } from "../../../src/model/status/stats.ts";
import { systemClock } from "../../../src/system-clock.ts";

/** An `Inspector` over state that a test sets by hand, for sizes and failures that real processes are slow to give. */
export class State {
  isReady = true;
  listeners = new Set();
  routeList = [];
  savingsList = [];
  objectList = [];
  peersUnreachable = { peers: 0, handoff: 0 };
  #services = new Map();
  #revisions = new Map();

  ready = () => this.isReady;
  leader = () => true;
  routesByObject = () => [...Map.groupBy(this.routeList, ({ source }) => keyOf(source)).values()];
  ports = () => [];
  explain = () => "no-route";
  services = () => [...this.#services.values()];
  revisions = () => [...this.#revisions.values()];
  service = (key) => this.#services.get(key);
  revision = (key) => this.#revisions.get(key);
  objects = () => this.objectList;
  object = (key) => this.objectList.find((object) => keyOf(object) === key);
  fileMistakes = () => [];
  savings = async (wanted = () => true) => this.savingsList.filter(wanted);
  counters = () => ({
    openConnections: 3,
    acceptedConnections: 9,
    refusedConnections: 4,
    fronts: [{ namespace: "shop", service: "db", port: 5432, open: 2, accepted: 9 }],
    openRequests: 5,
    bufferedBytes: 6,
    retries: 7,
    peers: 2,
    peersHeard: 1,
    peersUnreachable: this.peersUnreachable,
    peerFailures: { timeout: 8 },
    peerRejections: { "wrong-key": 0 },
    errors: { "no-route": 2 },
    failures: { "no-route": 2 },
    faults: { dial: 8 },
    apiErrors: 1,
  });

  subscribe(listener) {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  emit(event) {
    for (const listener of this.listeners) listener({ atMs: Date.now(), ...event });
  }

  /** A sleeping service with its first revision, which is returned. */
  addService(name, { namespace = "default", ...changes } = {}, revisionChanges = {}, history = {}) {
    const revisionName = `${name}-00001`;
    const service = {
      ...summary("KnativeService", namespace, name),
      url: `http://${name}.${namespace}.localhost:8080`,
      traffic: [{ revisionName, percent: 100, latestRevision: true }],
      latestCreatedRevisionName: revisionName,
      latestReadyRevisionName: revisionName,
      ...changes,
    };
    this.#services.set(keyOf(service), service);
    this.emit({ type: "service", service });
    return this.addRevision(revisionName, { namespace, configuration: name, ...revisionChanges }, history);
  }

  addRevision(name, { kind = "Revision", namespace = "default", ...changes } = {}, history = {}) {
    const report = {
      ...summary(kind, namespace, name),
      state: "asleep",
      superseded: false,
      inFlight: 0,
      queued: 0,
      scale: { desired: 0, ready: 0, reason: "no requests for 60 s", panic: false },
      instances: [],
      ...changes,
    };
    const revision = {
      ref: { kind, namespace, name },
      stats: new RevisionStats(),
      report: () => report,
      history: () => ({ decisions: [], wakeUps: [], coldStarts: [], samples: [], scaleChanges: [], ...history }),
    };
    this.#revisions.set(keyOf(report), revision);
    this.emit({ type: "revision", revision: report });
    return revision;
  }

  remove(kind, name, namespace = "default") {
    const ref = { kind, namespace, name };
    this.#services.delete(keyOf(ref));
    this.#revisions.delete(keyOf(ref));
    this.emit({ type: "removed", ...ref });
  }
}

/** An Ingress's route. Without a revision, it answers 500. */
export function routeTo(name, host, revision, guards) {
  const source = { kind: "Ingress", namespace: "default", name };
  return {
    source,
    entrances: ["http"],
    host,
    path: { type: "prefix", value: "/" },
    targets: [{ weight: 1, backend: revision && { revision, port: "http" } }],
    policy: guards && { guards: [{ source, ...guards }] },
  };
}

function summary(kind, namespace, name) {
  return {
    kind,
    namespace,
    name,
    ready: "True",
    reason: "",
    message: "",
    conditions: [{ type: "Ready", status: "True" }],
  };
}

/** The real admin server on a free loopback port, over a new `State`. Hold it with `await using`. */
export function serveState({ host = "127.0.0.1", port = 0, state = new State(), ...options } = {}) {
  const logged = [];
  const logger = { error: (message, fields) => logged.push({ message, ...fields }) };
  const faults = new Faults(systemClock, logger);
  const server = startAdmin({
    address: { host, port },
    inspector: state,
    clock: systemClock,
    logger,
    faults,
    ...options,
  });
  const address = `127.0.0.1:${server.address.port}`;
  const get = (path, init) => fetch(`http://${address}${path}`, init);
  return {
    state,
    logged,
    faults,
    address,
    port: server.address.port,
    get,
    json: async (path) => (await get(path)).json(),
    [Symbol.asyncDispose]: () => server.stop(),
  };
}
