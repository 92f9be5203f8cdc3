import { GATEWAY_API_PLANNERS } from "../../../src/controller/gateway-api/planners.ts";
import { INGRESS_PLANNERS } from "../../../src/controller/ingress/planners.ts";
import { ObjectIndex } from "../../../src/controller/object-index.ts";
import { WORKLOAD_PLANNERS } from "../../../src/controller/workloads/planner.ts";
import { kubernetesCapabilities } from "../../../src/model/capabilities.ts";
import { keyOf, refOf } from "../../../src/model/object.ts";

export const SETTINGS = {
  domain: "example.com",
  progressDeadlineMs: 600_000,
  probeStrategies: ["auto"],
  clusterDomain: "cluster.local",
  capabilities: kubernetesCapabilities("rouse-system"),
};

const PLANNERS = [...INGRESS_PLANNERS, ...GATEWAY_API_PLANNERS, ...WORKLOAD_PLANNERS];

export function object(kind, name, spec, { status, data, ...metadata } = {}) {
  const namespace = /Class$|^Namespace$/.test(kind) ? undefined : "team";
  return { kind, metadata: { name, namespace, uid: `uid-${name}`, generation: 1, ...metadata }, spec, status, data };
}

export function service(name, spec = {}, metadata = {}) {
  const ports = [{ name: "http", port: 80, targetPort: 8080 }];
  return object("Service", name, { selector: { app: name }, ports, ...spec }, metadata);
}

const base64 = (text) => Buffer.from(text).toString("base64");

export function secret(name, { cert, key }, metadata = {}) {
  return object("Secret", name, undefined, { data: { "tls.crt": base64(cert), "tls.key": base64(key) }, ...metadata });
}

export function deployment(name, annotations, { labels = { app: name }, replicas = 1, ...metadata } = {}) {
  return object("Deployment", name, { replicas, template: { metadata: { labels } } }, { annotations, ...metadata });
}

/** Plans `subject` among `others`. `seen` holds every object that the plan read whole. */
export function plan(subject, others = [], overrides = {}, planners = PLANNERS) {
  const cache = new ObjectIndex();
  for (const it of [subject, ...others]) cache.set(it.kind, keyOf(refOf(it.kind, it)), it);
  const seen = new Set();
  const see = (it) => (it && seen.add(it) ? it : undefined);
  const view = {
    settings: SETTINGS,
    // Certificates are valid from the moment that a test makes them.
    nowMs: Date.now(),
    get: (kind, namespace, name) => see(cache.get(kind, keyOf({ kind, namespace, name }))),
    getSpec: (kind, namespace, name) => cache.get(kind, keyOf({ kind, namespace, name }))?.spec,
    find: (index, key) => cache.find(index, key).objects.map((it) => (index.specOnly ? it : see(it))),
    revisionStatus: () => undefined,
    conflicts: () => [],
    servedCertificate: () => undefined,
    servedByPeers: () => true,
    ...overrides,
  };
  const planner = planners.find(({ kind }) => kind === subject.kind);
  const result = planner.plan(subject, view);
  return {
    routes: [],
    revisions: [],
    writes: [],
    ...result,
    seen,
    reasons: (result.notices ?? []).map(({ reason }) => reason),
    status: result.writes?.[0]?.status,
  };
}
