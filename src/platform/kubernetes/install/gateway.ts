import { DEFAULT_CLASS } from "../../../manifest/names.ts";
import { DEFAULT_PORTS, OWN_SERVICE_NAMES } from "../../../model/defaults.ts";
import type { ObjectMeta } from "../../../model/object.ts";
import { APP_LABELS, HANDOFF_PORT, PEER_PORT, PEERS_NAME } from "../names.ts";
import { SERVICE_ACCOUNT } from "./rbac.ts";
import { type InstallObject, type ListOption, object, optionalFields, type ValuePath, type Values } from "./values.ts";

export const PORTS = { http: 8080, https: 8443, internal: 8081, admin: 9090, peers: PEER_PORT, handoff: HANDOFF_PORT };
export const CONTAINER_SECURITY = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ["ALL"] },
};
const CERTIFICATE = { volume: "default-certificate", folder: "/etc/rouse/default-certificate" };
/** Added to the shutdown's delay and timeout for the pod's grace period. It covers the default delay, and the exit. */
const EXTRA_GRACE_SECONDS = 15;

function serveArguments(values: Values): string[] {
  const flag = (name: string, path: ValuePath, unit = ""): string[] =>
    values.when(path, [`${name}=${values.text(path)}${unit}`]);
  return [
    "serve",
    "--kubernetes",
    `--listen=:${PORTS.http}`,
    `--listen-tls=:${PORTS.https}`,
    `--listen-internal=:${PORTS.internal}`,
    `--admin=:${PORTS.admin}`,
    `--domain=${values.domain}`,
    `--shutdown-timeout=${values.text("shutdownTimeoutSeconds")}s`,
    ...values.when("namespaces", [`--namespaces=${values.joined("namespaces")}`]),
    ...values.unless("knative", ["--no-knative"]),
    ...values.when("servicePerGateway", ["--service-per-gateway"]),
    ...values.when("allowHostAccess", ["--allow-host-access"]),
    ...values.when("ingressNginx", ["--ingress-nginx"]),
    ...values.when("ingressNginxStatus", ["--ingress-nginx-status"]),
    // An image of an earlier release does not know these flags, so each is given only when its value is set.
    ...values.unless({ value: "ingressClass.name", is: DEFAULT_CLASS }, [
      `--ingress-class=${values.text("ingressClass.name")}`,
    ]),
    ...flag("--controller-name", "ingressClass.controller"),
    ...values.when("trustedProxies", [`--trusted-proxies=${values.joined("trustedProxies")}`]),
    ...values.when("proxyProtocol", ["--proxy-protocol"]),
    ...flag("--health-path", "healthPath"),
    ...flag("--client-idle-timeout", "clientIdleTimeoutSeconds", "s"),
    ...flag("--shutdown-delay", "shutdownDelaySeconds", "s"),
    ...values.when("defaultCertificate.secretName", [
      `--tls-cert=${CERTIFICATE.folder}/tls.crt`,
      `--tls-key=${CERTIFICATE.folder}/tls.key`,
    ]),
    ...values.each("serveArgs", (argument) => [argument]),
  ];
}

export function adminTokenKey(values: Values): object {
  return { name: values.text("adminToken.secretName"), key: values.text("adminToken.key") };
}

function environment(values: Values): unknown[] {
  const podFields = { POD_NAME: "metadata.name", POD_NAMESPACE: "metadata.namespace" };
  return [
    ...Object.entries(podFields).map(([name, fieldPath]) => ({ name, valueFrom: { fieldRef: { fieldPath } } })),
    // For commands that are run in the pod. If its gateway is not listening, they would otherwise ask the cluster.
    { name: "ROUSE_ADMIN", value: `:${PORTS.admin}` },
    ...values.when("adminToken.secretName", [
      { name: "ROUSE_ADMIN_TOKEN", valueFrom: { secretKeyRef: adminTokenKey(values) } },
      // An empty variable counts as unset, so an empty Secret would otherwise leave the admin API open.
      { name: "ROUSE_REQUIRE_ADMIN_TOKEN", value: "true" },
    ]),
    ...values.each("extraEnv", (variable) => [variable]),
  ];
}

/** A list field with the default certificate's entry and the user's own. It is left out if it would be empty. */
function withCertificate(values: Values, field: string, entry: object, extra: ListOption): object {
  const entries = [...values.when("defaultCertificate.secretName", [entry]), ...values.each(extra, (item) => [item])];
  return values.fieldsWhen({ anyOf: ["defaultCertificate.secretName", extra] }, { [field]: entries });
}

