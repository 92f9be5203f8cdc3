import type {
  ConfigurationSpec,
  DomainMappingSpec,
  KnativeRevisionSpec,
  RouteSpec,
  ServiceSpec,
  TrafficTarget,
} from "../../manifest/knative.ts";
import { LABELS } from "../../manifest/names.ts";
import type { Condition } from "../../model/condition.ts";
import { type ApiObject, KINDS, type Kind, type Labels } from "../../model/object.ts";
import type { Index } from "../../model/plan.ts";

/** The name of the serving port, in the pod and in routes. */
export const USER_PORT = "user-port";

export interface BaseStatus {
  observedGeneration?: number;
  conditions?: Condition[];
  /** What Rouse must remember of the object. */
  annotations?: Labels;
}

export interface ConfigurationStatus extends BaseStatus {
  latestCreatedRevisionName?: string;
  latestReadyRevisionName?: string;
}

export interface AddressStatus extends BaseStatus {
  url?: string;
  address?: { url: string };
}

/** An entry of `status.traffic`, which always names a revision. */
export type TrafficStatus = TrafficTarget & { revisionName: string; percent: number };

export interface RouteStatus extends AddressStatus {
  traffic?: TrafficStatus[];
}

export interface ContainerStatus {
  name: string;
  imageDigest?: string;
}

export interface StoredRevisionStatus extends BaseStatus {
  actualReplicas?: number;
  desiredReplicas?: number;
  containerStatuses?: ContainerStatus[];
  initContainerStatuses?: ContainerStatus[];
}

type Specified<Spec, Status> = ApiObject<Spec, Status> & { spec: Spec };

export type KnativeObject = ApiObject<unknown, BaseStatus>;
export type Service = Specified<ServiceSpec, ConfigurationStatus & RouteStatus>;
export type Configuration = Specified<ConfigurationSpec, ConfigurationStatus>;
export type Revision = Specified<KnativeRevisionSpec, StoredRevisionStatus>;
export type KnativeRoute = ApiObject<RouteSpec, RouteStatus>;
export type DomainMapping = Specified<DomainMappingSpec, AddressStatus>;

export function namespaceOf({ metadata }: ApiObject): string {
  return metadata.namespace ?? "";
}

export function isOwnedBy(child: ApiObject, owner: ApiObject): boolean {
  return (
    child.metadata.ownerReferences?.some(({ controller, uid }) => controller && uid === owner.metadata.uid) ?? false
  );
}

/** Whether the child belonged to an earlier object with the owner's name, and Kubernetes has yet to delete it. */
export function isLeftover(child: ApiObject, owner: ApiObject): boolean {
  const former = child.metadata.ownerReferences?.find(({ controller }) => controller);
  return former?.kind === owner.kind && former.name === owner.metadata.name && former.uid !== owner.metadata.uid;
}

/** The name of the object of `kind` that controls this one. */
export function ownerName({ metadata }: ApiObject, kind: Kind): string | undefined {
  const { apiVersion, kind: name } = KINDS[kind];
  return metadata.ownerReferences?.find(
    (owner) => owner.controller && owner.kind === name && owner.apiVersion === apiVersion,
  )?.name;
}

/** Finds the objects of `kind` that an object controls, by its UID. */
export function childrenIndex<T extends ApiObject>(kind: Kind): Index<T> {
  return {
    kind,
    keys: (child) =>
      (child.metadata.ownerReferences ?? []).flatMap(({ controller, uid }) =>
        controller ? [`${namespaceOf(child)}/${uid}`] : [],
      ),
  };
}

export function childrenKey(owner: ApiObject): string {
  return `${namespaceOf(owner)}/${owner.metadata.uid}`;
}

/** Which generation of its Configuration a revision stands for. */
export function generationOf(revision: Revision): number {
  return Number(revision.metadata.labels?.[LABELS.configurationGeneration]) || 0;
}

/** Whether the status describes the present spec. */
export function isObserved({ metadata, status }: KnativeObject): boolean {
  return status !== undefined && status.observedGeneration === metadata.generation;
}
