import { Controller } from "../../../src/controller/controller.ts";
import { KNATIVE_PLANNERS } from "../../../src/controller/knative/planners.ts";
import { kubernetesCapabilities } from "../../../src/model/capabilities.ts";
import { KINDS, keyOf } from "../../../src/model/object.ts";
import { WriteError } from "../../../src/model/platform.ts";
import { ObjectStore } from "../../../src/platform/local/object-store.ts";
import { CertificateStore } from "../../../src/proxy/listeners/tls-certificates.ts";
import { Router } from "../../../src/router/router.ts";
import { frozen } from "../../support/frozen.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

export const SETTINGS = {
  domain: "example.com",
  progressDeadlineMs: 600_000,
  allowHostAccess: false,
  probeStrategies: ["auto"],
  clusterDomain: "cluster.local",
  capabilities: kubernetesCapabilities("rouse-system"),
};

export const CRASH = { reason: "ExitCode3", message: "Container failed with: no database" };

export function template(image = "app:1", { metadata, ...spec } = {}) {
  return { metadata, spec: { containers: [{ image }], ...spec } };
}

/** The Knative planners at work on stored objects. `observe` sets what the gateway has seen of a revision. */
export class World {
  /** Certificates are valid from the moment that a test makes them. */
  clock = new SimulatedClock(Math.ceil(Date.now() / 1_000) * 1_000);
  writes = [];
  notices = [];
  /** Returns a message to refuse a write with. */
  refuse = () => undefined;
  peersServe = true;
  #store = new ObjectStore(this.clock, {
    changed: (kind, object) => {
      this.#objects.set(keyOf({ kind, ...object.metadata }), [kind, object]);
      this.controller.changed(kind, frozen(object));
    },
    removed: (ref) => {
      this.#objects.delete(keyOf(ref));
      this.controller.removed(ref);
    },
  });
  #objects = new Map();
  #settings;
  #statuses;

  static async start(settings = {}) {
    const world = new World();
    world.#settings = { ...SETTINGS, ...settings };
    await world.restart();
    return world;
  }

  /** A new gateway process, which knows only what is stored. */
  async restart({ leader = true, afresh = false } = {}) {
    this.controller?.stop();
    this.router = new Router();
    this.specs = new Map();
    this.certificates = new Map();
    this.tls = new CertificateStore({ warn() {} });
    this.#statuses = new Map();
    const fail = (message, fields) => {
      throw new Error(`${message}: ${fields.stack ?? fields.error ?? fields.object}`);
    };
    this.controller = new Controller({
      planners: KNATIVE_PLANNERS,
      settings: this.#settings,
      clock: this.clock,
      logger: { debug() {}, info() {}, warn: fail, error: fail },
      platform: {
        write: async (write) => {
          const refusal = this.refuse(write);
          if (refusal) throw new WriteError("refused", refusal);
          this.#store.write(write);
          this.writes.push(write);
        },
        record: (notice) => this.notices.push(notice),
        follow: ({ namespace, name }) => {
          const secret = this.get("Secret", name, namespace);
          if (secret) this.controller.changed("Secret", secret);
          else this.controller.removed({ kind: "Secret", namespace, name });
          return () => {};
        },
      },
      effects: {
        setRoutes: (source, routes) => this.router.replace(source, routes),
        setPorts: (source, ports) => this.router.replacePorts(source, ports),
        setCertificates: (source, certificates) => {
          this.certificates.set(source, certificates);
          this.tls.replace(source, certificates);
        },
        servedCertificate: (host) => this.tls.served(host),
        setRevision: (key, spec) => this.#setRevision(key, spec),
        serviceChanged() {},
        revisionStatus: (key) => this.#statuses.get(key),
        conflicts: (source) => this.router.conflicts(source),
        servedByPeers: () => this.peersServe,
      },
      leading: () => leader,
    });
    for (const [kind, object] of this.#objects.values()) this.controller.changed(kind, object);
    await Promise.all([afresh ? this.controller.startAfresh() : this.controller.start(), this.pass(0)]);
  }

  pass(durationMs) {
    return this.clock.advance(durationMs);
  }

  apply(kind, name, spec, metadata = {}, rest = {}) {
    const { apiVersion, kind: type } = KINDS[kind];
    this.#store.put(kind, { apiVersion, kind: type, metadata: { namespace: "ns", name, ...metadata }, spec, ...rest });
    return this.pass(0);
  }

  /** Applies the Service `hello` with this image, and lets the revision that it makes become Ready. */
  async release(image, { traffic, ...metadata } = {}) {
    await this.apply("KnativeService", "hello", { template: template(image), traffic }, metadata);
    await this.observe(this.service.status.latestCreatedRevisionName, { wasReady: true, ready: 1, activity: "active" });
  }

  /** A write by someone else. */
  edit(op, kind, name, fields = {}) {
    this.#store.write({ op, ref: { kind, namespace: "ns", name }, ...fields });
    return this.pass(0);
  }

  observe(revision, change) {
    const key = `Revision/ns/${revision}`;
    this.#statuses.set(key, { ...this.#statuses.get(key), ...change });
    this.controller.revisionChanged(key);
    return this.pass(0);
  }

  get(kind, name, namespace = "ns") {
    return this.#store.get({ kind, namespace, name });
  }

  get service() {
    return this.get("KnativeService", "hello");
  }

  names(kind) {
    return [...this.#objects.values()].flatMap(([other, { metadata }]) => (other === kind ? metadata.name : []));
  }

  spec(revision) {
    return this.specs.get(`Revision/ns/${revision}`);
  }

  observed(revision) {
    return this.#statuses.get(`Revision/ns/${revision}`);
  }

  condition(kind, name, type = "Ready", namespace = "ns") {
    return this.get(kind, name, namespace).status.conditions.find((condition) => condition.type === type);
  }

  /** `STATUS REASON` of a condition. */
  says(...which) {
    const { status, reason = "" } = this.condition(...which);
    return `${status} ${reason}`.trim();
  }

  route(host = "hello.ns.example.com", { entrance = "http", headers = {} } = {}) {
    return this.router.match({ entrance, host, method: "GET", target: "/", header: (name) => headers[name] });
  }

  /** The weight of each revision that a request may reach, or why it reaches none. */
  split(...request) {
    const route = this.route(...request);
    if (typeof route === "string") return route;
    return Object.fromEntries(route.targets.map(({ backend, weight }) => [backend?.revision.split("/")[2], weight]));
  }

  #setRevision(key, spec) {
    const last = this.specs.get(key);
    if (spec) this.specs.set(key, spec);
    else this.specs.delete(key);
    if (!spec) this.#statuses.delete(key);
    else if (spec.uid !== last?.uid) {
      const { wasReady } = spec.memory;
      const seen = { activity: wasReady ? "active" : "activating", desired: 1, ready: wasReady ? 1 : 0 };
      this.#statuses.set(key, { ...spec.memory, ...seen, imageDigests: {} });
    }
  }
}
