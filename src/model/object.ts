/** The kinds of object that Rouse reads or writes. `Service` is the core kind. */
export const KINDS = {
  KnativeService: { apiVersion: "serving.knative.dev/v1", kind: "Service", plural: "services" },
  Configuration: { apiVersion: "serving.knative.dev/v1", kind: "Configuration", plural: "configurations" },
  Revision: { apiVersion: "serving.knative.dev/v1", kind: "Revision", plural: "revisions" },
  Route: { apiVersion: "serving.knative.dev/v1", kind: "Route", plural: "routes" },
  DomainMapping: { apiVersion: "serving.knative.dev/v1beta1", kind: "DomainMapping", plural: "domainmappings" },
  Service: { apiVersion: "v1", kind: "Service", plural: "services" },
  Secret: { apiVersion: "v1", kind: "Secret", plural: "secrets" },
  ConfigMap: { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" },
  Namespace: { apiVersion: "v1", kind: "Namespace", plural: "namespaces" },
  Deployment: { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments" },
  StatefulSet: { apiVersion: "apps/v1", kind: "StatefulSet", plural: "statefulsets" },
  HorizontalPodAutoscaler: {
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    plural: "horizontalpodautoscalers",
  },
  EndpointSlice: { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", plural: "endpointslices" },
  Ingress: { apiVersion: "networking.k8s.io/v1", kind: "Ingress", plural: "ingresses" },
  IngressClass: { apiVersion: "networking.k8s.io/v1", kind: "IngressClass", plural: "ingressclasses" },
  GatewayClass: { apiVersion: "gateway.networking.k8s.io/v1", kind: "GatewayClass", plural: "gatewayclasses" },
  Gateway: { apiVersion: "gateway.networking.k8s.io/v1", kind: "Gateway", plural: "gateways" },
  ListenerSet: { apiVersion: "gateway.networking.k8s.io/v1", kind: "ListenerSet", plural: "listenersets" },
  HTTPRoute: { apiVersion: "gateway.networking.k8s.io/v1", kind: "HTTPRoute", plural: "httproutes" },
  GRPCRoute: { apiVersion: "gateway.networking.k8s.io/v1", kind: "GRPCRoute", plural: "grpcroutes" },
  ReferenceGrant: { apiVersion: "gateway.networking.k8s.io/v1", kind: "ReferenceGrant", plural: "referencegrants" },
  BackendTLSPolicy: {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "BackendTLSPolicy",
    plural: "backendtlspolicies",
  },
} as const;

export type Kind = keyof typeof KINDS;

/** The API group of Knative's kinds. */
export const KNATIVE_GROUP = "serving.knative.dev";

/** Takes an object, a kind or an owner reference. */
export function inKnativeGroup({ apiVersion }: { apiVersion: string }): boolean {
  return apiVersion.startsWith(`${KNATIVE_GROUP}/`);
}

/** Objects of these kinds have no namespace. */
export const CLUSTER_SCOPED_KINDS: readonly string[] = ["Namespace", "IngressClass", "GatewayClass"] satisfies Kind[];

/** A cluster has many large objects of these kinds, so only those that a plan names are watched. */
export const FOLLOWED_KINDS: readonly Kind[] = ["Secret", "ConfigMap"];

export type Labels = Record<string, string>;

/** The name under which the API server records our writes. */
export const FIELD_MANAGER = "rouse";

/** On an EndpointSlice, it names the Service that the slice belongs to. */
export const SERVICE_NAME_LABEL = "kubernetes.io/service-name";

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

/** An entry of `managedFields`, with its bulky field set reduced to the two facts that planners need. */
export interface FieldOwner {
  manager: string;
  subresource?: string;
  time?: string;
  /** It wrote by server-side apply. */
  applied?: boolean;
  ownsSpec: boolean;
  ownsReplicas: boolean;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Labels;
  annotations?: Labels;
  ownerReferences?: OwnerReference[];
  finalizers?: string[];
  /** Stands in for `managedFields`. Never written back. */
  fieldOwners?: FieldOwner[];
}

/** An object in the Kubernetes API's JSON form. Both platforms hold their configuration this way. */
export interface ApiObject<Spec = unknown, Status = unknown> {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  spec?: Spec;
  status?: Status;
}

export type ConfigMap = ApiObject & { data?: Record<string, string> };

/** Its values are in base64. */
export type Secret = ConfigMap;

/** Names one object. The namespace of a cluster-scoped object is "". */
export interface ObjectRef<K extends Kind = Kind> {
  kind: K;
  namespace: string;
  name: string;
}

/** `KIND/NAMESPACE/NAME`. */
export type ObjectKey = string;

/**
 * The keys that were made lately, by the object's name. A dozen maps hold each object's key, and are filled at about the
 * same time. So they come to share one string, which also needs hashing only once.
 */
const recentKeys = new Map<string, { kind: Kind; namespace: string; key: ObjectKey }[]>();
const RECENT_NAMES = 2_000;
const RECENT_KEYS_OF_NAME = 16;

export function keyOf({ kind, namespace, name }: ObjectRef): ObjectKey {
  let recent = recentKeys.get(name);
  if (recent) for (const made of recent) if (made.kind === kind && made.namespace === namespace) return made.key;
  if (!recent || recent.length === RECENT_KEYS_OF_NAME) {
    if (recentKeys.size === RECENT_NAMES) recentKeys.clear();
    recent = [];
    recentKeys.set(name, recent);
  }
  const key = `${kind}/${namespace}/${name}`;
  recent.push({ kind, namespace, key });
  return key;
}

export function refOf<K extends Kind>(kind: K, { metadata }: ApiObject): ObjectRef<K> {
  return { kind, namespace: metadata.namespace ?? "", name: metadata.name };
}

export function parseKey(key: ObjectKey): ObjectRef {
  const [kind, namespace = "", name = ""] = key.split("/");
  return { kind: kind as Kind, namespace, name };
}

/** The kinds of existing workload that can opt in to being scaled. */
export function isWorkloadKind(kind: unknown): kind is "Deployment" | "StatefulSet" {
  return kind === "Deployment" || kind === "StatefulSet";
}

export function createdAtMs({ metadata }: ApiObject): number {
  return Date.parse(metadata.creationTimestamp ?? "") || 0;
}

/** `NAMESPACE/NAME`. */
export function namespacedName({ metadata }: ApiObject): string {
  return `${metadata.namespace}/${metadata.name}`;
}