function container(values: Values): object {
  const mount = { name: CERTIFICATE.volume, mountPath: CERTIFICATE.folder, readOnly: true };
  const get = (path: string, more = {}): object => ({ httpGet: { path, port: "admin", ...more }, timeoutSeconds: 5 });
  // With `externalTrafficPolicy: Local`, a node drops a stopping pod's traffic as soon as that pod's probe fails.
  const throughDelay = { httpHeaders: [{ name: "Rouse-Ready-Until", value: "closed" }] };
  return {
    name: "rouse",
    image: values.image,
    args: serveArguments(values),
    env: environment(values),
    ports: Object.entries(PORTS).map(([name, containerPort]) => ({ name, containerPort })),
    readinessProbe: { ...get("/readyz", values.fieldsWhen("shutdownDelaySeconds", throughDelay)), periodSeconds: 2 },
    livenessProbe: { ...get("/healthz"), periodSeconds: 10, failureThreshold: 6 },
    // No limits by default: throttling or killing the gateway would fail every service behind it.
    resources: values.over({ requests: { cpu: "100m", memory: `${values.memoryMib}Mi` } }, "resources"),
    ...withCertificate(values, "volumeMounts", mount, "extraVolumeMounts"),
    securityContext: CONTAINER_SECURITY,
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
}

/** How a pod gets Rouse's image, where it runs, and as whom. */
export function podSettings(values: Values): object {
  return {
    // The user is the image's, or the one that the cluster assigns: OpenShift refuses an ID outside the namespace's range.
    securityContext: values.over(
      { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
      "podSecurityContext",
    ),
    ...optionalFields(values, {
      imagePullSecrets: "imagePullSecrets",
      nodeSelector: "nodeSelector",
      tolerations: "tolerations",
      priorityClassName: "priorityClassName",
    }),
  };
}

function podSpec(values: Values): object {
  const volume = { name: CERTIFICATE.volume, secret: { secretName: values.text("defaultCertificate.secretName") } };
  return {
    serviceAccountName: SERVICE_ACCOUNT,
    // Service links would add ROUSE_* variables for the gateway's own Services, and those would be read as flags.
    enableServiceLinks: false,
    terminationGracePeriodSeconds: values.shutdownSecondsPlus(EXTRA_GRACE_SECONDS),
    ...podSettings(values),
    ...optionalFields(values, { affinity: "affinity" }),
    topologySpreadConstraints: ["kubernetes.io/hostname", "topology.kubernetes.io/zone"].map((topologyKey) => ({
      topologyKey,
      maxSkew: 1,
      whenUnsatisfiable: "ScheduleAnyway",
      labelSelector: { matchLabels: APP_LABELS },
      matchLabelKeys: ["pod-template-hash"],
    })),
    containers: [container(values)],
    ...withCertificate(values, "volumes", volume, "extraVolumes"),
  };
}

/** A Service for the gateway's pods. */
export function podsService(values: Values, metadata: ObjectMeta, spec: object): InstallObject {
  const body = { spec: { selector: APP_LABELS, ...spec } };
  return object("v1", "Service", { namespace: values.namespace, ...metadata }, body);
}

function publicService(values: Values): InstallObject {
  const ports = (["http", "https"] as const).map((name) => ({
    name,
    port: DEFAULT_PORTS[name],
    targetPort: name,
    ...optionalFields(values, { nodePort: `service.nodePorts.${name}` }),
  }));
  const metadata = {
    name: OWN_SERVICE_NAMES.public,
    ...optionalFields(values, { annotations: "service.annotations" }),
  };
  return podsService(values, metadata, {
    type: values.text("service.type"),
    ports,
    ...optionalFields(values, {
      externalTrafficPolicy: "service.externalTrafficPolicy",
      loadBalancerClass: "service.loadBalancerClass",
      loadBalancerSourceRanges: "service.loadBalancerSourceRanges",
    }),
  });
}

/** The gateway's pods and the Services in front of them. */
export function gatewayObjects(values: Values): InstallObject[] {
  const { namespace } = values;
  const selector = { matchLabels: APP_LABELS };
  const service = (name: string, spec: object): InstallObject => podsService(values, { name }, spec);
  const metadata = {
    labels: values.over(APP_LABELS, "podLabels"),
    ...optionalFields(values, { annotations: "podAnnotations" }),
  };
  const deployment = {
    replicas: values.replicas,
    selector,
    strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
    template: { metadata, spec: podSpec(values) },
  };
  const budget = { selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow" };
  return [
    publicService(values),
    service(OWN_SERVICE_NAMES.internal, { ports: [{ name: "http", port: 80, targetPort: "internal" }] }),
    service(PEERS_NAME, {
      clusterIP: "None",
      // The EndpointSlices of front Services are filled from this one's, and may be of either family.
      ipFamilyPolicy: "PreferDualStack",
      publishNotReadyAddresses: true,
      ports: [{ name: "peers", port: PORTS.peers, targetPort: "peers" }],
    }),
    object("apps/v1", "Deployment", { name: "rouse", namespace }, { spec: deployment }),
    object("policy/v1", "PodDisruptionBudget", { name: "rouse", namespace }, { spec: budget }),
  ];
}
