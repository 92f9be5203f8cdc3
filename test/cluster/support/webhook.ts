import { makeCertificate } from "../../support/certificate.ts";
import { eventually } from "../../support/eventually.ts";
import { onCleanUp } from "./clean-up.ts";
import { documents, kubectl } from "./cluster.ts";

/** False on a cluster that the user named, whose API server cannot reach this machine's loopback. */
export const canServeWebhooks = !process.env.TEST_LOAD_IMAGE;

/** Has the API server ask `decide(pod)` before a controller deletes a pod of the namespace. It may be async. */
export async function reviewPodDeletions(namespace, decide) {
  const tls = makeCertificate("localhost");
  const reached = new Set();
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls,
    idleTimeout: 60,
    async fetch(call) {
      const { apiVersion, kind, request } = await call.json();
      const { uid, oldObject } = request;
      reached.add(request.resource.resource);
      const asked = request.resource.resource === "pods" && !oldObject.metadata.deletionTimestamp;
      return Response.json({ apiVersion, kind, response: { uid, allowed: asked ? await decide(oldObject) : true } });
    },
  });
  const webhook = {
    name: "deletions.test.rouse.dev",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    failurePolicy: "Ignore",
    timeoutSeconds: 30,
    clientConfig: { url: `https://localhost:${server.port}/`, caBundle: btoa(tls.cert) },
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace.name } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["DELETE"], resources: ["pods", "configmaps"] }],
  };
  const configuration = documents([
    {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: namespace.name },
      webhooks: [webhook],
    },
  ]);
  onCleanUp(async () => {
    await kubectl(["delete", "-f", "-"], configuration);
    void server.stop(true);
  });
  await kubectl(["apply", "-f", "-"], configuration);
  // The API server takes a moment to start using a new webhook, and a dry run shows when it has.
  await eventually(async () => {
    await namespace.kubectl("delete", "configmap", "kube-root-ca.crt", "--dry-run=server");
    if (!reached.has("configmaps")) throw new Error("the webhook is not in use yet");
  });
}
