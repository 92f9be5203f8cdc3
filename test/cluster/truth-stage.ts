import { eventually } from "../support/eventually.ts";
import { envOf } from "../support/workload.ts";
import { createNamespace } from "./support/cluster.ts";
import { startGateway } from "./support/gateway.ts";
import { appImage, gunicornImage } from "./support/images.ts";

/** With no request at all, a pod gets next to no CPU on a busy node. */
const resources = { requests: { cpu: "10m" } };

/** The stage of test/scenarios, in a new namespace with a gateway of its own. Status is read from the API server. */
export async function clusterStage({ gunicorn = false } = {}) {
  const [image, pythonImage] = await Promise.all([appImage(), gunicorn && gunicornImage()]);
  const namespace = await createNamespace("truth");
  const gateway = await startGateway({ namespaces: [namespace] });
  const hostOf = (name) => `${name}.${namespace.name}.localhost`;

  /** Waits for a status of the present spec. A Service's is written after its Revision's, and can be seconds behind. */
  function statusOf(kind, name) {
    return eventually(async () => {
      const { metadata, status } = await namespace.get(kind, name);
      if (status?.observedGeneration !== metadata.generation) throw new Error(`the status of ${name} is out of date`);
      const { status: ready, reason = "", message = "" } = status.conditions.find(({ type }) => type === "Ready");
      return { ...status, ready, reason, message };
    });
  }

  /** A variable from a ConfigMap is read again at each start of a container. */
  function fuse(name) {
    const configMapKeyRef = { name, key: "crash", optional: true };
    return {
      env: [{ name: "CRASH_AFTER_MS", valueFrom: { configMapKeyRef } }],
      blow: () => namespace.kubectl("create", "configmap", name, "--from-literal=crash=0"),
      mend: () => namespace.kubectl("delete", "configmap", name),
    };
  }

  async function apply(service) {
    const { name } = service.metadata;
    const current = await namespace.get("KnativeService", name);
    if (!current) return namespace.create("KnativeService", service);
    // A merge patch would keep the annotations of the template before.
    await namespace.kubectl(
      "patch",
      "ksvc",
      name,
      "--type=json",
      "-p",
      JSON.stringify([{ op: "replace", path: "/spec", value: service.spec }]),
    );
  }

  return {
    namespace,
    gateway,
    startsAtOnce: 7,
    startSeconds: 45,
    bun: "/bun",
    app: (env, fields) => ({ image, env: envOf(env), resources, ...fields }),
    hasGunicorn: gunicorn,
    gunicorn: (module) => ({ image: pythonImage, args: [`${module}:app`], resources }),
    fuse,
    apply,
    remove: (name) => namespace.delete("KnativeService", name),
    address: gateway.addresses.http,
    hostOf,
    request: (name, path, options) => gateway.request(hostOf(name), path, options),
    service: (name) => statusOf("KnativeService", name),
    revision: async (name) => ({ ...(await gateway.revision(namespace, name)), ...(await statusOf("Revision", name)) }),
    history: (name) => gateway.admin(`/v1/revisions/${namespace.name}/${name}/history`),
    events: (name) => namespace.events(name),
    crashLines: (name) =>
      gateway.lines
        .filter((line) => line.includes('"instance crashed"'))
        .map((line) => JSON.parse(line))
        .filter(({ revision }) => revision === `${namespace.name}/${name}`),
  };
}
