import type { ApiObject, Labels } from "../model/object.ts";
import type { PodSpec } from "../model/workload/pod.ts";

/** The spec of a Knative Revision: a pod spec and a few fields of its own. */
export interface KnativeRevisionSpec extends PodSpec {
  containerConcurrency?: number;
  timeoutSeconds?: number;
  responseStartTimeoutSeconds?: number;
  idleTimeoutSeconds?: number;
}

export interface RevisionTemplate {
  metadata?: { name?: string; labels?: Labels; annotations?: Labels };
  spec: KnativeRevisionSpec;
}

export interface TrafficTarget {
  tag?: string;
  revisionName?: string;
  configurationName?: string;
  latestRevision?: boolean;
  percent?: number;
  /** In status only. */
  url?: string;
}

export interface ConfigurationSpec {
  template: RevisionTemplate;
}

export interface RouteSpec {
  traffic?: TrafficTarget[];
}

export interface ServiceSpec extends ConfigurationSpec, RouteSpec {}

export interface DomainMappingSpec {
  ref: { apiVersion?: string; kind: string; name: string; namespace?: string };
  tls?: { secretName: string };
}

export type KnativeService = ApiObject<ServiceSpec> & { spec: ServiceSpec };
