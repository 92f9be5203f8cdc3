import { randomBytes } from "node:crypto";
import { KINDS } from "../../../src/model/object.ts";
import { ApiClient, hasStatus, MERGE_PATCH } from "../../../src/platform/kubernetes/api/client.ts";
import { Credentials } from "../../../src/platform/kubernetes/api/credentials.ts";
import { EVENTS, PODS, resourcePath } from "../../../src/platform/kubernetes/api/paths.ts";
import { systemClock } from "../../../src/system-clock.ts";
import { onCleanUp } from "./clean-up.ts";
import { run } from "./shell.ts";

export const KUBECONFIG = process.env.TEST_KUBECONFIG;
if (!KUBECONFIG) throw new Error("run the cluster tests with `npm run test:cluster [FILE ...]`");

export const quietLogger = { debug() {}, info() {}, warn() {}, error() {} };

/** Tests do not retry their own calls, and the API server can take over the gateway's 10 s while many pods start. */
class PatientClient extends ApiClient {
  text(call) {
    return super.text({ timeoutMs: 60_000, ...call });
  }
}

/** For reads that tests repeat: starting kubectl each time would keep the machine busy. */
export const api = new PatientClient(new Credentials(KUBECONFIG), systemClock, quietLogger);

const RESOURCES = {
  ...KINDS,
  Pod: PODS,
  Event: EVENTS,
  ReplicaSet: { apiVersion: "apps/v1", plural: "replicasets" },
  Lease: { apiVersion: "coordination.k8s.io/v1", plural: "leases" },
};

export function kubectl(args, input) {
  return run(["kubectl", "--kubeconfig", KUBECONFIG, ...args], { input });
}

/** Joins items, each an object or YAML text, into one YAML stream. */
export function documents(items) {
  // The marker keeps kubectl from reading the whole stream as JSON.
  return items.map((item) => `---\n${typeof item === "string" ? item : JSON.stringify(item)}\n`).join("");
}

export async function isInstalled(kind) {
  return (await orAbsent(api.json({ path: resourcePath(RESOURCES[kind]), query: { limit: 1 } }))) !== undefined;
}

/** A namespace that is deleted at clean-up. */
export async function createNamespace(prefix, labels = {}) {
  const name = `${prefix}-${randomBytes(3).toString("hex")}`;
  const namespace = new Namespace(name);
  const body = { metadata: { name, labels: { "rouse.dev/test": "true", ...labels } } };
  await api.json({ method: "POST", path: resourcePath(KINDS.Namespace), body });
  onCleanUp(() => orAbsent(api.json({ method: "DELETE", path: resourcePath(KINDS.Namespace, "", name) })));
  return namespace;
}

/** A kind is a key of `KINDS` (so `KnativeService`), or Pod, Event, ReplicaSet or Lease. */
export class Namespace {
  constructor(name) {
    this.name = name;
  }

  kubectl(...args) {
    return kubectl(["--namespace", this.name, ...args]);
  }

  helm(...args) {
    return run(["helm", "--kubeconfig", KUBECONFIG, "--namespace", this.name, ...args]);
  }

  /** Takes objects or YAML text. Rejects with kubectl's message if the API server refuses one. */
  apply(...items) {
    return kubectl(["--namespace", this.name, "apply", "-f", "-"], documents(items.flat()));
  }

  /** Sets the namespace's quota, and waits for its status to show it. Until then the API server does not enforce it. */
  async setQuota(resource, amount) {
    const hard = { [resource]: amount };
    await this.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "few" }, spec: { hard } });
    const field = `{.status.hard.${resource.replaceAll(".", "\\.")}}`;
    await this.kubectl("wait", "quota/few", `--for=jsonpath=${field}=${amount}`, "--timeout=90s");
  }

  /** Undefined if there is no such object. */
  get(kind, name) {
    return orAbsent(api.json({ path: this.#path(kind, name) }));
  }

  async list(kind, labelSelector) {
    return (await api.json({ path: this.#path(kind), query: { labelSelector } })).items;
  }

  /** Far quicker than `apply` for many objects. */
  create(kind, body) {
    return api.json({ method: "POST", path: this.#path(kind), query: { fieldManager: "test" }, body });
  }

  /** A JSON merge patch, of the object or of a subresource. */
  patch(kind, name, body, subresource) {
    const path = this.#path(kind, name) + (subresource ? `/${subresource}` : "");
    return api.json({ method: "PATCH", path, query: { fieldManager: "test" }, body, contentType: MERGE_PATCH });
  }

  /** Does not wait until the object is gone. */
  delete(kind, name, options = {}) {
    return api.json({ method: "DELETE", path: this.#path(kind, name), body: options });
  }

  async replicas(name, kind = "Deployment") {
    return (await this.get(kind, name)).spec.replicas;
  }

  /** The pods that match and are not terminating. */
  async pods(labelSelector) {
    return (await this.list("Pod", labelSelector)).filter((pod) => !pod.metadata.deletionTimestamp);
  }

  /** The Events that Rouse recorded, about any object or one of this name. */
  async events(name) {
    const events = (await this.list("Event")).filter(({ source }) => source.component === "rouse");
    return events.filter(({ involvedObject }) => name === undefined || involvedObject.name === name);
  }

  #path(kind, name) {
    return resourcePath(RESOURCES[kind], this.name, name);
  }
}

export function isReady(object) {
  return object.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

function orAbsent(call) {
  return call.catch((error) => {
    if (!hasStatus(error, 404)) throw error;
  });
}
