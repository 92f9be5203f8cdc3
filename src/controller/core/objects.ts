import type { ApiObject, Labels } from "../../model/object.ts";
import type { PodTemplate } from "../../model/workload/pod.ts";

export interface ServicePort {
  name?: string;
  port: number;
  targetPort?: number | string;
  protocol?: string;
  appProtocol?: string;
}

/** For a Service's port or a container's. */
export function isTcp({ protocol = "TCP" }: { protocol?: string }): boolean {
  return protocol === "TCP";
}

/** An IP address or a host name, in the form of a Service's and an Ingress's status. */
export interface LoadBalancerAddress {
  ip?: string;
  hostname?: string;
}

export type CoreService = ApiObject<
  {
    type?: string;
    selector?: Labels;
    ports?: ServicePort[];
    clusterIP?: string;
    clusterIPs?: string[];
    externalIPs?: string[];
    loadBalancerIP?: string;
    ipFamilies?: string[];
  },
  { loadBalancer?: { ingress?: LoadBalancerAddress[] } }
>;

export const WORKLOAD_KINDS = ["Deployment", "StatefulSet"] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

/** A Deployment or a StatefulSet. */
export type WorkloadObject = ApiObject<{ replicas?: number; template?: Partial<PodTemplate> }>;
