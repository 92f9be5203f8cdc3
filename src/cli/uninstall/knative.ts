import type { WorkloadObject } from "../../controller/core/objects.ts";
import { KNATIVE_CONTROLLER, KNATIVE_NAMESPACE, releaseFinalizer } from "../../controller/knative/coexistence.ts";
import type { KnativeRoute } from "../../controller/knative-objects/objects.ts";
import { LABELS } from "../../manifest/names.ts";
import { isRouseManager } from "../../manifest/own-class.ts";
import { type ApiObject, inKnativeGroup, KINDS, type Kind } from "../../model/object.ts";
import { UserError } from "../../model/util/errors.ts";
import { ALL_NAMESPACES } from "../../platform/kubernetes/installations/precedence.ts";
import { INSTALLED } from "../../platform/kubernetes/names.ts";
import type { RawObject } from "../../platform/kubernetes/state/slim.ts";
import { type Cluster, nameOf, type Step } from "./cluster.ts";
import { serves, type Target } from "./installation.ts";
import { resource } from "./resources.ts";

const KNATIVE_KINDS = ["KnativeService", "DomainMapping", "Route", "Configuration", "Revision"] as const;
const CRDS = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");

type Found = ApiObject & { of: Kind };

async function listAll(cluster: Cluster, namespaces: readonly string[]): Promise<Found[]> {
  const lists = KNATIVE_KINDS.map(async (of) =>
    (await cluster.list<ApiObject>(KINDS[of], namespaces)).map((object) => ({ ...object, of })),
  );
  return (await Promise.all(lists)).flat();
}

/** Starts one pod of each sleeping revision that has a share of a Route's traffic, since no request can any more. */
export async function revisionSteps(cluster: Cluster, target: Target): Promise<Step[]> {
  const { knative, namespaces } = target.own;
  if (!knative) return [];
  const routes = await cluster.list<KnativeRoute>(KINDS.Route, namespaces);
  const serving = new Set(
    routes.flatMap(({ metadata, status }) =>
      (status?.traffic ?? []).flatMap(({ revisionName, percent }) =>
        percent > 0 ? `${metadata.namespace}/${revisionName}` : [],
      ),
    ),
  );
  const isSleeper = ({ metadata, spec }: RawObject & WorkloadObject): boolean =>
    spec?.replicas === 0 &&
    serving.has(`${metadata.namespace}/${metadata.labels?.[LABELS.revision]}`) &&
    (target.isAloneIn(metadata) || !target.sharesKnativeIn(metadata)) &&
    // Knative's own controller looks after the Deployments that it has made.
    (metadata.managedFields ?? []).some(({ manager = "" }) => isRouseManager(manager));
  const sleepers = await cluster.list(KINDS.Deployment, namespaces, { labelSelector: LABELS.revision }, isSleeper);
  return sleepers.map((deployment) => ({
    text: `scale ${nameOf("Deployment", deployment)} from 0 to 1 (a Knative revision with traffic)`,
    run: () => cluster.patch(KINDS.Deployment, deployment, { spec: { replicas: 1 } }, "scale"),
  }));
}

export async function keptKnativeNotes(cluster: Cluster, target: Target): Promise<string[]> {
  if (!target.own.knative) return [];
  const ours = ({ metadata }: ApiObject): boolean => !target.sharesKnativeIn(metadata);
  const { length } = await cluster.list(KINDS.KnativeService, target.own.namespaces, {}, ours);
  const services = length === 1 ? "1 Knative Service stays" : `${length} Knative Services stay`;
  const note = `${services}, with no working URL until Rouse or Knative is installed. rouse uninstall --delete-knative deletes them.`;
  return length > 0 ? [note] : [];
}

/** The objects that no other installation would serve, and then the CRDs if nothing else needs them. */
export async function knativeSteps(cluster: Cluster, target: Target, notes: string[]): Promise<Step[][]> {
  if (!target.own.knative) throw new UserError("this installation has --no-knative, so leave out --delete-knative");
  if ((await cluster.named(KINDS.Deployment, KNATIVE_NAMESPACE, KNATIVE_CONTROLLER)).length > 0)
    throw new UserError(`Knative is installed in ${KNATIVE_NAMESPACE}, so leave out --delete-knative`);
  const isOurs = ({ metadata }: Found): boolean => serves(target.own, metadata) && !target.sharesKnativeIn(metadata);
  const all = await listAll(cluster, [ALL_NAMESPACES]);
  const ours = all.filter(isOurs);
  const roots = ours.filter(({ metadata }) => !metadata.ownerReferences?.some(inKnativeGroup));
  const deletions = roots.map((object) => ({
    text: `delete Knative ${nameOf(KINDS[object.of].kind, object)}, with all that belongs to it`,
    run: () => cluster.delete(KINDS[object.of], object, "Foreground"),
  }));
  const wait: Step = {
    text: "wait until those Knative objects and their pods are gone",
    // Kubernetes cannot collect the Deployments of a Revision whose CRD is gone.
    run: () =>
      cluster.untilNone("Knative object", async () => {
        const left = (await listAll(cluster, target.own.namespaces)).filter(isOurs);
        for (const object of left) await releaseFinalizers(cluster, object);
        return left;
      }),
  };

  const user = target.others.find(({ knative }) => knative);
  const needed = user ? `the installation in ${user.namespace} uses them` : "other namespaces have such objects";
  const keepsCrds = user !== undefined || ours.length < all.length;
  if (keepsCrds) notes.push(`The Knative CRDs stay, because ${needed}.`);
  const crds = keepsCrds ? [] : await cluster.list<ApiObject>(CRDS, [""], INSTALLED);
  return [deletions, ours.length > 0 ? [wait] : [], crds.map((crd) => cluster.deletion(CRDS, crd))];
}

async function releaseFinalizers(cluster: Cluster, object: Found): Promise<void> {
  for (const write of releaseFinalizer(object.of, object))
    if (write.op === "patch") await cluster.patch(KINDS[object.of], object, write.patch);
}
