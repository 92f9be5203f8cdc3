import type { ApiObject } from "../../model/object.ts";
import type { BackendReference } from "../backends/backends.ts";
import type { LoadBalancerAddress } from "../core/objects.ts";

export interface IngressBackend {
  service?: { name: string; port?: { name?: string; number?: number } };
  resource?: { apiGroup?: string; kind: string; name: string };
}

export interface IngressPath {
  path?: string;
  pathType?: string;
  backend: IngressBackend;
}

interface IngressSpec {
  ingressClassName?: string;
  defaultBackend?: IngressBackend;
  rules?: { host?: string; http?: { paths: IngressPath[] } }[];
  tls?: { hosts?: string[]; secretName?: string }[];
}

export type Ingress = ApiObject<IngressSpec, { loadBalancer?: { ingress?: LoadBalancerAddress[] } }>;

export type IngressClass = ApiObject<{ controller?: string }>;

export function referenceOf(namespace: string, { service, resource }: IngressBackend): BackendReference {
  if (resource) return { group: resource.apiGroup ?? "", kind: resource.kind, namespace, name: resource.name };
  const port = service?.port?.name || service?.port?.number;
  return { group: "", kind: "Service", namespace, name: service?.name ?? "", port };
}
